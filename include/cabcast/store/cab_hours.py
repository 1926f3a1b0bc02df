"""The time that all requests take, where a log shows only that of its timed trips."""

from dataclasses import replace

import numpy as np

from cabcast.core.clock import DAY_SECONDS, span_month
from cabcast.core.columns import NO_ZONE
from cabcast.core.counts import BLANK, Counts
from cabcast.core.history import History
from cabcast.core.orders import State
from cabcast.core.trips import CAB_HOURS, PICKUPS, Routes
from cabcast.store import paths, spans
from cabcast.store.catalog import Span
from cabcast.store.facts import unpack_rows
from cabcast.store.history import read_history
from cabcast.store.records import read_live
from cabcast.store.snapshot import Snapshot
from cabcast.tables.arrow import open_bytes

PRIOR_TRIPS = 30  # of the wider mean, in the mean length of a few trips


def read_cab_hours(
    snapshot: Snapshot,
    service: str,
    hourly: bool,
    demand: str = PICKUPS,
    window: Span | None = None,
) -> History:
    """Of the measure `demand`. A trip with no duration, and a request that went unserved, take as
    long as the timed trips of their zone, hour and day suggest."""
    hours = read_history(snapshot, service, hourly, CAB_HOURS, window)
    served = _get_steps(read_history(snapshot, service, hourly, PICKUPS, window))
    asked = served
    if demand != PICKUPS:
        asked = _get_steps(read_history(snapshot, service, hourly, demand, window))
    timed = served - _count_untimed(snapshot, hours, served)
    added = (asked - timed) * _estimate_lengths(_get_steps(hours), timed)
    return replace(
        hours,
        daily=hours.daily + np.nansum(added, axis=1),
        hourly=None if hours.hourly is None else hours.hourly + added,
    )


def _get_steps(history: History) -> np.ndarray:
    return history.daily[:, None] if history.hourly is None else history.hourly


def _estimate_lengths(hours: np.ndarray, trips: np.ndarray) -> np.ndarray:
    """A trip's hours: the zone's mean, times factors for the clock, the day and that very step."""
    hours, trips = np.nan_to_num(hours + 0 * trips), np.nan_to_num(trips + 0 * hours)
    mean = hours.sum() / max(trips.sum(), 1)
    lengths, prior = np.full((1, 1, 1), mean), PRIOR_TRIPS * mean + 1e-9
    for others in ((0, 1), (0, 2), (1, 2), (2,)):
        actual, expected = (each.sum(others, keepdims=True) for each in (hours, trips * lengths))
        lengths = lengths * (actual + prior) / (expected + prior)
    return lengths


def _count_untimed(snapshot: Snapshot, history: History, served: np.ndarray) -> np.ndarray:
    """Like `served`, as days × steps × zones. A TLC month keeps no records, only its routes."""
    untimed, service, zones = np.zeros(served.shape), history.service, history.zones
    feeds, step = snapshot.catalog.services[service].feeds, DAY_SECONDS // served.shape[1]
    midnights = history.days.astype("M8[s]").view(np.int64)
    for month in spans.list_months([(midnights[0], midnights[-1] + 1)]):
        days = np.flatnonzero(spans.contain([span_month(month)], midnights))
        if snapshot.holds(path := paths.monthly(paths.RECORDS, service, month)):
            for rows in read_live(open_bytes(snapshot.read(path))):
                rows = rows.select(rows.durations <= 0).recode(zones)
                rows = rows.select((rows.judge(feeds)[0] == State.SERVED) & (rows.zone_codes >= 0))
                trips = np.where(rows.pickups == BLANK, 1, rows.pickups)
                counts = Counts(zones, rows.zone_codes, rows.times, trips)
                grid = counts.to_grid(midnights[days[0]], len(days) * served.shape[1], step)
                untimed[days] += grid.reshape(len(days), -1, len(zones))
        elif snapshot.holds(path := paths.monthly(paths.ROUTES, service, month)):
            routes = unpack_rows(snapshot.read(path), Routes).recode(zones)
            routes = routes.select(routes.zone_codes != NO_ZONE)
            trips, timed = (
                np.bincount(routes.zone_codes, each, len(zones))
                for each in (routes.trips, routes.timed_trips)
            )
            untimed[days] = served[days] * (trips - timed) / trips.clip(1)
    return np.minimum(untimed, served)
