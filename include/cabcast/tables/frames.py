"""A user's rows as a DataFrame, to be handed back as they came with more columns."""

import logging
import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from cabcast.core.errors import CabcastError
from cabcast.tables import Table, TableSource
from cabcast.tables.arrow import is_text
from cabcast.tables.text import is_blank

# A currency, a percent sign, brackets or spaces would be lost in a number.
_BARE_NUMBER = re.compile(r"-?([\d.,]+([eE][-+]\d+)?|inf)")
# A leading zero, or more digits than a float keeps, only looks like a number.
_CODE = re.compile(r"0\d|-?\d{16}")
log = logging.getLogger(__name__)


def to_frame(table: Table) -> pd.DataFrame:
    """Every column: as numbers where that loses nothing, else as it is written."""
    return pd.DataFrame({name: _convert(table, name, a) for name, a in table.read_all().items()})


def _convert(table: Table, column: str, array: pa.Array) -> np.ndarray | pd.Series:
    if not is_text(array):
        has_blanks = pa.types.is_integer(array.type) and array.null_count
        return array.to_pandas(types_mapper=pd.ArrowDtype if has_blanks else None)
    text = table.text(column)
    filled = {value for value in set(text) if not is_blank(value)}
    if any(_CODE.match(value) or not _BARE_NUMBER.fullmatch(value) for value in filled):
        return text
    try:
        numbers = pd.Series(table.numbers(column))
    except CabcastError:
        return text
    if numbers.nunique() < len(filled):  # such as the routes 1.1 and 1.10
        return text
    if not numbers.hasnans and (numbers == numbers.round()).all() and numbers.abs().max() < 2**53:
        return numbers.astype(np.int64)
    is_whole = all(value.lstrip("-").isdecimal() for value in filled)
    return numbers.astype("Int64") if is_whole else numbers


def copy_rows(source: TableSource, table: Table) -> pd.DataFrame:
    return source if isinstance(source, pd.DataFrame) else to_frame(table)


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
