"""`report` and `plot`. Each imports its own libraries late, since the other needs none of them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.reporting.page import save_page
from cabcast.store import StoreLike
from cabcast.tables.table import as_pandas
from cabcast.tables.text import list_columns

if TYPE_CHECKING:
    import plotly.graph_objects as go


def report(
    store: StoreLike = None,
    service: str | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    cabs: int | None = None,
) -> Path:
    """Write the coming week's page to `output`, or to ./report.html.

    With `cabs`, its roster places a fleet of that size, as `roster` does.
    Unless it is read-only, the store keeps a copy, and the forecast enters the track record.
    """
    from cabcast.reporting.publishing import publish_report

    path = Path(output or "report.html")
    save_page(publish_report(store, service, cabs).page, path)
    return path


def plot(forecast: Any) -> "go.Figure":
    """What `forecast`, `explain`, `nowcast` or `validate` gave, or some of its rows, as a figure.

    It is Plotly's. Each series has a panel. Of more than twelve, the busiest are shown.
    """
    from cabcast.reporting.figure import draw_forecast, draw_parts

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
    times += list(table.select_dtypes(["datetime", "datetimetz"]).columns)  # of any other name
    is_explanation = "part" in table and "pickups" in table
    if not times or not ("forecast" in table or is_explanation):
        raise CabcastError(
            "`plot` needs the columns forecast and date, time or ds. The table has: "
            f"{list_columns(list(map(str, table.columns)))}."
        )
    if table.empty:
        raise CabcastError("The table has no rows to plot.")
    return (draw_parts if is_explanation else draw_forecast)(table, times[0])
