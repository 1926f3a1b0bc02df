"""The usual pickups, and when a difference from them is worth a planner's attention."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cabcast.core.clock import find_weekday
from cabcast.core.history import History
from cabcast.forecasting.effects.event_hours import has_own_shape
from cabcast.forecasting.effects.events import locate_events

NOTABLE_PCT = 3
# Below this, a percentage is mostly chance, and a difference is less than one cab's day of work.
MIN_PICKUPS = 10

_WEEKS = 6


class Difference(NamedTuple):
    percent: np.ndarray  # NaN where the usual is under MIN_PICKUPS
    deviations: np.ndarray  # the size of the difference, in standard deviations of a count
    direction: np.ndarray  # 1 or -1, or 0 where it is under NOTABLE_PCT or within chance


def compare_with_usual(forecast: ArrayLike, usual: ArrayLike) -> Difference:
    forecast, usual = np.asarray(forecast, float), np.asarray(usual, float)
    difference = forecast - usual
    deviations = np.abs(difference) / np.sqrt((forecast + usual) / 2 + 1)
    is_notable = (deviations >= 1) & (100 * np.abs(difference) >= NOTABLE_PCT * usual)
    return Difference(
        percent=100 * difference / np.where(usual >= MIN_PICKUPS, usual, np.nan),
        deviations=deviations,
        direction=np.where(is_notable, np.sign(difference), 0).astype(int),
    )


def average_usual(history: History, days: np.ndarray) -> np.ndarray:
    """Zones × `days`: the mean of the latest such weekdays that had no holiday and no event."""
    daily = np.where(np.isin(history.days, history.holidays.dates)[:, None], np.nan, history.daily)
    for occurrence in filter(has_own_shape, locate_events(history, len(history.days))):
        daily[np.ix_(occurrence.days, occurrence.zones)] = np.nan
    known = np.flatnonzero(history.is_known)
    latest = (
        known[find_weekday(history.days[known]) == day][-_WEEKS:] for day in find_weekday(days)
    )
    return np.column_stack([_average(daily[rows], history.daily[rows]) for rows in latest])


def _average(ordinary: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Of the ordinary days or, in a zone that had an event on each of them, of all days."""
    pickups = np.where(np.isfinite(ordinary).any(axis=0), ordinary, whole)
    return np.nansum(pickups, axis=0) / np.isfinite(pickups).sum(axis=0).clip(1)
