"""What the merge job makes of one source. Its rows wait in files, in the job's scratch folder."""

from dataclasses import dataclass, field

import numpy as np

from cabcast.core.counts import Counts


@dataclass(frozen=True)
class StagedTrips:
    """What one or more splits wrote, and what a load must know of it beforehand."""

    files: dict[str, int] = field(default_factory=dict)  # the rows at each URL, in the log's order
    dropoff_zones: frozenset[str] = frozenset()
    depots: frozenset[str] = frozenset()  # as they are spelt; "" where a row names none
    highest_id: float = 0  # of the numbers that the ids end in; infinite if one ends in none


@dataclass(frozen=True)
class MergeResult:
    totals: Counts  # the whole city's, by five minutes or by a count table's step
    zones: tuple[str, ...]  # those with counts
    step_seconds: int  # five minutes for trips; a multiple of that, up to a day, for counts
    earliest: int  # the exact times of the first and last rows that count
    latest: int
    days_with_rows: np.ndarray  # datetime64[D]: rows that were set aside included
    rows_read: int
    set_aside: dict[str, int]  # by reason; the other rows count
    trips: StagedTrips = field(default_factory=StagedTrips)
    url: str = ""  # of a TLC month's sums, or of a count table's cells
    is_step_evident: bool = True  # a table of a few scattered times may have a finer one
    days_with_weather: int = 0  # of `days_with_rows`
    holidays: tuple[str, ...] = ()  # the names of those among `days_with_rows`
