"""From a weather file's rows to whole days."""

import logging
from dataclasses import replace

import numpy as np

from cabcast.core.clock import DAY_SECONDS, infer_step
from cabcast.core.errors import CabcastError
from cabcast.sources.weather.units import Readings

log = logging.getLogger(__name__)

# The day on which clocks go forward is whole with 23 hours.
_WHOLE_DAY_SHARE = 23 / 24
_BETWEEN_CLOCK_CHANGES = np.timedelta64(300, "D")
_FEWEST_DAILY_VALUES = 3  # Fewer could be a steady drizzle.


def is_hourly(times: np.ndarray) -> bool:
    """Whether the rows come several times a day."""
    return _count_steps_a_day(times) > 1


def gather_days(
    name: str, times: np.ndarray, fields: dict[str, Readings]
) -> tuple[np.ndarray, dict[str, Readings]]:
    """The days that have a reading, and the fields that have one on any of them."""
    dated = ~np.isnat(times)
    dates = np.unique(times[dated].astype("M8[D]"))
    by_day = {}
    for field, readings in fields.items():
        known = dated & ~np.isnan(readings.values)
        values = _summarise(name, field, dates, times[known], readings.values[known])
        if not np.isnan(values).all():
            by_day[field] = replace(readings, values=values)
    if not by_day:
        raise CabcastError(
            f"{name} has no whole day of weather. It needs a date and any of tmax_c, tmin_c, "
            "rain_mm, snow_mm and wind_ms, or the same by the hour."
        )
    kept = np.any([~np.isnan(readings.values) for readings in by_day.values()], axis=0)
    if not kept.all():
        log.info("%s: left out %d days that are blank or not whole.", name, (~kept).sum())
    return dates[kept], {field: replace(r, values=r.values[kept]) for field, r in by_day.items()}


def _count_steps_a_day(times: np.ndarray) -> int:
    return round(DAY_SECONDS / (infer_step(times) or DAY_SECONDS))


def _summarise(
    name: str, field: str, dates: np.ndarray, times: np.ndarray, values: np.ndarray
) -> np.ndarray:
    steps = _count_steps_a_day(times)
    if steps <= 1:
        times = times.astype("M8[D]")
    times, values = _drop_repeats(name, field, times, values)
    days = np.searchsorted(dates, times.astype("M8[D]"))
    highest, lowest = np.full((2, len(dates)), np.nan)
    np.fmax.at(highest, days, values)
    np.fmin.at(lowest, days, values)
    # A table of hourly counts may repeat the day's reading in each row.
    is_repeated = not (highest > lowest).any() and len(np.unique(values)) >= _FEWEST_DAILY_VALUES
    if steps <= 1 or is_repeated:
        return highest
    counts = np.bincount(days, minlength=len(dates))
    totals = np.bincount(days, values, len(dates))
    summaries = {"tmax": highest, "tmin": lowest, "wind": totals / np.maximum(counts, 1)}
    return np.where(counts >= _WHOLE_DAY_SHARE * steps, summaries.get(field, totals), np.nan)


def _drop_repeats(
    name: str, field: str, times: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each time once. Only the hour that a clock change repeats each year may have two readings."""
    distinct, firsts, places = np.unique(times, return_index=True, return_inverse=True)
    clashes = np.unique(times[values != values[firsts][places]])
    gaps = np.diff(np.unique(clashes.astype("M8[h]")))
    if len(clashes) and (not is_hourly(distinct) or (gaps < _BETWEEN_CLOCK_CHANGES).any()):
        raise CabcastError(
            f"{name} has two different {field} readings for {str(clashes[0]).replace('T', ' ')}, "
            "as a file of two stations has. A store takes one: keep one row for each time."
        )
    return distinct, values[firsts]
