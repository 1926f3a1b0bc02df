"""What the merge job makes of one source."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.counts import Counts
from cabcast.core.trips import LoggedTrips, TripSums


@dataclass(frozen=True)
class TripLog:
    """A log's trips one by one, in the order of its rows."""

    trips: LoggedTrips
    depot_numbers: np.ndarray  # places in `depots`
    depots: tuple[str, ...]  # "" where the log names none
    highest_id: float  # of the numbers that the ids end in; infinite if one ends in none
    shortest_id: int  # in characters


@dataclass(frozen=True)
class MergeResult:
    counts: Counts  # each time and zone once, in that order; only a count table has rows of zero
    step_seconds: int  # five minutes for trips; a multiple of that, up to a day, for counts
    is_count_table: bool
    earliest: int  # the exact times of the first and last rows that count
    latest: int
    days_with_rows: np.ndarray  # datetime64[D]: rows that were set aside included
    rows_read: int
    set_aside: dict[str, int]  # by reason; the other rows count
    log: TripLog | None = None
    sums: TripSums | None = None  # in place of the log, for a source that is summed
    blanks: Counts | None = None  # a count table's cells without a count
    is_step_evident: bool = True  # a table of a few scattered times may have a finer one
    days_with_weather: int = 0  # of `days_with_rows`
    holidays: tuple[str, ...] = ()  # the names of those among `days_with_rows`
