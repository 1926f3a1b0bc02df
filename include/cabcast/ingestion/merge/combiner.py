"""The sums of a source that keeps no trips. Packed, years of them fit in memory, and added up a
day at a time, they fit the processor's cache."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from cabcast.core.clock import SLOT_SECONDS
from cabcast.core.columns import Rows, concatenate
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.core.packing import PackedRows, pack, unpack
from cabcast.core.trips import Measures, Routes, Trips, sum_trips
from cabcast.core.zone_ids import sort_zones
from cabcast.engine.local import count_cores
from cabcast.ingestion.merge.result import MonthlySums

_TRIPS_PER_SUM = 1 << 18
_ROWS_PER_SUM = 1 << 19


@dataclass(frozen=True)
class PartialSums:
    """Packed pieces, in which a cell or a route may come more than once."""

    days: dict[int, list[memoryview]] = field(default_factory=dict)
    routes: list[memoryview] = field(default_factory=list)


class Combiner:
    """Sums a map's trips by five minutes and zone, so that no trip is shuffled."""

    def __init__(self) -> None:
        self._trips: list[Trips] = []
        self._sums = PartialSums()

    def add(self, trips: Trips) -> None:
        self._trips.append(trips)
        if sum(map(len, self._trips)) >= _TRIPS_PER_SUM:
            self._sum_rows()

    def finish(self) -> PartialSums:
        if self._trips:
            self._sum_rows()
        return self._sums

    def _sum_rows(self) -> None:
        sums, self._trips = sum_trips(concatenate(self._trips)), []
        for day, measures in sums.measures.split_days().items():
            self._sums.days.setdefault(day, []).append(pack(measures))
        self._sums.routes.append(pack(sums.routes))


@dataclass(frozen=True)
class _Day:
    measures: PackedRows
    totals: Counts
    zones: tuple[str, ...]  # with pickups, as are the cells
    cells: int
    checksum: str


def add_sums(parts: Sequence[PartialSums]) -> tuple[MonthlySums, Counts]:
    """With the whole city's counts."""
    pieces: dict[int, list[memoryview]] = defaultdict(list)
    for part in parts:
        for day, own in part.days.items():
            pieces[day] += own
    numbers = sorted(pieces)
    with ThreadPoolExecutor(count_cores()) as pool:
        routes = pool.submit(
            _add, [p for part in parts for p in part.routes], Routes, Routes.sum_pairs
        )
        days = list(pool.map(_add_day, (pieces[day] for day in numbers)))
    months = defaultdict(list)
    for month, each in zip(np.array(numbers, "M8[D]").astype("M8[M]"), days, strict=True):
        months[str(month)].append(each.measures)
    sums = MonthlySums(
        zones=sort_zones(set().union(*(day.zones for day in days))),
        cells=sum(day.cells for day in days),
        checksum="".join(day.checksum for day in days),
        months=dict(months),
        routes=routes.result().drop_unused_zones(),
    )
    return sums, concatenate_counts([day.totals for day in days if day.cells])


def _add_day(pieces: list[memoryview]) -> _Day:
    measures = _add(pieces, Measures, lambda cells: cells.sum_by(SLOT_SECONDS))
    counts = measures.counts.drop_unused_zones()
    checksum = counts.take_checksum() if len(counts) else ""
    totals = counts.sum_zones(SLOT_SECONDS)
    return _Day(PackedRows.of(measures), totals, counts.zones, len(counts), checksum)


def _add(pieces: list[memoryview], kind: type[Rows], total: Callable[[Rows], Rows]) -> Rows:
    """Sums often enough that memory follows the cells, even if each piece has most of them."""
    held: list[Rows] = []
    for piece in pieces:
        if held and sum(map(len, held[1:])) > max(_ROWS_PER_SUM, len(held[0])):
            held = [total(concatenate(held))]
        held.append(unpack(piece, kind))
    return total(concatenate(held))
