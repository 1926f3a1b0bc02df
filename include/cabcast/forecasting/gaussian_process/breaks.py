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
_ALARM = 6.5  # in standard deviations of the run; holidays and storms reach about 5
# A shock is followed by others: large ones for days, and small ones as long as a recovery takes.
_CALMING = 0.8, 0.997  # of each kind's variance, from one day to the next
_LINGERING = 0.002  # the share of a large one that passes to the small ones
# Further small ones are expected only while the errors still run to one side.
_LEARNING_RATE, _USUAL_RUN, _LEAST_UNREST = 0.01, 1.5, 0.15  # the run is squared
_MEAN_TO_STD = 1.25


@dataclass(frozen=True)
class Shocks:
    """The kernel of the shocks so far, as a state for each part that fades exponentially."""

    fading: np.ndarray  # lags × parts: what is left of each so many days on
    responses: np.ndarray  # the same, as far as it bears on that day's weekday
    unit: np.ndarray  # parts × parts: the covariance that a shock of variance 1 adds

    def advance(self, state: np.ndarray, days: int) -> np.ndarray:
        return state * self.fading[days] * self.fading[days][:, None]

    def shift(self, state: np.ndarray, variance: float) -> np.ndarray:
        """With a change of level that is known to last, and whose size is not known."""
        shifted = state.copy()
        shifted[0, 0] += variance
        return shifted

    def evaluate(self, days: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The covariance, days × days, from each day's state."""
        by_lag = self.responses @ states.sum(axis=2).T
        rows = np.arange(len(days))
        return by_lag[np.abs(days[:, None] - days), np.minimum.outer(rows, rows)]

    def find_variance(
        self, states: np.ndarray, variances: np.ndarray, leads: np.ndarray
    ) -> np.ndarray:
        """So many days after each origin: from the shocks so far, and those that may follow."""
        of_one = np.einsum("li,ij,lj->l", self.fading, self.unit, self.fading)[: leads.max()]
        steps = np.arange(1, len(of_one) + 1)
        following = np.array([np.convolve(of_one, rate**steps)[leads - 1] for rate in _CALMING])
        so_far = np.einsum("ni,nij,nj->n", self.fading[leads], states, self.fading[leads])
        return so_far + (variances * following.T).sum(axis=1)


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
        self.large = self.small = self._run = 0.0
        self.unrest = 1.0  # the share of the small shocks that is expected to go on

    def observe(self, error: float, prior_variance: float, weight: float) -> float:
        """In the kernels' units. `weight` is how far this day's error counts as a sign of one."""
        error /= _MEAN_TO_STD
        self.large, self.small = self.large * _CALMING[0], self.small * _CALMING[1]
        score = error / math.sqrt(prior_variance + self.large + self.small)
        score = weight * min(max(score, -_LARGEST_SCORE), _LARGEST_SCORE)
        self._run = _MEMORY * self._run + math.sqrt(1 - _MEMORY**2) * score
        if abs(self._run) > _ALARM and self._run * score > 0:
            self.large = max(self.large, error**2 * (1 - (_ALARM / self._run) ** 2))
        self.unrest *= math.exp(_LEARNING_RATE * (self._run**2 - _USUAL_RUN))
        self.unrest = min(max(self.unrest, _LEAST_UNREST), 1)
        self.small += _LINGERING * self.large
        return self.large + self.small
