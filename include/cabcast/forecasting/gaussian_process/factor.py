"""The Cholesky factor of the days' covariance, which all zones share.

It is built one day at a time, because each day's shock depends on the city's error that day, and
that error on the columns before. So no column depends on a later day's demand.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from cabcast.forecasting.features.calendar import FAR
from cabcast.forecasting.features.levels import to_log
from cabcast.forecasting.features.timeline import CityTimeline
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters, Kernels, build_kernels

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

MEMORY_DAYS = 1100  # known days before the earliest origin; the factoring is cubic in them
BLOCK_DAYS = 32
OUTLIER = 9.0  # times the volatility
FIRST_VOLATILITY = 0.085
_VOLATILITY_DAYS = 60
_NEAR_HOLIDAY = 0.5  # the weight of an error there as a sign of a break
_RECENT_DAYS = 56
_LEAST_VOLATILITY = 0.002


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


@dataclass(frozen=True)
class Factor:
    """Each array has a row for each of `days`: the known ones, and those that are asked about."""

    days: np.ndarray
    is_seen: np.ndarray
    kernels: Kernels
    hyperparameters: Hyperparameters
    cholesky: np.ndarray  # days × days: L. A day that is not seen has a column of the identity
    unexplained: np.ndarray  # days × origins: the kernels' variance, less all that is explained
    city_innovations: np.ndarray
    shocks: Shocks
    shock_variances: np.ndarray  # days × 2: of the large shock and the small one
    coming_variances: np.ndarray  # the same, as far as more of them are expected
    shock_states: np.ndarray  # days × parts × parts

    def locate(self, days: np.ndarray) -> np.ndarray:
        """The row of each day, or of the last one before it."""
        return np.maximum(np.searchsorted(self.days, days, side="right") - 1, 0)

    def cut(self, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Each day's row of L, up to its origin."""
        last_seen = self.locate(origins)
        width = last_seen.max() + 1
        rows = self.cholesky[self.locate(days), :width]
        rows *= np.arange(width, dtype=np.int16) <= last_seen.astype(np.int16)[:, None]
        return rows

    def find_variance(self, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Of each day's forecast, for a zone whose volatility is 1."""
        rows = self.locate(origins)
        leads = np.maximum(days - self.days[rows], 1)
        shocked = self.shocks.find_variance(
            self.shock_states[rows], self.coming_variances[rows], leads
        )
        return np.maximum(self.unexplained[self.locate(days), rows] + shocked, 1e-3)

    def find_break(self, origin: int) -> int | None:
        """The day on which shocks set in, if they did in the weeks up to the origin."""
        is_recent = (self.days > origin - _RECENT_DAYS) & (self.days <= origin)
        variances = self.shock_variances.sum(axis=1)
        is_news = is_recent & (np.diff(variances, prepend=0) > 0.75 * variances)
        return int(self.days[is_news.argmax()]) if is_news.any() else None

    def forecast_in(self, other: CityTimeline) -> Self:
        """As if the days asked about had its holidays and weather. The past keeps its own."""
        basis = self.kernels.scale_basis(self.hyperparameters)
        change = self.kernels.rebuild_basis(other, self.days).scale_basis(self.hyperparameters)
        change -= basis
        changed = change.any(axis=0)
        whitened = solve_triangular(self.cholesky, basis[:, changed], lower=True)
        return replace(self, cholesky=self.cholesky + change[:, changed] @ whitened.T)


def find_learning_rate(days_seen: np.ndarray | int) -> np.ndarray:
    """Of a volatility: at first a plain mean in which its starting value counts as three days."""
    return 1 / np.minimum(days_seen + 4, _VOLATILITY_DAYS)


def factorise(
    timeline: CityTimeline,
    hyperparameters: Hyperparameters,
    origins: np.ndarray,
    asked: np.ndarray,
    memory: int = MEMORY_DAYS,
) -> Factor:
    """`memory` is the number of known days to take in, up to the earliest origin."""
    known = timeline.known_days
    first, last = np.searchsorted(known, [origins.min(), origins.max()], side="right")
    known = known[max(first - memory, 0) : last]
    days = np.union1d(known, asked)
    is_seen = np.isin(days, np.intersect1d(known, timeline.open_days))
    kernels, shocks = build_kernels(timeline, days), build_shocks(days[-1] - days[0] + 1)
    covariance = kernels.evaluate(hyperparameters)
    upper, innovations, variances, states = _follow_city(
        timeline, days, is_seen, covariance, shocks
    )
    cholesky = np.ascontiguousarray(upper.T)
    unexplained = np.square(cholesky, out=upper)
    unexplained.cumsum(axis=1, out=unexplained)
    np.subtract(covariance.diagonal()[:, None], unexplained, out=unexplained)
    cholesky[~is_seen, ~is_seen] = 1
    return Factor(
        days=days,
        is_seen=is_seen,
        kernels=kernels,
        hyperparameters=hyperparameters,
        cholesky=cholesky,
        unexplained=unexplained,
        city_innovations=innovations,
        shocks=shocks,
        shock_variances=variances[:, :2],
        coming_variances=variances[:, ::2],
        shock_states=states,
    )


def _follow_city(
    timeline: CityTimeline,
    days: np.ndarray,
    is_seen: np.ndarray,
    covariance: np.ndarray,
    shocks: Shocks,
) -> tuple[np.ndarray, ...]:
    """Lᵀ, whose rows can each be written in one piece; the city's innovations; and the shocks."""
    city, unknown_levels = np.zeros((2, len(days)))
    seen = days[is_seen]
    city[is_seen] = to_log(timeline.city_pickups[seen] * np.exp(-timeline.prior_mean[seen]))
    city[is_seen] -= city[is_seen][:1]
    unknown_levels[is_seen] = timeline.exclusions.of_city.find_level_variance(seen - 1, seen)[:, 0]
    rates = find_learning_rate(is_seen.cumsum() - 1).tolist()
    weights = np.where(timeline.calendar.offset[days] == FAR, 1, _NEAR_HOLIDAY).tolist()
    gaps = np.diff(days, prepend=days[0]).tolist()

    upper, innovations = np.zeros_like(covariance), np.zeros(len(days))
    variances, states = np.zeros((len(days), 3)), np.zeros((len(days), *shocks.unit.shape))
    monitor, volatility, state = Monitor(), FIRST_VOLATILITY, np.zeros_like(shocks.unit)
    for start in range(0, len(days), BLOCK_DAYS):
        block = slice(start, start + BLOCK_DAYS)
        if is_seen[block].any():
            rest = covariance[block, start:] - upper[:start, block].T @ upper[:start, start:]
            errors = city[block] - innovations[:start] @ upper[:start, block]
        for day in range(len(days))[block]:
            if state[0, 0]:
                state = shocks.advance(state, gaps[day])
            if unknown_levels[day]:
                state = shocks.shift(state, unknown_levels[day] / volatility**2)
            if is_seen[day]:
                earlier = upper[start:day, day]
                column = rest[day - start, day - start :] - earlier @ upper[start:day, day:]
                error = float(errors[day - start] - earlier @ innovations[start:day])
                shock = monitor.observe(error / volatility, column[0] + state.sum(), weights[day])
                if shock or state[0, 0]:
                    state = state + shock * shocks.unit
                    column += shocks.responses.take(days[day:] - days[day], 0) @ state.sum(axis=1)
                std, limit = math.sqrt(column[0]), OUTLIER * volatility
                np.divide(column, std, out=upper[day, day:])
                innovations[day] = innovation = min(max(error / std, -limit), limit)
                rate = rates[day] * max(1 - shock / column[0], 0)  # a shock is no part of it
                volatility += (max(abs(innovation), _LEAST_VOLATILITY) - volatility) * rate
            variances[day] = monitor.large, monitor.small, monitor.small * monitor.unrest
            states[day] = state
    return upper, innovations, variances, states
