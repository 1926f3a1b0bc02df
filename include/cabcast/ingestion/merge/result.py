"""What the merge job makes of one source."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.counts import Counts
from cabcast.core.packing import PackedRows, join_packed, unpack
from cabcast.core.trips import LoggedTrips, Routes


@dataclass(frozen=True)
class DepotTrips(LoggedTrips):
    depots: np.ndarray  # hashes of their names


@dataclass(frozen=True)
class TripLog:
    """A log's trips one by one, in the order of its rows."""

    pieces: list[PackedRows]  # of DepotTrips
    depots: dict[int, str]  # by hash; "" where the log names none
    highest_id: float  # of the numbers that the ids end in; infinite if one ends in none
    shortest_id: int  # in characters

    def unpack(self) -> DepotTrips:
        return join_packed(self.pieces, DepotTrips).drop_unused_zones()


@dataclass(frozen=True)
class MonthlySums:
    """What is kept of a source that is summed."""

    zones: tuple[str, ...]  # those with pickups, as are the cells
    cells: int
    checksum: str
    months: dict[str, list[PackedRows]]  # of Measures
    routes: Routes


@dataclass(frozen=True)
class MergeResult:
    # Each time and zone once, in that order; only a count table has rows of zero.
    # Where `sums` has the zones' counts, these are the whole city's.
    counts: Counts
    step_seconds: int  # five minutes for trips; a multiple of that, up to a day, for counts
    is_count_table: bool
    earliest: int  # the exact times of the first and last rows that count
    latest: int
    days_with_rows: np.ndarray  # datetime64[D]: rows that were set aside included
    rows_read: int
    set_aside: dict[str, int]  # by reason; the other rows count
    log: TripLog | None = None
    sums: MonthlySums | None = None  # in place of the log, for a source that is summed
    blanks: Counts | None = None  # a count table's cells without a count
    is_step_evident: bool = True  # a table of a few scattered times may have a finer one
    days_with_weather: int = 0  # of `days_with_rows`
    holidays: tuple[str, ...] = ()  # the names of those among `days_with_rows`


@dataclass(frozen=True)
class PackedResult:
    """As it waits for its turn to be stored, perhaps among years of others."""

    content: memoryview

    def unpack(self) -> MergeResult:
        return unpack(self.content, MergeResult)
