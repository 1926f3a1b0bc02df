"""`nowcast` and `alerts`: the next steps of the store's zones, or of any series.

The models are imported late: a call needs only one of them, and each is slow to load.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.unusual import list_episodes
from cabcast.analytics.alerts.watcher import Watcher
from cabcast.analytics.series.reading import holds_several, read_series
from cabcast.analytics.series.series import Series
from cabcast.api.wording import Frames
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option, speaking
from cabcast.forecasting.settings import TrainingSettings
from cabcast.sources.zones.codes import name_zone
from cabcast.store import Store, StoreLike, open_store, side_tables
from cabcast.store.demand import STEP_SECONDS, is_stored_by, parse_step
from cabcast.store.store import is_frame
from cabcast.tables import ReadOptions, TableSource

if TYPE_CHECKING:
    from cabcast.analytics.svr.nowcast import Nowcast


@dataclass(frozen=True)
class Alerts:
    """`table` has a row for each row given. `watcher` can go on from the last of them."""

    name: str
    title: str
    table: pd.DataFrame
    episodes: pd.DataFrame
    watcher: Watcher

    @property
    def judged_rows(self) -> int:
        """The rows with a value and a band. If there are none, no row could have alerted."""
        return len(self.table.dropna(subset=["value", "hi"]))


def nowcast(
    source: "TableSource | None" = None,
    *,
    in_zone: str | int | None = None,
    test: "TableSource | None" = None,
    steps: int | None = None,
    store: StoreLike = None,
    service: str | None = None,
    every: str | None = None,
    options: ReadOptions | None = None,
) -> "Nowcast | pd.DataFrame":
    """With no series and no zone, a table of the next four hours in all zones of the store.

    A DataFrame of several series, with no zone chosen, gets such a table too.
    Otherwise the next steps of that series or, given `test`, one step ahead for each of its rows.
    """
    if in_zone is None and test is None:
        if source is None:
            return nowcast_zones(open_store(store), service, every, steps)
        if is_frame(source) and holds_several(source, options):
            return _nowcast_frame(source, every, steps, options)
    from cabcast.analytics.svr.nowcast import make_nowcast

    if test is not None and steps is not None:
        raise CabcastError(
            f"{option('test')} forecasts one step ahead. Leave out {option('steps')}."
        )
    zone = _spell_zone(in_zone)
    series = _find_series(source, zone, store, service, every, "5min", options)
    test_series = None if test is None else _read_file(test, zone, store, options)
    return make_nowcast(series, test_series, steps)


def alerts(
    source: "TableSource | None" = None,
    *,
    in_zone: str | int | None = None,
    holidays: str | None = None,
    method: str = "combined",
    store: StoreLike = None,
    service: str | None = None,
    every: str | None = None,
    options: ReadOptions | None = None,
) -> Alerts:
    """A baseline and a band for each row, from earlier rows only, and one alert per episode.

    The band is wider on the `holidays` of a region such as "US-NY", or else on the store's.
    """
    series = _find_series(source, _spell_zone(in_zone), store, service, every, "10min", options)
    if source is None and holidays is None:
        watcher = Watcher(method, open_store(store).read(side_tables.read_holidays).dates)
    else:
        watcher = Watcher(method, holidays)

    rows = series.order_rows()
    ordered = series[rows]
    band = watcher.observe_series(ordered)
    answers = pd.DataFrame({name: lane[:, 0] for name, lane in band._asdict().items()}, index=rows)
    table = pd.DataFrame({"time": series.times, "value": series.values}).join(answers)
    table["alert"] = table["alert"].eq(True).astype(np.int64)
    is_open = watcher.bands.episodes.is_open
    episodes = list_episodes(ordered.times, ordered.values[:, None], band, is_open)
    return Alerts(series.name, series.title, table, episodes.drop(columns="lane"), watcher)


def nowcast_zones(
    store: Store, service: str | None, every: str | None = None, steps: int | None = None
) -> pd.DataFrame:
    """Every zone with 80% and 95% bands. By default four hours, in the shortest stored step."""
    from cabcast.forecasting.forecast import name_zones
    from cabcast.forecasting.intraday.registry import choose_step, load_intraday
    from cabcast.forecasting.intraday.staleness import log_age

    service, catalog = store.choose_service(service), store.catalog()
    predictor = load_intraday(store, service, choose_step(catalog, service, every))
    table = predictor.tabulate(steps, catalog.city.timezone)
    log_age(service, predictor.demand, catalog.city)
    return name_zones(table, store.zone_names(service))


def _nowcast_frame(
    frame: pd.DataFrame, every: str | None, steps: int | None, options: ReadOptions | None
) -> pd.DataFrame:
    from cabcast.ingestion.frames.reading import describe_frame
    from cabcast.planning.fitted import Fitted

    with speaking(Frames):
        return Fitted.fit(frame, describe_frame(options), TrainingSettings()).nowcast(every, steps)


def _spell_zone(zone: str | int | None) -> str | None:
    return None if zone is None else name_zone(str(zone))


def _find_series(
    source: "TableSource | None",
    zone: str | None,
    store: StoreLike,
    service: str | None,
    every: str | None,
    preferred: str,
    options: ReadOptions | None,
) -> Series:
    if source is not None:
        if every or service:
            raise CabcastError(
                f"{option('every')} and {option('service')} are for a zone of the store, not for a "
                "file."
            )
        return _read_file(source, zone, store, options)
    if zone is None:
        raise CabcastError(
            f"Give a file of times and values, or a zone of the store with {option('in-zone')}."
        )
    store = open_store(store)
    service = store.choose_service(service)
    if every is None:
        entry = store.catalog().services[service]
        stored = (name for name in (preferred, "hour") if is_stored_by(entry, STEP_SECONDS[name]))
        every = next(stored, "day")
    times, pickups = store.series(service, zone, parse_step(every))
    title = f"{_title_zone(zone, store, service)}, {service}"
    return Series(title, title, times, pickups.astype(float)).tidy()


def _read_file(
    source: "TableSource", zone: str | None, store: StoreLike, options: ReadOptions | None
) -> Series:
    series = read_series(source, options, zone)
    if zone is None:
        return series
    return replace(series, title=f"{_title_zone(zone, store)}, {series.title}")


def _title_zone(zone: str, store: StoreLike, service: str | None = None) -> str:
    """By the store's name for it, if there is a store and it has one."""
    with suppress(CabcastError, KeyError):
        return open_store(store).zones(service).names[zone].name
    return f"Zone {zone}" if zone.isdigit() else zone
