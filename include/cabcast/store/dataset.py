"""One measure of a service's demand, with all that a forecast needs beside it.

The model of pickups forecasts every measure. Revenue and cab-hours are divided by their mean per
trip. They then have the size and the counting noise of pickups, which the model expects, and keep
their own weekdays, hours, trend and events.
"""

import datetime as dt
from dataclasses import dataclass, field, replace

import numpy as np

from cabcast.core.clock import DAY_SECONDS, span_month
from cabcast.core.counts import BLANK
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.core.orders import State
from cabcast.core.trips import CAB_HOURS, PICKUPS, REVENUE, Routes
from cabcast.sources.zones.names import ZoneName
from cabcast.store import paths, spans
from cabcast.store.bookings import add_bookings
from cabcast.store.catalog import Span
from cabcast.store.facts import unpack_rows
from cabcast.store.history import HistoryReader
from cabcast.store.records import read_records
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones

PRIOR_TRIPS = 30  # the weight of the wider mean when a few trips' mean duration is shrunk to it


@dataclass(frozen=True)
class Dataset:
    history: History  # in multiples of `unit`
    timezone: str | None = None
    names: dict[str, ZoneName] = field(default_factory=dict)
    unit: float = 1  # the measure's mean per trip
    fine: FineDemand | None = None  # if asked for

    @property
    def names_by_id(self) -> dict[str, str]:
        return {zone: named.name for zone, named in self.names.items()}


def read_dataset(
    snapshot: Snapshot,
    service: str,
    hourly: bool,
    measure: str = PICKUPS,
    start: dt.date | None = None,
) -> Dataset:
    """It has the bookings that forecasts from `start` on need."""
    reader, unit = HistoryReader(snapshot, service), 1.0
    history = reader.read(measure, hourly)
    if measure == CAB_HOURS:
        history = _add_untimed_hours(snapshot, reader, history, PICKUPS)
    if measure in (REVENUE, CAB_HOURS):
        pickups = reader.read_demand(PICKUPS, hourly=False).daily
        if not (amount := np.nansum(history.daily + 0 * pickups)):
            raise CabcastError(
                f"No whole day of {service} has any {measure}. Ingest trips that do."
            )
        unit = float(amount / np.nansum(pickups + 0 * history.daily))
        if history.hourly is not None:
            np.divide(history.hourly, unit, out=history.hourly)
        history = replace(history, daily=history.daily / unit)
    history = add_bookings(snapshot, history, measure, start)
    names = read_service_zones(snapshot, service).names
    return Dataset(history, snapshot.catalog.city.timezone, names, unit)


def read_cab_hours(
    snapshot: Snapshot,
    service: str,
    hourly: bool,
    demand: str = PICKUPS,
    window: Span | None = None,
) -> History:
    """The hours that all pickups or requests (`demand`) take, whether or not they were timed."""
    reader = HistoryReader(snapshot, service, window)
    return _add_untimed_hours(snapshot, reader, reader.read(CAB_HOURS, hourly), demand)


def _add_untimed_hours(
    snapshot: Snapshot, reader: HistoryReader, hours: History, demand: str
) -> History:
    """An untimed trip or unserved request takes as long as the timed trips around it suggest."""
    hourly = hours.hourly is not None
    served = _get_steps(reader.read_demand(PICKUPS, hourly))
    asked = served if demand == PICKUPS else _get_steps(reader.read_demand(demand, hourly))
    timed = served - _count_untimed(snapshot, hours, served)
    added = (asked - timed) * _estimate_durations(_get_steps(hours), timed)
    daily = hours.daily + np.nansum(added, axis=1)
    return replace(hours, daily=daily, hourly=hours.hourly + added if hourly else None)


def _get_steps(history: History) -> np.ndarray:
    """As days × steps × zones."""
    return history.daily[:, None] if history.hourly is None else history.hourly


def _estimate_durations(hours: np.ndarray, trips: np.ndarray) -> np.ndarray:
    """A trip's hours: the mean, times factors for the zone, the hour, the day and that step."""
    hours, trips = np.nan_to_num(hours + 0 * trips), np.nan_to_num(trips + 0 * hours)
    mean = hours.sum() / max(trips.sum(), 1)
    durations, prior = np.full((1, 1, 1), mean), PRIOR_TRIPS * mean + 1e-9
    for axes in ((0, 1), (0, 2), (1, 2), (2,)):
        actual, expected = (each.sum(axes, keepdims=True) for each in (hours, trips * durations))
        durations = durations * (actual + prior) / (expected + prior)
    return durations


def _count_untimed(snapshot: Snapshot, history: History, served: np.ndarray) -> np.ndarray:
    """Shaped like `served`. A TLC month keeps no records, so its routes give each zone's share."""
    untimed, service, zones = np.zeros(served.shape), history.service, history.zones
    steps, midnights = served.shape[1], history.days.astype("M8[s]").view(np.int64)
    for month in spans.list_months([(midnights[0], midnights[-1] + 1)]):
        days = np.flatnonzero(spans.contain([span_month(month)], midnights))
        if snapshot.holds(paths.monthly(paths.RECORDS, service, month)):
            for rows in read_records(snapshot, service, [span_month(month)]):
                rows = rows.select((rows.durations <= 0) & (rows.state == State.SERVED))
                counts = rows.to_counts(np.where(rows.pickups == BLANK, 1, rows.pickups))
                counts = counts.keep_zones(zones)
                grid = counts.to_grid(midnights[days[0]], len(days) * steps, DAY_SECONDS // steps)
                untimed[days] += grid.reshape(len(days), steps, len(zones))
        elif content := snapshot.read_optional(paths.monthly(paths.ROUTES, service, month)):
            routes = unpack_rows(content, Routes).keep_zones(zones)
            trips = np.bincount(routes.zone_codes, routes.trips, len(zones))
            timed = np.bincount(routes.zone_codes, routes.timed_trips, len(zones))
            untimed[days] = served[days] * (trips - timed) / trips.clip(1)
    return np.minimum(untimed, served)
