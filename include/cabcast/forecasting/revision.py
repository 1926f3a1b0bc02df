"""What an unfinished day changes in the day-ahead forecast of the hours that follow."""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.aggregation import NORMAL_HALF_WIDTHS, Estimate

_LEAST_PICKUPS = 0.05  # added before a ratio, so that an hour that was to be empty can fill


@dataclass(frozen=True)
class HourlyRevision:
    """Mean pickups as hours × zones. Towards the last hour the two come together."""

    hours: np.ndarray
    day_ahead: np.ndarray
    revised: np.ndarray

    def apply(self, hours: np.ndarray, zones: np.ndarray, means: np.ndarray) -> np.ndarray:
        """`means` is hours × zones."""
        rows = np.flatnonzero(np.isin(hours, self.hours))
        own = np.ix_(np.searchsorted(self.hours, hours[rows]), zones)
        revised = means.copy()
        revised[rows] = _scale(means[rows], self.day_ahead[own], self.revised[own])
        return revised


def revise_estimate(estimate: Estimate, before: np.ndarray, after: np.ndarray) -> Estimate:
    """It moves as its means did."""
    cells = before != after
    before, after = before[cells], after[cells]
    centre, half_width = estimate.centre.copy(), estimate.half_width.copy()
    centre[cells] = _scale(centre[cells], before, after)
    half_width[cells] = np.maximum(
        _scale(half_width[cells], before[:, None], after[:, None]),
        np.sqrt(centre[cells])[:, None] * NORMAL_HALF_WIDTHS,
    )
    return Estimate(centre, half_width)


def _scale(values: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    ratio = (after + _LEAST_PICKUPS) / (before + _LEAST_PICKUPS)
    return np.maximum((values + _LEAST_PICKUPS) * ratio - _LEAST_PICKUPS, 0)
