"""From a weather file's rows to days and hours."""

import numpy as np

from cabcast.core.clock import DAY_SECONDS, infer_step, may_be_repeated_hours
from cabcast.core.errors import CabcastError

# The day on which clocks go forward is whole with 23 hours.
_WHOLE_DAY_SHARE = 23 / 24
_MIN_DAILY_VALUES = 3  # Fewer could be a steady drizzle.


def is_hourly(times: np.ndarray) -> bool:
    """Whether the rows come several times a day."""
    return _count_steps_a_day(times) > 1


def summarise(
    name: str, field: str, dates: np.ndarray, times: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each date's value, whether its rows cover the whole day, and the values as dates × 24."""
    is_known = ~np.isnat(times) & ~np.isnan(values)
    times, values = times[is_known], values[is_known]
    steps = _count_steps_a_day(times)
    times = times if steps > 1 else times.astype("M8[D]")
    times, values = _drop_repeats(name, field, times, values)
    days = np.searchsorted(dates, times.astype("M8[D]"))
    highest, lowest = (_aggregate(f, days, values, len(dates), 1)[0] for f in ("tmax", "tmin"))
    # A table of hourly counts may repeat the day's reading in each row.
    is_repeated = not (highest > lowest).any() and len(np.unique(values)) >= _MIN_DAILY_VALUES
    by_hour = np.full((len(dates), 24), np.nan)
    if steps <= 1 or is_repeated:
        return highest, ~np.isnan(highest), by_hour
    if steps >= 24:
        places = 24 * days + times.astype("M8[h]").view(np.int64) % 24
        hours, is_whole = _aggregate(field, places, values, by_hour.size, steps // 24)
        by_hour = np.where(is_whole, hours, np.nan).reshape(-1, 24)
    return *_aggregate(field, days, values, len(dates), steps), by_hour


def _count_steps_a_day(times: np.ndarray) -> int:
    return round(DAY_SECONDS / (infer_step(times) or DAY_SECONDS))


def _aggregate(
    field: str, places: np.ndarray, values: np.ndarray, size: int, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The aggregate of each of `size` days or hours, and whether it has its `steps` readings."""
    counts, found = np.bincount(places, minlength=size), np.full(size, np.nan)
    if field in ("tmax", "tmin"):
        (np.fmax if field == "tmax" else np.fmin).at(found, places, values)
    else:
        totals = np.bincount(places, values, size) / (counts.clip(1) if field == "wind" else 1)
        found = np.where(counts, totals, np.nan)
    return found, counts >= _WHOLE_DAY_SHARE * steps


def _drop_repeats(
    name: str, field: str, times: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each time once. Only the hour that a clock change repeats each year may have two readings."""
    distinct, firsts, places = np.unique(times, return_index=True, return_inverse=True)
    clashes = np.unique(times[values != values[firsts][places]])
    if len(clashes) and not (is_hourly(distinct) and may_be_repeated_hours(clashes)):
        raise CabcastError(
            f"{name} has two different {field} readings for {str(clashes[0]).replace('T', ' ')}, "
            "as a file of two stations has. A store takes one: keep one row for each time."
        )
    return distinct, values[firsts]
