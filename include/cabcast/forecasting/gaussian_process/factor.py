"""The Cholesky factor of the days' covariance, which all zones share, and the city's breaks.

A monitor watches the city's errors, as in chapter 11 of West and Harrison, Bayesian Forecasting and
Dynamic Models (1997). When they run to one side for longer than chance allows, that day gets a
shock of their size: one more kernel, which begins on its day. So the process follows the new level
within days, its bands widen, and the trend and the seasons learn little from the break.

A day's shock depends on that day's error, and the error on the columns before. So the factor is
built one day at a time, and no column depends on a later day's demand.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from cabcast.forecasting.features.calendar import FAR
from cabcast.forecasting.features.levels import to_log
from cabcast.forecasting.features.timeline import CityTimeline, find_level_variance
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters, Kernels, build_kernels

# A shock's components, each with its share of the variance and its decay time in days.
_SHARES, _DECAY_DAYS = np.transpose(
    [
        (0.5, 700),  # a lasting change
        (1.0, 14),  # a gradual one: the lasting change, less this decaying part
        (0.1, 30),  # a passing change
        (0.1, 0.01),  # one day's
        (0.02, 200),  # a change in one weekday
    ]
)
_LOADINGS = np.eye(len(_SHARES))
_LOADINGS[:2, 1] = 1, -1
UNIT_SHOCK = _LOADINGS * _SHARES @ _LOADINGS.T  # the state that a shock of variance 1 adds

_MEMORY = 0.92  # of the run of errors, from one day to the next
_LARGEST_SCORE = 6.0  # so that one wild day is no run
_ALARM = 6.5  # in standard deviations of the run; holidays and storms reach about 5
# A shock is followed by others: large ones for days, and small ones as long as a recovery takes.
_CALMING = 0.8, 0.997  # of each kind's variance, from one day to the next
_LINGERING = 0.002  # the share of a large one that passes to the small ones
# Further small ones are expected only while the errors still run to one side.
_LEARNING_RATE, _USUAL_SQUARED_RUN, _LEAST_PERSISTENCE = 0.01, 1.5, 0.15
_MEAN_TO_STD = 1.25

MEMORY_DAYS = 1100  # known days before the earliest origin; the factoring is cubic in them
BLOCK_DAYS = 32
OUTLIER = 9.0  # times the volatility
FIRST_VOLATILITY = 0.085
_VOLATILITY_DAYS = 60
_NEAR_HOLIDAY = 0.5  # the weight of an error there as a sign of a break
_RECENT_DAYS = 56
_LEAST_VOLATILITY = 0.002


def find_decay(days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lags × components: what is left of a shock after each lag, and what that day gets of it.

    They differ in the weekday's component, which reaches only the shock's own weekday.
    """
    lags = np.arange(days[-1] - days[0] + 2)
    decay = np.exp(-lags[:, None] / _DECAY_DAYS)
    responses = decay.copy()
    responses[lags % 7 > 0, -1] = 0
    return decay, responses


class Monitor:
    """Turns the city's errors, one day after another, into the variance of each day's shock."""

    def __init__(self) -> None:
        self.large = self.small = self._run = 0.0
        self.persistence = 1.0  # the share of the small shocks that is expected to go on

    def observe(self, error: float, prior_variance: float, weight: float) -> float:
        """The day's shock variance, in the kernels' units. `weight` discounts the error."""
        error /= _MEAN_TO_STD
        self.large, self.small = self.large * _CALMING[0], self.small * _CALMING[1]
        score = error / math.sqrt(prior_variance + self.large + self.small)
        score = weight * min(max(score, -_LARGEST_SCORE), _LARGEST_SCORE)
        self._run = _MEMORY * self._run + math.sqrt(1 - _MEMORY**2) * score
        if abs(self._run) > _ALARM and self._run * score > 0:
            self.large = max(self.large, error**2 * (1 - (_ALARM / self._run) ** 2))
        self.persistence *= math.exp(_LEARNING_RATE * (self._run**2 - _USUAL_SQUARED_RUN))
        self.persistence = min(max(self.persistence, _LEAST_PERSISTENCE), 1)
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
    shock_variances: np.ndarray  # days × 2: of the large shock and the small one
    coming_variances: np.ndarray  # the same, as far as more of them are expected
    shock_states: np.ndarray  # days × components × components: the covariance of all shocks so far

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
        """Each day's predictive variance, for a zone whose volatility is 1."""
        rows, (decay, _) = self.locate(origins), find_decay(self.days)
        leads = np.maximum(days - self.days[rows], 1)
        of_past = np.einsum("ni,nij,nj->n", decay[leads], self.shock_states[rows], decay[leads])
        of_one = np.einsum("li,ij,lj->l", decay, UNIT_SHOCK, decay)[: leads.max()]
        steps = np.arange(1, len(of_one) + 1)
        following = np.array([np.convolve(of_one, rate**steps)[leads - 1] for rate in _CALMING])
        of_shocks = of_past + (self.coming_variances[rows] * following.T).sum(axis=1)
        return np.maximum(self.unexplained[self.locate(days), rows] + of_shocks, 1e-3)

    def evaluate_shocks(self) -> np.ndarray:
        """The shocks' covariance on the days that are seen."""
        days, (_, responses) = self.days[self.is_seen], find_decay(self.days)
        by_lag = responses @ self.shock_states[self.is_seen].sum(axis=2).T
        rows = np.arange(len(days))
        return by_lag[np.abs(days[:, None] - days), np.minimum.outer(rows, rows)]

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
    """A volatility's smoothing rate: at first a plain mean, with the start as three days."""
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
    kernels = build_kernels(timeline, days)
    covariance = kernels.evaluate(hyperparameters)
    upper, innovations, variances, states = _follow_city(timeline, days, is_seen, covariance)
    cholesky = np.ascontiguousarray(upper.T)
    unexplained = np.square(cholesky, out=upper)
    unexplained.cumsum(axis=1, out=unexplained)
    np.subtract(covariance.diagonal()[:, None], unexplained, out=unexplained)
    cholesky[~is_seen, ~is_seen] = 1
    shocks = variances[:, :2], variances[:, ::2], states
    return Factor(
        days, is_seen, kernels, hyperparameters, cholesky, unexplained, innovations, *shocks
    )


def _follow_city(
    timeline: CityTimeline, days: np.ndarray, is_seen: np.ndarray, covariance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A blocked Cholesky factorisation that adds each day's shock as it goes.

    Returns Lᵀ, whose rows are contiguous, the city's innovations, and the shocks' variances
    and states.
    """
    city, unknown_levels = np.zeros((2, len(days)))
    seen = days[is_seen]
    city[is_seen] = to_log(timeline.city_pickups[seen] * np.exp(-timeline.prior_mean[seen]))
    city[is_seen] -= city[is_seen][:1]
    unknown_levels[is_seen] = find_level_variance(timeline.count_city_excluded(seen - 1, seen))
    rates = find_learning_rate(is_seen.cumsum() - 1).tolist()
    weights = np.where(timeline.calendar.offset[days] == FAR, 1, _NEAR_HOLIDAY).tolist()
    gaps, (decay, responses) = np.diff(days, prepend=days[0]).tolist(), find_decay(days)

    upper, innovations = np.zeros_like(covariance), np.zeros(len(days))
    variances, states = np.zeros((len(days), 3)), np.zeros((len(days), *UNIT_SHOCK.shape))
    monitor, volatility, state = Monitor(), FIRST_VOLATILITY, np.zeros_like(UNIT_SHOCK)
    for start in range(0, len(days), BLOCK_DAYS):
        block = slice(start, start + BLOCK_DAYS)
        if is_seen[block].any():
            rest = covariance[block, start:] - upper[:start, block].T @ upper[:start, start:]
            errors = city[block] - innovations[:start] @ upper[:start, block]
        for day in range(len(days))[block]:
            if state[0, 0]:
                state = state * decay[gaps[day]] * decay[gaps[day]][:, None]
            if unknown_levels[day]:  # an excluded span hides a lasting change
                state[0, 0] += unknown_levels[day] / volatility**2
            if is_seen[day]:
                earlier = upper[start:day, day]
                column = rest[day - start, day - start :] - earlier @ upper[start:day, day:]
                error = float(errors[day - start] - earlier @ innovations[start:day])
                shock = monitor.observe(error / volatility, column[0] + state.sum(), weights[day])
                if shock or state[0, 0]:
                    state += shock * UNIT_SHOCK
                    column += responses.take(days[day:] - days[day], 0) @ state.sum(axis=1)
                std, limit = math.sqrt(column[0]), OUTLIER * volatility
                np.divide(column, std, out=upper[day, day:])
                innovations[day] = innovation = min(max(error / std, -limit), limit)
                rate = rates[day] * max(1 - shock / column[0], 0)  # a shock is not volatility
                volatility += (max(abs(innovation), _LEAST_VOLATILITY) - volatility) * rate
            variances[day] = monitor.large, monitor.small, monitor.small * monitor.persistence
            states[day] = state
    return upper, innovations, variances, states
