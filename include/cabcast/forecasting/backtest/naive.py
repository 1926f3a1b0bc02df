"""Seasonal naive and the four-week median, the forecasts that any other must beat."""

import numpy as np

from cabcast.forecasting.features.calendar import find_latest_weekday
from cabcast.forecasting.features.levels import follow_weekdays

YEAR_OF_WEEKS = 364


def forecast_naively(
    counts: np.ndarray, origins: np.ndarray, days: np.ndarray, horizon: int
) -> np.ndarray:
    """The last known same weekday or, for a horizon of a year, the same weekday last year.

    `counts` has days along its first axis. Where it knows no such day, the forecast is 0.
    """
    carried = counts.copy()
    for first in range(7, len(counts), 7):
        week = carried[first : first + 7]
        np.copyto(week, carried[first - 7 : first][: len(week)], where=np.isnan(week))

    def read(sources: np.ndarray) -> np.ndarray:
        values = carried[np.maximum(sources, 0)]
        values[sources < 0] = np.nan
        return values

    naive = read(find_latest_weekday(days, origins))
    if horizon >= YEAR_OF_WEEKS:
        year_ago = days - YEAR_OF_WEEKS
        last_year = read(find_latest_weekday(days, np.minimum(year_ago, origins)))
        naive = np.where(np.isnan(last_year), naive, last_year)
    return np.nan_to_num(naive)


def forecast_median(counts: np.ndarray, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The median of the last four known same weekdays, or 0 where there is none."""
    by_day = counts.reshape(len(counts), -1).astype(np.float32)
    medians = follow_weekdays(by_day, weeks=4, trim=0.49).reshape(counts.shape)
    latest = find_latest_weekday(days, origins)
    found = np.nan_to_num(medians[np.maximum(latest, 0)]).astype(float)
    found[latest < 0] = 0
    return found
