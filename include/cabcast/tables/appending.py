"""A user's rows handed back as they came, with more columns."""

import logging

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from cabcast.tables import Table, TableSource
from cabcast.tables.frames import to_frame

log = logging.getLogger(__name__)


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
