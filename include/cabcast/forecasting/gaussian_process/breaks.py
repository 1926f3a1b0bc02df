"""Breaks: days on which the whole city's demand takes a shock that the kernels do not allow for.

A monitor watches the city's errors, as in chapter 11 of West and Harrison, Bayesian Forecasting and
Dynamic Models (1997). When they run to one side for longer than chance allows, that day gets a
shock of their size. The shock is one more kernel, which begins on its day. So the process follows
the new level within days, its bands widen, and the trend and the seasons learn little from it.
"""

import math
from dataclasses import dataclass

import numpy as np

# A shock has these parts, and later days show how much of each it was.
# Each has its share of the variance and the days over which it fades.
_LASTING = 0.5, 700.0
_PASSING = 0.1, 30.0
_ONE_DAY = 0.1, 0.01
_OF_WEEKDAY = 0.02, 200.0  # which changes the shape of the week
_BUILDING = 1.0, 14.0  # which has yet to come: it lasts, less a part that fades over these days

_MEMORY = 0.92  # of the run of errors, from one day to the next
_LARGEST_SCORE = 6.0  # so that one wild day is no run
_ALARM = 6.5  # in standard deviations of the run
_CALMING = 0.8  # a shock is followed by others, each this share of the one before
_LINGERING = 0.002, 0.997
_GAIN = 1.0
_MEAN_TO_STD = 1.25


@dataclass(frozen=True)
class Shocks:
    """The kernel of the shocks so far, as a state for each part that fades exponentially."""

    fading: np.ndarray  # lags × parts: what is left of each so many days on
    responses: np.ndarray  # the same, as far as it bears on that day's weekday
    unit: np.ndarray  # parts × parts: the covariance that a shock of variance 1 adds

    def advance(self, state: np.ndarray, days: int) -> np.ndarray:
        return state * self.fading[days] * self.fading[days][:, None]

    def evaluate(self, days: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The covariance, days × days, from each day's state."""
        by_lag = self.responses @ states.sum(axis=2).T
        rows = np.arange(len(days))
        return by_lag[np.abs(days[:, None] - days), np.minimum.outer(rows, rows)]

    def find_variance(
        self, states: np.ndarray, variances: np.ndarray, leads: np.ndarray
    ) -> np.ndarray:
        """So many days after each origin: from the shocks so far, and those that may follow."""
        fading = self.fading
        of_one = np.einsum("li,ij,lj->l", fading, self.unit, fading)
        following = np.convolve(of_one, _CALMING ** np.arange(1, 60))[leads - 1]
        so_far = np.einsum("ni,nij,nj->n", fading[leads], states, fading[leads])
        return so_far + variances * following


def build_shocks(longest_lag: int) -> Shocks:
    shares, fading_days = np.array([_LASTING, _BUILDING, _PASSING, _ONE_DAY, _OF_WEEKDAY]).T
    lags = np.arange(longest_lag + 1)
    fading = np.exp(-lags[:, None] / fading_days)
    responses = fading.copy()
    responses[lags % 7 > 0, -1] = 0
    loadings = np.eye(len(shares))
    loadings[:2, 1] = 1, -1
    return Shocks(fading, responses, loadings * shares @ loadings.T)


class Monitor:
    """Turns the city's errors, one day after another, into the variance of each day's shock."""

    def __init__(self) -> None:
        self.variance = 0.0
        self._acute = self._lingering = self._run = 0.0

    def observe(self, error: float, prior_variance: float, least: float, weight: float) -> float:
        """All are in the kernels' units. `least` is the variance of a shock known beforehand."""
        error /= _MEAN_TO_STD
        self._acute = max(self._acute * _CALMING, least)
        self._lingering *= _LINGERING[1]
        score = error / math.sqrt(prior_variance + self._acute + self._lingering)
        score = min(max(score, -_LARGEST_SCORE), _LARGEST_SCORE)
        self._run = _MEMORY * self._run + math.sqrt(1 - _MEMORY**2) * score * weight
        if abs(self._run) > _ALARM and self._run * score > 0:
            self._acute = max(self._acute, _GAIN * error**2 * (1 - (_ALARM / self._run) ** 2))
        self._lingering += _LINGERING[0] * self._acute
        self.variance = self._acute + self._lingering
        return self.variance
