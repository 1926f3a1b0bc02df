"""A weather column's cells, with the marks and the units that are written among the numbers."""

import re

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.sources.weather.columns import name_unit
from cabcast.tables import Table
from cabcast.tables.text import is_blank

_NO_READING = (-9999, -9999.9, -999.9, -999, -99.9, 99.99, 999.9, 9999, 9999.9)
# NOAA's marks: a trace, a missing reading, and a letter or star after a doubtful one.
_TRACE = re.compile(r"(t|tr|trace)s?", re.IGNORECASE)
_MISSING = re.compile(r"m+|missing|\*+|-+", re.IGNORECASE)
_FLAGS = ("s", "A", "E", "*")
_NUMBER_AND_SUFFIX = re.compile(r"(.*\d)\s*(\D+)")


def read_cells(table: Table, column: str, field: str | None = None) -> tuple[np.ndarray, set[str]]:
    """The readings, and the units of `field` that stand after any of them."""
    values = table.numbers(column, strict=False)
    unread = np.flatnonzero(np.isnan(values))
    cells = table.text(column)[unread]
    numbers, units = {}, set()
    for cell in set(cells):
        numbers[cell], unit = _split_cell(cell, field)
        units |= {unit} if unit else set()
    trimmed = pa.array([numbers[cell] for cell in cells], pa.string())
    values[unread] = table.parse_cells(column, trimmed)
    for row, cell in zip(unread, cells, strict=True):
        if np.isnan(values[row]) and not (is_blank(cell) or _MISSING.fullmatch(cell)):
            raise CabcastError(
                f"{table.name}, column {column!r}, row {row + 1:,}: {cell[:60]!r} is not a "
                "number. Correct it, or leave the cell empty."
            )
    return np.where(np.isin(values, _NO_READING), np.nan, values), units


def _split_cell(cell: str, field: str | None) -> tuple[str, str | None]:
    if _TRACE.fullmatch(cell):
        return "0", None
    if found := _NUMBER_AND_SUFFIX.fullmatch(cell[:60]):
        unit = name_unit(field, found[2]) if field else None
        if unit or found[2] in _FLAGS:
            return found[1], unit
    return cell, None
