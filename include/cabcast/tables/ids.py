"""Columns of numbers that name their rows, and measure nothing."""

import re

import numpy as np

from cabcast.tables import Table

_NAME_OF_AN_ID = re.compile(r"(?i:(.*[\W_])?id|index)|.*[a-z](ID|Id)")
# With a leading zero, as in a postcode, or with more digits than any measure has.
_CODE = re.compile(r"0\d{2,}|\d{16,}")
_FEWEST_COUNTED = 20


def holds_ids(table: Table, column: str) -> bool:
    """Whether its name, or the way that its numbers are written, says so."""
    if _NAME_OF_AN_ID.fullmatch(column):
        return True
    has_fractions = (table.numbers(column, strict=False) % 1 > 0).any()
    return not has_fractions and any(map(_CODE.fullmatch, set(table.text(column))))


def counts_rows(numbers: np.ndarray) -> bool:
    """Whether they are consecutive, in any order, and too many for that to be chance."""
    return len(numbers) >= _FEWEST_COUNTED and bool((np.diff(np.sort(numbers)) == 1).all())
