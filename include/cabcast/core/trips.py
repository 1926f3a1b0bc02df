"""Single trips, and what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cabcast.core.clock import HOUR_SECONDS, SLOT_SECONDS
from cabcast.core.columns import NO_ZONE, Columns, concatenate, sum_by_key
from cabcast.core.counts import Cells, Counts

NO_TIME = np.iinfo(np.int64).min  # numpy's NaT
LONGEST_TRIP_SECONDS = 3 * HOUR_SECONDS
# Whole numbers add up to the same in any order, and so on any engine.
MILLS = 1000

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
        pairs, *sums = sum_by_key(
            self.zone_codes.astype(np.int64) * width + self.dropoff_codes,
            *(self.trips, self.timed_trips, self.log_seconds_mills),
        )
        origins, destinations = np.array(np.divmod(pairs, width), np.int32)
        return type(self)(self.zones, origins, destinations, *sums)


@dataclass(frozen=True)
class TripSums:
    measures: Measures
    routes: Routes


def sum_trips(trips: Trips) -> TripSums:
    """By five minutes. A trip of unknown duration is dropped off in the step of its pickup."""
    seconds = np.maximum(trips.durations, 0)
    ended = np.flatnonzero(trips.dropoff_codes != NO_ZONE)
    destinations, timed = trips.dropoff_codes.take(ended), seconds.take(ended)
    is_pickup = np.arange(len(trips) + len(ended)) < len(trips)
    mills = np.rint(np.nan_to_num(trips.revenue).clip(0, 1e12) * MILLS).astype(np.int64)
    measures = Measures(
        trips.zones,
        np.concatenate([trips.zone_codes, destinations]),
        np.concatenate([trips.times, trips.times.take(ended) + timed]),
        is_pickup,
        ~is_pickup,
        *(np.pad(column, (0, len(ended))) for column in (mills, seconds)),
    )
    logs = np.rint(np.log(np.maximum(timed, 1)) * MILLS).astype(np.int64)
    origins, once = trips.zone_codes.take(ended), np.ones(len(ended), bool)
    routes = Routes(trips.zones, origins, destinations, once, timed > 0, logs)
    return TripSums(measures.sum_by(SLOT_SECONDS), routes.sum_pairs())


def add_sums(parts: Sequence[TripSums]) -> TripSums:
    if len(parts) == 1:
        return parts[0]
    return TripSums(
        concatenate([part.measures for part in parts]).sum_by(SLOT_SECONDS),
        concatenate([part.routes for part in parts]).sum_pairs(),
    )
