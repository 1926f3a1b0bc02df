"""The Gaussian process's posterior: the baseline forecast that the network starts from.

This is Algorithm 2.1 of Rasmussen and Williams, Gaussian Processes for Machine Learning (2006).
With the covariance of the days factored as L Lᵀ, the innovations L⁻¹y are independent, and the
forecast of day d from origin t is row d of L, cut off at t, times the innovations. So one
factoring serves every zone, origin and lead, and no forecast sees past its origin.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from cabcast.core.blocks import join_blocks
from cabcast.core.clock import YEAR_DAYS, find_weekday
from cabcast.forecasting.features.levels import rescale
from cabcast.forecasting.features.timeline import (
    CityTimeline,
    Rows,
    Timeline,
    find_level_variance,
    read_cells,
)
from cabcast.forecasting.gaussian_process.factor import (
    BLOCK_DAYS,
    FIRST_VOLATILITY,
    OUTLIER,
    Factor,
    find_learning_rate,
)
from cabcast.forecasting.gaussian_process.kernels import add_kernels, build_stationary_kernels

_TABLES = "innovations", "volatilities", "level_shifts", "level_variances"
_UNKNOWN_LEVEL = 1e4  # a diffuse prior's variance
_PART_OF_A_DAY = 20.0  # the variance of a late zone's first day, which may have begun at any hour
_SETTLING = 0.9  # of a level's variance from day to day, as the kernels take over
_LEAST_ERROR = 0.01
_FEW_ZONES = 0.03  # for a smaller share of the zones, selecting before the product is faster


@dataclass(frozen=True)
class Posterior:
    """Each array is the factor's days × zones."""

    factor: Factor
    innovations: np.ndarray
    volatilities: np.ndarray  # the mean size of the latest innovations
    level_shifts: np.ndarray  # the zone's own, summed so far; NaN until the zone begins
    level_variances: np.ndarray  # how unsure that sum is, in the kernels' units
    prior_mean: np.ndarray | None = None  # by day number, if one was taken out of the demand

    def forecast(self, rows: Rows) -> np.ndarray:
        """Log pickups, as groups × zones."""
        cut = self.factor.cut(rows.origins, rows.days)
        innovations = self.innovations[: cut.shape[1]]
        if rows.zones.shape[1] < _FEW_ZONES * innovations.shape[1]:
            pairs = zip(cut, rows.zones, strict=True)
            logs = np.array([row @ innovations[:, zones] for row, zones in pairs])
        else:
            logs = np.take_along_axis(cut @ innovations, rows.zones, axis=1)
        logs = logs + self._read(self.level_shifts, rows)
        return logs if self.prior_mean is None else rescale(logs, self.prior_mean[rows.days, None])

    def find_error(self, rows: Rows) -> np.ndarray:
        """The mean size of that forecast's error."""
        variance = self.factor.find_variance(rows.origins, rows.days)[:, None]
        variance = variance + self._read(self.level_variances, rows)
        std = np.sqrt(variance, dtype=np.float32)
        return std * self._read(self.volatilities, rows) + _LEAST_ERROR * np.minimum(std, 1)

    def forecast_in(self, other: CityTimeline) -> Self:
        return replace(self, factor=self.factor.forecast_in(other), prior_mean=other.prior_mean)

    def _read(self, table: np.ndarray, rows: Rows) -> np.ndarray:
        return read_cells(table, self.factor.locate(rows.origins), rows.zones)


def compute_posterior(timeline: Timeline, factor: Factor, dtype: type = np.float64) -> Posterior:
    """With a column for each of the timeline's zones, and then the city's."""
    seen = factor.days[factor.is_seen]
    unknown_levels = find_level_variance(timeline.count_excluded(seen - 1, seen))

    def solve(zones: slice) -> dict[str, np.ndarray]:
        found = condition(factor, timeline.remove_prior_mean(zones), True, unknown_levels[:, zones])
        return {name: getattr(found, name).astype(dtype, copy=False) for name in _TABLES}

    tables = join_blocks(solve, timeline.city + 1, len(factor.days))
    factor = replace(factor, cholesky=factor.cholesky.astype(dtype, copy=False))
    return Posterior(factor, **tables, prior_mean=timeline.prior_mean)


def condition(
    factor: Factor,
    actual: np.ndarray,
    follows_city: bool = True,
    unknown_levels: np.ndarray | None = None,
) -> Posterior:
    """Solve `cholesky @ innovations = actual − level_shifts` day by day, keeping outliers out.

    The factor knows only the breaks of the whole city. A zone's own are shifts of its level: a wild
    innovation is clipped, and one that comes twice running makes the level unknown, as it is when a
    zone opens or after an excluded span. A Kalman filter then learns it from the next days.

    `actual` has a row for each day number, and `unknown_levels` one for each day that is seen.
    """
    cholesky, width = factor.cholesky, actual.shape[1]
    seen = np.flatnonzero(factor.is_seen)
    actual = actual[factor.days[seen]].astype(float)
    is_known = ~np.isnan(actual)
    days_seen = is_known.cumsum(axis=0)
    rates = find_learning_rate(days_seen - 1) * is_known
    opens = is_known & (days_seen == 1)
    counting_noise = 3 * np.exp(-np.nan_to_num(actual) / 2)
    added_variances = np.zeros_like(actual) if unknown_levels is None else unknown_levels * is_known
    is_eventful = (opens | (added_variances > 0)).any(axis=1)

    innovations = np.zeros((len(cholesky), width))
    volatilities, shifts, variances = np.zeros((3, len(seen) + 1, width))
    volatility = volatilities[0] = np.full(width, FIRST_VOLATILITY)
    shift, variance, excess = np.zeros((3, width))
    for first in range(0, len(seen), BLOCK_DAYS):
        days = seen[first : first + BLOCK_DAYS]
        start = days[0]
        errors = actual[first : first + BLOCK_DAYS] - cholesky[days, :start] @ innovations[:start]
        for row, (day, error) in enumerate(zip(days.tolist(), errors, strict=True), first):
            std, known = cholesky[day, day], is_known[row]
            error -= cholesky[day, start:day] @ innovations[start:day] + shift
            # A zone that is unknown, closed or yet to open moves with the city.
            shared = factor.city_innovations[day] * std * follows_city
            error = np.where(known, error, shared)
            if is_eventful[row]:
                variance = variance + added_variances[row] / volatility**2
            limit = OUTLIER * volatility * np.sqrt(std**2 + variance)
            limit = np.maximum(limit, counting_noise[row])
            kept = np.minimum(np.maximum(error, -limit), limit)
            earlier, excess = excess, np.where(known, error - kept, excess)
            restarts = (earlier * excess > 0) & known
            if is_eventful[row] or restarts.any():
                restarts |= opens[row]
                kept = np.where(restarts, error, kept)
                variance = np.where(restarts, _UNKNOWN_LEVEL, variance)
                excess[opens[row]] = 1  # so that a wild second day is enough to restart
            gain = known * variance / (variance + std**2) if row else 1.0 * known
            step = gain * kept
            shift = shift + step
            variance = variance * (1 - gain) * _SETTLING
            if row and is_eventful[row]:
                variance[opens[row]] += _PART_OF_A_DAY
            innovations[day] = innovation = (kept - step) / std
            volatility = volatility + (np.abs(innovation) - volatility) * rates[row] * (1 - gain)
            volatilities[row + 1], shifts[row + 1], variances[row + 1] = volatility, shift, variance
    shifts[0], shifts[1:][days_seen == 0] = np.nan, np.nan
    latest = factor.is_seen.cumsum()
    return Posterior(factor, innovations, volatilities[latest], shifts[latest], variances[latest])


def find_cycles(
    posterior: Posterior, first_date: np.datetime64, days: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weekday's and the season's part in these days' log pickups, each as days × zones.

    A season is measured from its weekday's mean over a year. With under a year of data it is 0.
    """
    factor = posterior.factor
    seen, rows = factor.days[factor.is_seen], np.flatnonzero(factor.is_seen)
    weights = solve_triangular(
        factor.cholesky[np.ix_(rows, rows)].T, posterior.innovations[rows], check_finite=False
    )
    year = seen[-1] + 1 + np.arange(52 * 7)
    dates = first_date + np.concatenate([year, days])
    pairs, kernels = build_stationary_kernels(dates, first_date + seen)

    def predict(family: str) -> np.ndarray:
        own = {name: kernel for name, kernel in kernels.items() if family in name}
        return add_kernels(own, factor.hyperparameters).take(pairs) @ weights

    weekly, yearly = predict("drift"), predict("season")
    by_weekday = factor.kernels.basis[rows, :7].T @ weights  # the basis begins with the weekdays
    weekly += factor.hyperparameters["weekday"] * by_weekday[find_weekday(dates)]
    if seen[-1] - seen[0] < YEAR_DAYS - 7:
        of_week, season = (weekly + yearly)[:7], np.zeros((len(days), weights.shape[1]))
    else:
        usual = yearly[: len(year)].reshape(52, 7, -1).mean(axis=0)
        of_week, season = weekly[:7] + usual, yearly[len(year) :] - usual[(days - year[0]) % 7]
    of_week -= np.log(np.exp(of_week).mean(axis=0))
    return of_week[(days - year[0]) % 7], season
