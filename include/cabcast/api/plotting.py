"""`plot`."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from cabcast.core.errors import CabcastError
from cabcast.reporting.figure import draw_forecast, draw_parts
from cabcast.tables.table import as_pandas
from cabcast.tables.text import list_columns


def plot(forecast: Any) -> go.Figure:
    """What `forecast`, `explain`, `nowcast` or `validate` gave, or some of its rows, as a figure.

    It is Plotly's. Each series has a panel. Of more than twelve, the busiest are shown.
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
    times = times or list(
        table.select_dtypes(["datetime", "datetimetz"]).columns
    )  # a frame's own name
    is_explanation = "part" in table and "pickups" in table
    if not times or not ("forecast" in table or is_explanation):
        raise CabcastError(
            "`plot` needs the columns forecast and date, time or ds. The table has: "
            f"{list_columns(list(map(str, table.columns)))}."
        )
    if table.empty:
        raise CabcastError("The table has no rows to plot.")
    return (draw_parts if is_explanation else draw_forecast)(table, times[0])
