"""Each covariate's effect on each zone's log pickups, by generalised least squares.

Both sides are whitened by the days' covariance, so nothing that the trend, the week, the season, a
holiday, the weather or a break explains is credited to a covariate. This is section 2.7 of
Rasmussen and Williams (2006), done apart from the kernels because a covariate may differ by zone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from cabcast.core.blocks import split_blocks
from cabcast.core.history import History
from cabcast.core.running import carry_forward
from cabcast.forecasting.effects.covariates import lay_out
from cabcast.forecasting.effects.occurrences import blank_events, locate_events
from cabcast.forecasting.effects.shrinkage import pool_zones
from cabcast.forecasting.features.timeline import build_timeline
from cabcast.forecasting.features.weather import learn_normals
from cabcast.forecasting.gaussian_process.factor import MEMORY_DAYS, factorise
from cabcast.forecasting.gaussian_process.kernels import INITIAL_HYPERPARAMETERS

_FEWEST_DAYS = 14
_BRIEF_DAYS = 7  # the days of such an event are left out; the kernels follow a longer one
_PRIOR_STD = 0.5  # of the effect of one standard deviation; it keeps twin covariates apart
_HUBER = 2.0  # standard deviations, past which a day counts for less
_LARGEST_EFFECT = 3.0
_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Slope:
    """By zone: the change in log pickups for one unit above `usual`."""

    usual: np.ndarray
    per_unit: np.ndarray
    std_error: np.ndarray  # infinite where the covariate has never varied
    extent: float  # from the covariate's lowest value to its highest

    def is_proven(self, sizes: np.ndarray) -> bool:
        """Whether chance could hardly explain it, in the zones of these sizes where it varied."""
        zones = np.isfinite(self.std_error)
        scores = np.abs(self.per_unit[zones]) / self.std_error[zones]
        return bool(scores @ sizes[zones] > _STANDARD_ERRORS * sizes[zones].sum())

    def find_scale(self, values: np.ndarray) -> np.ndarray:
        scale = (values - self.usual) * self.per_unit.astype(np.float32)
        return scale.clip(-_LARGEST_EFFECT, _LARGEST_EFFECT)


def learn_slopes(history: History) -> dict[str, Slope]:
    """By name, for the covariates that have varied on the history's days."""
    length = len(history.days)
    regressors = [lay_out(covariate, history, length, length) for covariate in history.covariates]
    regressors = [each for each in regressors if np.ptp(each.values[-MEMORY_DAYS:], axis=0).any()]
    if not regressors:
        return {}
    timeline = build_timeline(replace(history, covariates=()), learn_normals(history.weather))
    days = timeline.open_days[-MEMORY_DAYS:]
    if len(days) < _FEWEST_DAYS:
        return {}
    factor = factorise(timeline, INITIAL_HYPERPARAMETERS, days, days, memory=1)
    cholesky = factor.cholesky[np.ix_(factor.is_seen, factor.is_seen)]
    brief = [each for each in locate_events(history, length) if len(each.days) <= _BRIEF_DAYS]
    actual = blank_events(timeline.levels.actual[:, :-1], brief)

    width = len(history.zones)
    usuals = [np.median(each.values[days], axis=0) for each in regressors]
    spreads = [float(each.values[days].std(axis=0).max()) or 1.0 for each in regressors]
    estimates, precisions = np.zeros((2, width, len(regressors)))
    for block in split_blocks(width, len(days) * len(regressors)):
        columns = [
            np.broadcast_to((each.values[days] - usual) / spread, (len(days), width))[:, block]
            for each, usual, spread in zip(regressors, usuals, spreads, strict=True)
        ]
        estimates[block], precisions[block] = _regress(cholesky, actual[days, block], columns)

    slopes = {}
    for place, (each, usual, spread) in enumerate(zip(regressors, usuals, spreads, strict=True)):
        precision = precisions[:, place]
        if precision.any():
            per_unit = pool_zones(estimates[:, place] * precision, precision) / spread
            std_error = np.where(precision > 0, np.maximum(precision, 1e-12) ** -0.5, np.inf)
            extent = float(np.ptp(each.values[days], axis=0).max())
            slopes[each.name] = Slope(usual, per_unit, std_error / spread, extent)
    return slopes


def _regress(
    cholesky: np.ndarray, actual: np.ndarray, columns: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each zone's slopes and their precisions, as zones × covariates."""
    is_known = np.isfinite(actual)

    def whiten(values: np.ndarray) -> np.ndarray:
        # An unknown day is filled from the same days on both sides, which keeps their relation.
        filled = carry_forward(carry_forward(np.where(is_known, values, np.nan))[::-1])[::-1]
        filled = np.nan_to_num(filled - filled[0])
        return solve_triangular(cholesky, filled, lower=True, check_finite=False).T

    targets, inputs = whiten(actual), np.stack([whiten(column) for column in columns], axis=2)
    counts = np.maximum(is_known.sum(axis=0) - len(columns), 1)[:, None]
    errors, prior = targets, np.eye(len(columns)) / _PRIOR_STD**2
    weights = is_known.T.astype(float)
    for _ in range(3):
        std = 1.25 * np.abs(errors * is_known.T).sum(axis=1, keepdims=True) / counts + 0.01
        weighted = (inputs * (weights / std**2)[..., None]).transpose(0, 2, 1)
        covariance = np.linalg.inv(weighted @ inputs + prior)
        slopes = covariance @ (weighted @ targets[..., None])
        errors = targets - (inputs @ slopes)[..., 0]
        weights = is_known.T / np.maximum(np.abs(errors) / (_HUBER * std), 1)
    has_varied = np.abs(inputs).max(axis=1) > 1e-6
    return slopes[..., 0], has_varied / np.diagonal(covariance, axis1=1, axis2=2)
