"""Single trips, and what they add up to."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cabcast.core.clock import HOUR_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.columns import NO_ZONE, Columns
from cabcast.core.counts import Cells, Counts, GridSums
from cabcast.core.zone_ids import sort_zones

NO_TIME = np.iinfo(np.int64).min  # numpy's NaT
LONGEST_TRIP_SECONDS = 3 * HOUR_SECONDS
# Whole numbers add up to the same in any order, and so on any engine.
MILLS = 1000
_MAX_REVENUE = 1e12  # of a trip, so that no sum overflows
_LOG_MILLS = np.rint(np.log(np.arange(LONGEST_TRIP_SECONDS + 1).clip(1)) * MILLS).astype(np.int64)

PICKUPS, DROPOFFS, REVENUE, CAB_HOURS = MEASURES = ("pickups", "dropoffs", "revenue", "cab-hours")


@dataclass(frozen=True)
class Trips(Cells):
    """A value that the log lacks is NO_TIME, NO_ZONE or NaN."""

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
class Measures(Cells):
    """Revenue and time lie in the cell of the pickup, and a drop-off in its own."""

    pickups: np.ndarray
    dropoffs: np.ndarray
    revenue_mills: np.ndarray
    cab_seconds: np.ndarray

    @property
    def counts(self) -> Counts:
        return self.to_counts(self.pickups).select(self.pickups > 0)


@dataclass(frozen=True)
class Routes(Columns):
    """Trips from one zone to another, with the sum of the timed ones' log durations."""

    dropoff_codes: np.ndarray
    trips: np.ndarray
    timed_trips: np.ndarray
    log_seconds_mills: np.ndarray

    def sum_pairs(self) -> Self:
        width = max(1, len(self.zones))
        grid = GridSums(width**2, _ROUTE_SUMS)
        keys = self.zone_codes.astype(np.int64) * width + self.dropoff_codes
        grid.add(keys, **{name: self.arrays[name] for name in _ROUTE_SUMS})
        keys, sums = grid.finish()
        origins, destinations = np.divmod(keys, width)
        return type(self)(self.zones, origins, destinations, **sums)


_CELL_SUMS, _ROUTE_SUMS = (
    [field.name for field in fields(kind)[3:]] for kind in (Measures, Routes)
)


@dataclass(frozen=True)
class TripSums:
    measures: Measures
    routes: Routes


class MonthGrid:
    """Adds up the trips that were picked up in one month, by five minutes and zone."""

    def __init__(self, month: str) -> None:
        self._start, end = span_month(month)
        self._slots = (end + LONGEST_TRIP_SECONDS - self._start) // SLOT_SECONDS + 1
        self._zones: tuple[str, ...] = ()
        self._clear(width=1)

    def add(self, trips: Trips, delays: np.ndarray | None = None) -> None:
        """A trip of unknown duration is dropped off in the step of its pickup.

        `delays` are the seconds from the time at which each trip counts until its cab came.
        """
        self._add_zones(trips.zones)
        trips = trips.recode(self._zones)
        elapsed = np.maximum(trips.durations, 0)
        seconds = elapsed if delays is None else np.maximum(elapsed - delays, 0)
        mills = np.rint(np.fmax(trips.revenue, 0).clip(max=_MAX_REVENUE) * MILLS)
        starts, once = self._find_cells(trips.times, trips.zone_codes), np.ones_like(seconds)
        self._cells.add(starts, pickups=once, revenue_mills=mills, cab_seconds=seconds)

        is_ended = trips.dropoff_codes != NO_ZONE
        ended = slice(None) if is_ended.all() else np.flatnonzero(is_ended)
        destinations, seconds, once = trips.dropoff_codes[ended], seconds[ended], once[ended]
        ends = self._find_cells(trips.times[ended] + elapsed[ended], destinations)
        self._cells.add(ends, dropoffs=once)
        self._routes.add(
            self._find_routes(trips.zone_codes[ended], destinations),
            trips=once,
            timed_trips=seconds > 0,
            log_seconds_mills=_LOG_MILLS.take(seconds),
        )

    def add_sums(self, sums: TripSums) -> None:
        self._add_zones(sums.measures.zones)
        cells = sums.measures.recode(self._zones)
        self._cells.add(
            self._find_cells(cells.times, cells.zone_codes),
            **{name: cells.arrays[name] for name in _CELL_SUMS},
        )
        routes = sums.routes.recode(self._zones)
        self._routes.add(
            self._find_routes(routes.zone_codes, routes.dropoff_codes),
            **{name: routes.arrays[name] for name in _ROUTE_SUMS},
        )

    def finish(self) -> TripSums:
        """In order of time and zone, in whatever order the trips came."""
        cells, cell_sums = self._cells.finish()
        slots = cells // self._width
        codes = (cells - slots * self._width).astype(np.int32)
        measures = Measures(self._zones, codes, self._start + slots * SLOT_SECONDS, **cell_sums)
        pairs, route_sums = self._routes.finish()
        routes = Routes(self._zones, *np.divmod(pairs, self._width), **route_sums)
        zones = sort_zones(self._zones)
        if zones == self._zones:
            return TripSums(measures, routes)
        measures = measures.recode(zones)
        order = np.argsort(slots * self._width + measures.zone_codes, kind="stable")
        return TripSums(measures.select(order), routes.recode(zones).sum_pairs())

    def _add_zones(self, zones: tuple[str, ...]) -> None:
        """Give each new zone a column, and widen the grid if it is full."""
        united = self._zones + sort_zones(set(zones).difference(self._zones))
        if len(united) <= self._width:
            self._zones = united
            return
        held, self._zones = self.finish(), united
        self._clear(width=max(len(united), self._width * 5 // 4))
        self.add_sums(held)

    def _clear(self, width: int) -> None:
        self._width = width
        self._cells = GridSums(self._slots * width, _CELL_SUMS)
        self._routes = GridSums(width**2, _ROUTE_SUMS)

    def _find_cells(self, times: np.ndarray, zone_codes: np.ndarray) -> np.ndarray:
        return (times - self._start) // SLOT_SECONDS * self._width + zone_codes

    def _find_routes(self, origins: np.ndarray, destinations: np.ndarray) -> np.ndarray:
        return origins.astype(np.int64) * self._width + destinations
