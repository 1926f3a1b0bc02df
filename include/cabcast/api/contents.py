"""`configure`, `status`, `demand` and `weather`: the city of a store, and what it holds."""

import datetime as dt
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.core.dates import DateLike, parse_date
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.orders import BOOKED, WAIT_MINUTES
from cabcast.core.trips import CAB_HOURS, PICKUPS, REVENUE
from cabcast.core.wording import Dialect, command, option, speaking
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.track_record.outcomes import read_judged_status
from cabcast.sources.holidays import explain_missing_region, name_region
from cabcast.store import StoreLike, open_store, side_tables, spans
from cabcast.store.bookings import read_booked
from cabcast.store.catalog import City, Span
from cabcast.store.city import fill_city, name_timezone, set_city
from cabcast.store.coverage import read_covered
from cabcast.store.demand import Grid, parse_step, read_days, read_steps, read_waits, require_step
from cabcast.store.measures import SUMMED_MEASURES, check_measure
from cabcast.store.snapshot import Snapshot
from cabcast.store.status import Status, read_status

if TYPE_CHECKING:
    import pandas as pd


log = logging.getLogger(__name__)


def configure(
    store: StoreLike = None,
    *,
    timezone: str | None = None,
    holidays: str | None = None,
    location: tuple[float, float] | None = None,
    delay_days: int | None = None,
    service: str | None = None,
) -> City:
    """Set what is given, and return the store's city.

    `delay_days` says how late a service's data arrives; promotion scores models at that delay.
    """
    store = open_store(store)
    if location and not (abs(location[0]) <= 90 and abs(location[1]) <= 180):
        raise CabcastError(f"{location} is not a latitude and a longitude, such as 38.72,-9.14.")
    if delay_days is not None and not 0 <= delay_days <= MAX_FORECAST_DAYS // 3:
        raise CabcastError(f"The delay must be from 0 to {MAX_FORECAST_DAYS // 3} days.")
    given = City(
        timezone=name_timezone(timezone) if timezone else None,
        holidays=name_region(holidays) if holidays else None,
        location=(float(location[0]), float(location[1])) if location else None,
    )
    if given != City() or delay_days is not None:
        delayed = store.choose_service(service) if delay_days is not None else None
        before = store.catalog()
        with store.writing() as change:
            set_city(change, fill_city(given, change.catalog.city))
            if delayed:
                change.catalog.services[delayed].delay_days = delay_days
        old, new = before.city.timezone, change.catalog.city.timezone
        if before.list_services() and old not in (None, new):
            log.warning(
                f"Stored times that came with a UTC offset are still in {old}. To move them, "
                f"ingest their files again with {option('replace')}."
            )
    city = store.catalog().city
    if given.holidays and (lack := explain_missing_region(given.holidays, city.today().year)):
        log.warning(lack)
    return city


def status(
    store: StoreLike = None,
    *,
    service: str | None = None,
    today: DateLike | None = None,
    check: bool = True,
) -> Status:
    """Sources, coverage, gaps, rows set aside and the current model, with any problems.

    Without `check`, it is quicker, since the issued forecasts are not set against seasonal naive.
    """
    store, read = open_store(store), read_judged_status if check else read_status
    chosen = [store.choose_service(service)] if service else None
    day = parse_date(today) or store.catalog().city.today()
    with speaking(Dialect):  # The result's advice reads the same for every caller.
        return store.read(lambda state: read(state, chosen or state.catalog.list_services(), day))


def demand(
    store: StoreLike = None,
    *,
    service: str | None = None,
    every: str = "day",
    start: DateLike | None = None,
    end: DateLike | None = None,
    measure: str = PICKUPS,
) -> "pd.DataFrame":
    """A measure for each zone and step, both end days included. What is unknown has no rows.

    `measure` is pickups, dropoffs, revenue, cab-hours, requests, unserved, cancelled, booked or
    wait-minutes.
    """
    import pandas as pd

    pieces = stream_demand(
        store, service=service, every=every, start=start, end=end, measure=measure
    )
    return pd.concat(pieces, ignore_index=True)


def stream_demand(
    store: StoreLike,
    *,
    service: str | None,
    every: str,
    start: DateLike | None,
    end: DateLike | None,
    measure: str = PICKUPS,
) -> "Iterator[pd.DataFrame]":
    """`demand` in pieces, since years of five-minute rows do not fit in memory."""
    store = open_store(store)
    step, chosen, window = parse_step(every), store.choose_service(service), parse_span(start, end)
    check_measure(measure, (*SUMMED_MEASURES, BOOKED, WAIT_MINUTES))

    def read(snapshot: Snapshot) -> Iterator[Grid]:
        if measure == BOOKED:
            return read_booked(snapshot, chosen, step, window)
        covered = read_covered(snapshot, chosen)
        if not spans.clip(covered, window):
            held = spans.describe_days((covered[0][0], covered[-1][1]))
            raise CabcastError(f"{chosen} has no demand on those days. It has data from {held}.")
        require_step(snapshot, chosen, step)
        if step == DAY_SECONDS and measure == PICKUPS:
            return iter([read_days(snapshot, chosen)])
        if measure == WAIT_MINUTES:
            return read_waits(snapshot, chosen, step, window)
        return read_steps(snapshot, chosen, step, window, measure)

    column = "date" if step == DAY_SECONDS else "time"
    return (_tabulate(grid, column, window, measure) for grid in store.read(read))


def weather(
    store: StoreLike = None, *, start: DateLike | None = None, end: DateLike | None = None
) -> "pd.DataFrame":
    """The stored weather, in metric units."""
    import pandas as pd

    stored = open_store(store).read(side_tables.read_weather)
    if not len(stored.dates):
        raise CabcastError(
            f"The store holds no weather. Load a daily table with {command('ingest', 'FILE')}, or "
            f"download it with {command('fetch')}."
        )
    times = stored.dates.astype("datetime64[s]")
    rows = spans.contain([parse_span(start, end)], times.view(np.int64))
    fields = dict(zip(WEATHER_FIELDS, stored.values[rows].round(2).T, strict=True))
    return pd.DataFrame({"date": times[rows], **fields})


def parse_span(start: DateLike | None, end: DateLike | None) -> Span:
    first, last = parse_date(start) or dt.date.min, parse_date(end) or dt.date.max
    if first > last:
        raise CabcastError(f"The first day, {first}, is after the last, {last}.")
    return spans.to_seconds(first), spans.to_seconds(last) + DAY_SECONDS


def _tabulate(grid: Grid, time_column: str, window: Span, measure: str) -> "pd.DataFrame":
    import pandas as pd

    is_wanted = spans.contain([window], grid.times.view(np.int64))[:, None]
    steps, zones = np.nonzero(is_wanted & ~np.isnan(grid.pickups))
    values = grid.pickups[steps, zones]
    if measure not in (REVENUE, CAB_HOURS, WAIT_MINUTES):
        values = values.astype(np.int64)
    return pd.DataFrame(
        {
            time_column: grid.times[steps],
            "zone": pd.Series(label_zones(grid.zones)).array.take(zones),
            measure.replace("-", "_"): values if measure == REVENUE else values.round(6),
        }
    )
