"""The daily forecasts that release 0.1.0 stored as CSV, read as rows of the record.

Each was of the future, and its name says when it was made. It does not say how far the demand
was known. So the demand is taken to have been on time, which never flatters the forecast.
"""

import datetime as dt
import zoneinfo
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cabcast.core.history import History
from cabcast.forecasting.quantiles import EDGES
from cabcast.forecasting.track_record.issuing import KEPT_DAYS, lay_out_rows
from cabcast.forecasting.track_record.storage import IssuedRows, file_rows, supersede
from cabcast.store.artifacts import find_version_time
from cabcast.store.exported import read_exported_csv
from cabcast.store.history import read_history
from cabcast.store.snapshot import Change, Snapshot

FORECASTS = "forecasts"

_HEADER = b"date,zone,forecast,lo80,hi80,lo95,hi95\n"


def read_old_forecasts(
    snapshot: Snapshot, history: History, files: Sequence[str]
) -> Iterator[IssuedRows]:
    """`files` are oldest first, so the first in a later form ends them."""
    timezone = snapshot.catalog.city.timezone
    delay = dt.timedelta(snapshot.catalog.delay_days(history.service))
    for path in files:
        if not (content := snapshot.read(path)).startswith(_HEADER):
            return
        table = read_exported_csv(content, ["date"])
        grid = table.pivot(index="date", columns="zone")[:KEPT_DAYS]
        dates = grid.index.to_numpy("datetime64[D]")
        made = find_version_time(path).astimezone(zoneinfo.ZoneInfo(timezone) if timezone else None)
        first_unknown = min(dates[0].item(), made.date() - delay)
        last_known = min(first_unknown - dt.timedelta(1), history.days[-1].item())
        if last_known < history.days[0].item():
            continue
        columns = {
            name: pd.DataFrame(grid[name]).reindex(columns=history.zones).to_numpy(float)
            for name in ("forecast", *EDGES)
        }
        columns |= {"mean": columns["forecast"], "normals": np.nan * columns["forecast"]}
        rows = lay_out_rows(history, last_known, dates[0].item(), 0, dates, columns)
        yield rows.select(np.isfinite(rows.forecast))


def preserve_old_forecasts(change: Change, service: str, files: Sequence[str]) -> None:
    """Enter them in the record, before they are pruned."""
    if files and change.read(files[0]).startswith(_HEADER):
        history = read_history(change, service, hourly=False)
        if parts := list(read_old_forecasts(change, history, files)):
            file_rows(change, service, supersede(parts), is_older=True)
