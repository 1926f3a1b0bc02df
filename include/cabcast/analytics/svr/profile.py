"""The nowcast's mean week, which its regression then corrects."""

import numpy as np
from sklearn.linear_model import LinearRegression

from cabcast.analytics.series.series import Series
from cabcast.core.clock import DAY_SECONDS, find_weekday

MOST_SLOTS = 288
SMOOTHED_FROM_SLOTS = 96
WEEKDAYS = np.arange(7)
# Which weekdays share a profile: all of them; workdays and weekends; none.
GROUPINGS = (0 * WEEKDAYS, WEEKDAYS // 5, WEEKDAYS)


def fit_profile(series: Series, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The usual value by weekday and slot, and each row's usual value as the other days have it.

    The second is what to train on: it errs as much as the first will on days to come.
    """
    slots = int(np.clip(DAY_SECONDS // step, 1, MOST_SLOTS))
    weekday, slot = _locate(series.seconds, slots)
    _, firsts, day = np.unique(series.seconds // DAY_SECONDS, True, True)
    totals = np.zeros((len(firsts), slots, 2))  # sums and counts
    np.add.at(totals, (day, slot), np.column_stack([series.values, np.ones(len(series))]))
    if slots >= SMOOTHED_FROM_SLOTS:
        totals = 2 * totals + np.roll(totals, 1, axis=1) + np.roll(totals, -1, axis=1)

    weeks = [np.full((7, slots), series.values.mean())]
    left_out = [np.full(len(series), series.values.mean())]
    for groups in GROUPINGS:
        shared = np.tensordot(groups[:, None] == groups[weekday[firsts]], totals, 1)
        weeks.append(_average(shared, weeks[-1]))
        left_out.append(_average(shared[weekday, slot] - totals[day, slot], left_out[-1]))

    means = np.column_stack(left_out[1:])
    blend = LinearRegression(positive=True).fit(means, series.values)
    return np.stack(weeks[1:], axis=-1) @ blend.coef_ + blend.intercept_, blend.predict(means)


def look_up(profile: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return profile[_locate(seconds, profile.shape[1])]


def _locate(seconds: np.ndarray, slots: int) -> tuple[np.ndarray, np.ndarray]:
    days, rest = np.divmod(seconds, DAY_SECONDS)
    return find_weekday(days), rest * slots // DAY_SECONDS


def _average(totals: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    sums, counts = totals[..., 0], totals[..., 1]
    return np.where(counts > 0, sums / np.maximum(counts, 1), otherwise)
