"""What the merge job makes of one source."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.counts import Counts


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
    days_with_weather: int = 0  # of `days_with_rows`
    holidays: tuple[str, ...] = ()  # the names of those among `days_with_rows`
