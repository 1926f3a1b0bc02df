"""What the merge job makes of one source."""

from dataclasses import dataclass

import numpy as np

SLOT_SECONDS = 300
DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Counted:
    """Pickups by time and zone: each pair once, sorted by time and then by zone.

    Times are seconds since 1970 on the local clock. Only a count table has rows of zero.
    """

    times: np.ndarray  # int64: the start of each row's step
    zone_codes: np.ndarray  # int32: places in `zones`
    pickups: np.ndarray  # int64
    zones: tuple[str, ...]  # in the order of `sort_zones`
    step_seconds: int  # five minutes for trips; a multiple of that, up to a day, for counts
    is_count_table: bool
    earliest: int  # the exact times of the first and last rows that count
    latest: int
    days_with_rows: np.ndarray  # datetime64[D]: rows that were set aside included
    rows_read: int
    set_aside: dict[str, int]  # by reason; the other rows count
    days_with_weather: int = 0  # of `days_with_rows`
    holidays: tuple[str, ...] = ()  # the names of those among `days_with_rows`
