"""The one reader of CSV, JSON lines, Parquet, workbooks and DataFrames."""

from importlib import import_module
from typing import TYPE_CHECKING

from cabcast.tables.options import ReadOptions

if TYPE_CHECKING:
    from cabcast.tables.table import Table, TableSource, read_table

__all__ = ["ReadOptions", "Table", "TableSource", "read_table"]


def __getattr__(name: str) -> object:
    """Loads pyarrow on first use, since --help needs only the options."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("cabcast.tables.table"), name)
