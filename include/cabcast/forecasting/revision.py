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

    def apply(
        self, hours: np.ndarray, zones: np.ndarray, estimate: Estimate, means: np.ndarray
    ) -> tuple[Estimate, np.ndarray]:
        """`means` is hours × zones. `estimate` is of those zones, or of their total."""
        rows = np.flatnonzero(np.isin(hours, self.hours))
        own = np.ix_(np.searchsorted(self.hours, hours[rows]), zones)
        before, after = means[rows], _scale(means[rows], self.day_ahead[own], self.revised[own])
        means, centre, half_width = means.copy(), estimate.centre.copy(), estimate.half_width.copy()
        means[rows] = after
        if centre.shape != means.shape:
            before, after = before.sum(axis=1, keepdims=True), after.sum(axis=1, keepdims=True)
        centre[rows] = _scale(centre[rows], before, after)
        half_width[rows] = np.maximum(
            _scale(half_width[rows], before[..., None], after[..., None]),
            np.sqrt(centre[rows])[..., None] * NORMAL_HALF_WIDTHS,
        )
        return Estimate(centre, half_width), means


def _scale(values: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    ratio = (after + _LEAST_PICKUPS) / (before + _LEAST_PICKUPS)
    return np.maximum((values + _LEAST_PICKUPS) * ratio - _LEAST_PICKUPS, 0)
