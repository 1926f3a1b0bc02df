"""Cells and column names as text."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.tables.arrow import factorize

TOTALS = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_BLANKS = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "\\n", "-", "?"}
)
_YES = frozenset({"yes", "y", "true", "t", "1", "1.0", "x"})
_NO = frozenset({"no", "n", "false", "f", "0", "0.0"})


def clean(text: str) -> str:
    """The same text, however a system stores its accents and spaces."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(" \t\r\n\0\ufeff")
    # A space after the separator hides a field's quotes from the parser.
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


def is_blank(text: str) -> bool:
    """Whether a cell says, in one of the usual ways, that it has no value."""
    return clean(text).lower() in _BLANKS


def read_yes_or_no(text: str) -> bool | None:
    """None if it is neither."""
    return text.lower() in _YES if text.lower() in _YES | _NO else None


def read_text(array: pa.Array, where: str) -> tuple[np.ndarray, list[str]]:
    """Each row's code, and the cleaned text of each code."""
    codes, texts = factorize(array)
    for text in texts:
        if "\ufffd" in text:
            raise CabcastError(
                f"{where} is not UTF-8 text: see {text[:60]!r}. Name its encoding, as in "
                f"{option('encoding', 'cp1252')}, or save it as CSV UTF-8."
            )
    return codes, [clean(text) for text in texts]


def fold(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def find_column(columns: Sequence[str], name: str) -> str | None:
    """The column of that name, or else of that name in another case, spacing or punctuation.

    MongoDB wraps a value in an object, such as `at.$date`, which goes by `at` too.
    """
    if name in columns:
        return name
    found = [column for column in columns if fold(column) == fold(name)]
    inner = [column for column in columns if column.startswith(f"{name.rstrip('.')}.$")]
    return next(iter(found + inner), None)


def require_column(columns: Sequence[str], column: str, name: str) -> str:
    found = find_column(columns, column)
    if found is None:
        raise CabcastError(f"{name} has no column {column!r}. It has: {list_columns(columns)}.")
    return found


def list_columns(columns: Sequence[str]) -> str:
    return ", ".join(column[:40] for column in columns[:30]) + (", ..." if columns[30:] else "")
