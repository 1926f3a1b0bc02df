"""`status`, `demand` and `weather`: what the store holds."""

import datetime as dt
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.core.dates import DateLike, parse_date
from cabcast.core.errors import CabcastError
from cabcast.core.zone_ids import label_zones
from cabcast.store import StoreLike, open_store, side_tables, spans
from cabcast.store.catalog import Span
from cabcast.store.demand import Grid, parse_step, read_days, read_steps, require_step
from cabcast.store.snapshot import Snapshot
from cabcast.store.status import Status, read_status

if TYPE_CHECKING:
    import pandas as pd


def status(
    store: StoreLike = None, *, service: str | None = None, today: DateLike | None = None
) -> Status:
    """Sources, coverage, gaps, rows set aside and the current model, with what is amiss."""
    store = open_store(store)
    chosen = [store.choose_service(service)] if service else None
    day = parse_date(today) or store.catalog().city.today()
    return store.read(
        lambda snapshot: read_status(snapshot, chosen or snapshot.catalog.list_services(), day)
    )


def demand(
    store: StoreLike = None,
    *,
    service: str | None = None,
    every: str = "day",
    start: DateLike | None = None,
    end: DateLike | None = None,
) -> "pd.DataFrame":
    """Pickups for each zone and step, both end days included. Unknown time has no rows."""
    import pandas as pd

    pieces = stream_demand(store, service=service, every=every, start=start, end=end)
    return pd.concat(pieces, ignore_index=True)


def stream_demand(
    store: StoreLike,
    *,
    service: str | None,
    every: str,
    start: DateLike | None,
    end: DateLike | None,
) -> "Iterator[pd.DataFrame]":
    """`demand` in pieces, since years of five-minute rows do not fit in memory."""
    store = open_store(store)
    step, chosen, window = parse_step(every), store.choose_service(service), _span(start, end)

    def read(snapshot: Snapshot) -> Iterator[Grid]:
        covered = snapshot.catalog.services[chosen].covered
        if not spans.clip(covered, window):
            held = spans.describe_days((covered[0][0], covered[-1][1]))
            raise CabcastError(f"{chosen} has no demand on those days. It has data from {held}.")
        require_step(snapshot, chosen, step)
        if step == DAY_SECONDS:
            return iter([read_days(snapshot, chosen)])
        return read_steps(snapshot, chosen, step, window)

    column = "date" if step == DAY_SECONDS else "time"
    return (_tabulate(grid, column, window) for grid in store.read(read))


def weather(
    store: StoreLike = None, *, start: DateLike | None = None, end: DateLike | None = None
) -> "pd.DataFrame":
    """The stored weather, in metric units."""
    import pandas as pd

    stored = open_store(store).read(side_tables.read_weather)
    if not len(stored.dates):
        raise CabcastError(
            "The store holds no weather. Load a daily table with `cabcast ingest FILE`, or "
            "download it with `cabcast fetch`."
        )
    times = stored.dates.astype("datetime64[s]")
    rows = spans.contain([_span(start, end)], times.view(np.int64))
    fields = dict(zip(WEATHER_FIELDS, stored.values[rows].round(2).T, strict=True))
    return pd.DataFrame({"date": times[rows], **fields})


def _span(start: DateLike | None, end: DateLike | None) -> Span:
    first, last = parse_date(start) or dt.date.min, parse_date(end) or dt.date.max
    if first > last:
        raise CabcastError(f"The first day, {first}, is after the last, {last}.")
    return spans.to_seconds(first), spans.to_seconds(last) + DAY_SECONDS


def _tabulate(grid: Grid, time_column: str, window: Span) -> "pd.DataFrame":
    import pandas as pd

    rows = spans.contain([window], grid.times.view(np.int64)) & ~np.isnan(grid.pickups[:, 0])
    zones = pd.Series(label_zones(grid.zones)).array
    return pd.DataFrame(
        {
            time_column: grid.times[rows].repeat(len(zones)),
            "zone": zones.take(np.tile(np.arange(len(zones)), rows.sum())),
            "pickups": grid.pickups[rows].ravel().astype(np.int64),
        }
    )
