"""A user's rows handed back as they came, with more columns."""

import logging
import re

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from cabcast.tables import Table, TableSource
from cabcast.tables.text import is_blank

log = logging.getLogger(__name__)

# With no currency, percent sign, brackets or spaces, which a number would lose.
_BARE_NUMBER = re.compile(r"-?([\d.,]+([eE][-+]\d+)?|inf)")
_EXACT_IN_A_FLOAT = 2**53


def copy_rows(source: TableSource, table: Table) -> pd.DataFrame:
    """A DataFrame as it is. A file's columns are numbers only where that loses nothing."""
    if isinstance(source, pd.DataFrame):
        return source
    frame = table.to_frame()
    for column in frame.select_dtypes(["int64", "float64"]).columns:
        numbers, texts = frame[column], table.text(column)
        filled = {text for text in set(texts) if not is_blank(text)}
        has_lost_digits = numbers.dtype == float and any(
            text.lstrip("-").isdecimal() and abs(float(text)) >= _EXACT_IN_A_FLOAT
            for text in filled
        )
        has_merged = numbers.nunique() < len(filled)  # such as the routes 1.1 and 1.10
        if has_lost_digits or has_merged or not all(map(_BARE_NUMBER.fullmatch, filled)):
            frame[column] = texts
        elif numbers.hasnans and all(text.lstrip("-").isdecimal() for text in filled):
            frame[column] = numbers.astype("Int64")
    return frame


def add_columns(rows: pd.DataFrame, **columns: np.ndarray | ExtensionArray) -> pd.DataFrame:
    """A column that already has one of the names is kept, renamed."""
    for name, values in columns.items():
        kept = name
        while kept in rows:
            kept = f"old_{kept}"
        if kept != name:
            log.info("The column %s is kept as %s", name, kept)
        rows = rows.rename(columns={name: kept}).assign(**{name: values})
    return rows
