"""`plot`."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from cabcast.core.errors import CabcastError
from cabcast.reporting.figure import draw_forecast
from cabcast.tables.table import as_pandas
from cabcast.tables.text import list_columns


def plot(forecast: Any) -> go.Figure:
    """What `forecast`, `nowcast` or `validate` gave, or some of its rows, as a Plotly figure.

    Each series has a panel. Of more than twelve, the busiest are shown.
    """
    table = as_pandas(forecast)
    if not hasattr(forecast, "columns"):
        table = getattr(forecast, "forecasts", getattr(forecast, "table", None))
    if not isinstance(table, pd.DataFrame):
        raise CabcastError(
            "`plot` draws what `forecast`, `nowcast` or `validate` gave, and not a "
            f"{type(forecast).__name__}."
        )
    table = table.reset_index(drop=not any(table.index.names))
    times = [name for name in ("ds", "time", "date") if name in table]
    if not times or "forecast" not in table:
        raise CabcastError(
            "`plot` needs the columns forecast and date, time or ds. The table has: "
            f"{list_columns(list(map(str, table.columns)))}."
        )
    if table.empty:
        raise CabcastError("The table has no rows to plot.")
    return draw_forecast(table, times[0])
