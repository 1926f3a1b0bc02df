"""The usual pickups, and when a difference from them is worth a planner's attention."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cabcast.core.clock import find_weekday
from cabcast.core.history import History

NOTABLE_PCT = 3
# Of fewer pickups, a percentage is mostly chance, and they are no day's work for a cab.
HANDFUL = 10

_WEEKS = 6
_OUTLIER_DEVIATIONS = 3


class Difference(NamedTuple):
    percent: np.ndarray  # NaN where the usual is under a handful
    deviations: np.ndarray  # the size of the difference, in standard deviations of a count
    direction: np.ndarray  # 1 or -1, or 0 where it is under NOTABLE_PCT or within chance


def compare_with_usual(forecast: ArrayLike, usual: ArrayLike) -> Difference:
    forecast, usual = np.asarray(forecast, float), np.asarray(usual, float)
    difference = forecast - usual
    deviations = np.abs(difference) / np.sqrt((forecast + usual) / 2 + 1)
    is_notable = (deviations >= 1) & (100 * np.abs(difference) >= NOTABLE_PCT * usual)
    return Difference(
        percent=100 * difference / np.where(usual >= HANDFUL, usual, np.nan),
        deviations=deviations,
        direction=np.where(is_notable, np.sign(difference), 0).astype(int),
    )


def estimate_usual_means(history: History, days: np.ndarray, medians: np.ndarray) -> np.ndarray:
    """What totals are set against, as zones × `days`, since usual `medians` do not add up.

    It is the mean of the latest such weekdays, less those far from the median, as an event's are.
    """
    known = np.flatnonzero(history.is_known)
    weekdays = find_weekday(history.days[known])
    means = medians.astype(float)
    for mean, weekday in zip(means.T, find_weekday(days), strict=True):
        pickups = history.daily[known[weekdays == weekday][-_WEEKS:]]
        is_ordinary = np.abs(pickups - mean) <= _OUTLIER_DEVIATIONS * np.sqrt(mean + 1)
        count = is_ordinary.sum(axis=0)
        np.divide(pickups.sum(axis=0, where=is_ordinary), count, out=mean, where=count > 0)
    return means
