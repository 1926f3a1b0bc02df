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

from cabcast.forecasting.features.timeline import Timeline
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters, Kernels, build_kernels

MEMORY_DAYS = 1100  # known days before the earliest origin; the factoring is cubic in them
_BLOCK_DAYS = 32
_OUTLIER = 9.0  # times a zone's volatility


@dataclass(frozen=True)
class Posterior:
    """Each array has a row for each of `days`: the known ones, and those that are asked about."""

    days: np.ndarray
    kernels: Kernels
    hyperparameters: Hyperparameters
    cholesky: np.ndarray  # days × days: L
    log_stds: np.ndarray  # days × days: the predictive log deviation, by day and origin
    innovations: np.ndarray  # days × zones
    volatilities: np.ndarray  # days × zones: the mean size of the latest innovations
    level_shifts: np.ndarray  # days × zones: their sum so far; NaN until the zone begins

    def locate(self, days: np.ndarray) -> np.ndarray:
        """The row of each day, or of the last one before it."""
        return np.maximum(np.searchsorted(self.days, days, side="right") - 1, 0)

    def forecast(self, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Log pickups, as days × zones."""
        last_seen = self.locate(origins)
        width = last_seen.max() + 1
        cholesky = self.cholesky[self.locate(days), :width]
        cholesky *= np.arange(width, dtype=np.int16) <= last_seen.astype(np.int16)[:, None]
        return cholesky @ self.innovations[:width] + self.level_shifts[last_seen]

    def without(self, causes: tuple[str, ...]) -> Self:
        """As if the days asked about had no `holiday`, or normal `weather`. The past keeps its."""
        chosen = [name.startswith(causes) for name in self.kernels.basis_names]
        basis = self.kernels.scale_basis(self.hyperparameters)[:, chosen]
        whitened = solve_triangular(self.cholesky, basis, lower=True, check_finite=False)
        return replace(self, cholesky=self.cholesky - basis @ whitened.T)


def compute_posterior(
    timeline: Timeline,
    actual: np.ndarray,
    hyperparameters: Hyperparameters,
    origins: np.ndarray,
    asked: np.ndarray,
) -> Posterior:
    """`actual` is log pickups as days × zones, with the city last."""
    known = timeline.known_days
    first, last = np.searchsorted(known, [origins.min(), origins.max()], side="right")
    known = known[max(first - MEMORY_DAYS, 0) : last]
    days = np.union1d(known, asked)
    is_seen = np.isin(days, np.intersect1d(known, timeline.open_days))
    kernels = build_kernels(timeline, days)
    covariance = kernels.evaluate(hyperparameters)
    variances = covariance.diagonal().copy()
    covariance[~is_seen, ~is_seen] += 1e10  # so that such a day says nothing
    cholesky = np.linalg.cholesky(covariance)
    unexplained = (variances[:, None] - np.square(cholesky).cumsum(axis=1)).astype(np.float32)
    log_stds = np.log(np.maximum(unexplained, 1e-3)) / 2
    seen = np.full((len(days), actual.shape[1]), np.nan)
    seen[is_seen] = actual[days[is_seen]]
    return Posterior(
        days, kernels, hyperparameters, cholesky, log_stds, *_compute_innovations(cholesky, seen)
    )


def _compute_innovations(cholesky: np.ndarray, actual: np.ndarray) -> tuple[np.ndarray, ...]:
    """Solve `cholesky @ innovations = actual − level_shifts` day by day, keeping outliers out.

    A linear forecast would take a closed street or a lockdown for a trend, and repeat it a year
    later. So a wild innovation is clipped, and one that comes twice running is a level shift.
    """
    innovations, volatilities, level_shifts = np.zeros((3, *actual.shape))
    level_shift = np.full(actual.shape[1], np.nan)
    volatility = np.full(actual.shape[1], 0.2)
    excess = np.zeros(actual.shape[1])
    for start in range(0, len(actual), _BLOCK_DAYS):
        block = actual[start : start + _BLOCK_DAYS]
        errors = block - cholesky[start : start + _BLOCK_DAYS, :start] @ innovations[:start]
        rows = zip(errors, np.isnan(block), 3 * np.exp(-block / 2), strict=True)
        for day, (error, is_missing, counting_noise) in enumerate(rows, start):
            if not is_missing[-1]:
                error -= cholesky[day, start:day] @ innovations[start:day]
                level_shift = np.where(np.isnan(level_shift), error, level_shift)
                error -= level_shift
                limit = np.maximum(_OUTLIER * cholesky[day, day] * volatility, counting_noise)
                kept = np.minimum(np.maximum(error, -limit), limit)
                earlier, excess = excess, np.where(is_missing, 0, error - kept)
                level_shift += excess.clip(np.minimum(earlier, 0), np.maximum(earlier, 0))
                # A zone that is unknown, or has yet to begin, moves with the city.
                innovations[day] = np.where(is_missing, kept[-1], kept) / cholesky[day, day]
                volatility += (np.abs(innovations[day]) - volatility) / min(day + 4, 60)
            volatilities[day], level_shifts[day] = volatility, level_shift
    return innovations, volatilities, level_shifts
