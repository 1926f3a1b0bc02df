"""Single trips, and what they add up to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from cabcast.core.clock import HOUR_SECONDS, SLOT_SECONDS
from cabcast.core.columns import NO_ZONE, Columns, add_at, number_keys
from cabcast.core.counts import Cells, Counts, number_cells

NO_TIME = np.iinfo(np.int64).min  # numpy's NaT
LONGEST_TRIP_SECONDS = 3 * HOUR_SECONDS
# Whole numbers add up to the same in any order, and so on any engine.
MILLS = 1000
_MOST_REVENUE = 1e12  # of a trip, so that no sum overflows
_LOG_MILLS = np.rint(np.log(np.arange(LONGEST_TRIP_SECONDS + 1).clip(1)) * MILLS).astype(np.int64)

PICKUPS, DROPOFFS, REVENUE, CAB_HOURS = MEASURES = ("pickups", "dropoffs", "revenue", "cab-hours")


@dataclass(frozen=True)
class Trips(Columns):
    """What a log lacks is NO_TIME, NO_ZONE or NaN. Times are seconds on the local clock."""

    times: np.ndarray
    dropoff_times: np.ndarray
    dropoff_codes: np.ndarray
    revenue: np.ndarray

    @property
    def durations(self) -> np.ndarray:
        """In seconds; -1 where it is missing, negative or over three hours."""
        seconds = np.maximum(self.dropoff_times, self.times - 1) - self.times
        seconds[seconds > LONGEST_TRIP_SECONDS] = -1
        return seconds


@dataclass(frozen=True)
class LoggedTrips(Trips):
    """With hashes of the ids and of the vehicles. Zero stands for none."""

    ids: np.ndarray
    vehicles: np.ndarray


@dataclass(frozen=True)
class Measures(Cells):
    """Revenue and time lie in the cell of the pickup, and a drop-off in its own."""

    pickups: np.ndarray
    dropoffs: np.ndarray
    revenue_mills: np.ndarray
    cab_seconds: np.ndarray

    @property
    def counts(self) -> Counts:
        return Counts(self.zones, self.zone_codes, self.times, self.pickups).select(
            self.pickups > 0
        )


@dataclass(frozen=True)
class Routes(Columns):
    """Trips from one zone to another. Those that are timed add up their durations' logarithms."""

    dropoff_codes: np.ndarray
    trips: np.ndarray
    timed_trips: np.ndarray
    log_seconds_mills: np.ndarray

    def sum_pairs(self) -> Self:
        width = max(1, len(self.zones))
        pairs, places = number_keys(self.zone_codes.astype(np.int64) * width + self.dropoff_codes)
        origins = pairs // width
        columns = self.trips, self.timed_trips, self.log_seconds_mills
        return type(self)(
            self.zones,
            origins.astype(np.int32),
            (pairs - origins * width).astype(np.int32),
            *(add_at(places, column, len(pairs)) for column in columns),
        )


@dataclass(frozen=True)
class TripSums:
    measures: Measures
    routes: Routes


@dataclass(frozen=True)
class SummedMonths:
    """A load's sums. Each month's are read only when they are needed."""

    months: Mapping[str, Callable[[], Measures]]
    routes: Routes


def sum_trips(trips: Trips) -> TripSums:
    """By five minutes. A trip of unknown duration is dropped off in the step of its pickup."""
    seconds = np.maximum(trips.durations, 0)
    is_ended = trips.dropoff_codes != NO_ZONE
    ended = slice(None) if is_ended.all() else np.flatnonzero(is_ended)
    destinations, timed = trips.dropoff_codes[ended], seconds[ended]
    cells, places = number_cells(
        trips.zones,
        np.concatenate([trips.zone_codes, destinations]),
        np.concatenate([trips.times, trips.times[ended] + timed]),
        SLOT_SECONDS,
    )
    starts, ends = places[: len(trips)], places[len(trips) :]
    mills = np.rint(np.fmax(trips.revenue, 0).clip(max=_MOST_REVENUE) * MILLS)
    measures = Measures(
        **vars(cells),
        pickups=add_at(starts, 1, len(cells)),
        dropoffs=add_at(ends, 1, len(cells)),
        revenue_mills=add_at(starts, mills, len(cells)),
        cab_seconds=add_at(starts, seconds, len(cells)),
    )
    once, logs = np.ones(len(timed), np.int64), _LOG_MILLS.take(timed)
    routes = Routes(trips.zones, trips.zone_codes[ended], destinations, once, timed > 0, logs)
    return TripSums(measures, routes.sum_pairs())
