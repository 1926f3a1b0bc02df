"""What moves the hours within a day, by Poisson regression with two sets of fixed effects.

Each day has a level of its own, and each hour of the week a share that drifts over the weeks. So
the trend, holidays and the usual rush hour are never credited to an input: only how its hours
differed from the rest of their day, and from the same hours of the weeks around.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_DRIFT_WEEKS = 4
_NEWTON_STEPS = 7  # Each also sweeps the two sets once, which are nearly orthogonal.
_LONGEST_STEP = 1.0  # in log pickups
_HUBER = 8.0  # standard deviations, past which an hour counts for less
_PRIOR_STD = 1.0  # of a slope; it keeps twin inputs apart
_LEAST = 1e-6


@dataclass(frozen=True)
class HourFit:
    slopes: np.ndarray  # series × inputs, in log pickups
    covariance: np.ndarray  # series × inputs × inputs


def regress_hours(pickups: np.ndarray, inputs: np.ndarray, offset: np.ndarray) -> HourFit:
    """`pickups` is series × days × 24, of whole weeks, with NaN where unknown.

    `inputs` has an axis for them after the series', and they reach to about ±1. `offset` is a known
    effect in log pickups. Either may have one series for all.
    """
    is_known, pickups = np.isfinite(pickups)[:, None], np.nan_to_num(pickups)[:, None]
    slopes = np.zeros((len(pickups), 1, inputs.shape[1]), np.float32)
    weights, usual, unusual = is_known.astype(np.float32), np.ones_like(pickups), inputs
    prior = np.eye(inputs.shape[1]) / _PRIOR_STD**2
    for _ in range(_NEWTON_STEPS):
        factor = np.exp(offset[:, None] + np.einsum("sok,skdh->sodh", slopes, inputs))
        level = _divide(_add_days, weights * pickups, weights * usual * factor)
        usual = _divide(_add_weeks, weights * pickups, weights * level * factor)
        mean = level * usual * factor
        errors = (pickups - mean) / np.sqrt(mean + 1)
        std = _measure_spread(errors, is_known)
        weights = is_known / np.maximum(np.abs(errors) / (_HUBER * std), 1)

        for add_up in (_add_days, _add_weeks):
            unusual = unusual - _divide(add_up, weights * mean * unusual, weights * mean)
        rows = unusual.reshape(*unusual.shape[:2], -1)
        weighted = rows * (weights * mean / std**2).reshape(len(rows), 1, -1)
        inverse = np.linalg.inv(weighted @ rows.swapaxes(1, 2) + prior)
        by_day = (unusual * (weights * (pickups - mean) / std**2)).sum(axis=3)
        step = (by_day.sum(axis=2)[:, None] - slopes @ prior) @ inverse
        slopes += step / np.maximum(np.abs(step).max(axis=2, keepdims=True) / _LONGEST_STEP, 1)
    # A day's hours err together, which the sandwich allows for. Of few days it says too little.
    sandwich = inverse @ by_day @ by_day.swapaxes(1, 2) @ inverse
    return HourFit(slopes[:, 0], sandwich + inverse)


def _measure_spread(errors: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Never less than that of counting."""
    sums = np.sum(np.abs(errors), axis=(2, 3), where=is_known, keepdims=True)
    counts = is_known.sum(axis=(2, 3), keepdims=True, dtype=np.float32)
    return np.maximum(1.25 * sums / np.maximum(counts, 1), 1)


def _divide(
    add_up: Callable[[np.ndarray], np.ndarray], above: np.ndarray, below: np.ndarray
) -> np.ndarray:
    return add_up(above) / (add_up(below) + _LEAST)


def _add_days(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=3, keepdims=True)


def _add_weeks(values: np.ndarray) -> np.ndarray:
    """The same hour of the weeks around, the nearer the more."""
    weeks = np.arange(values.shape[2] // 7, dtype=np.float32)
    nearness = np.exp(-np.abs(weeks[:, None] - weeks) / _DRIFT_WEEKS)
    return (nearness @ values.reshape(*values.shape[:2], len(weeks), -1)).reshape(values.shape)
