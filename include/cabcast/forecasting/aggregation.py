"""Totals over zones or days. Means add up where medians do not, and errors partly cancel."""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.distribution import PredictiveDistribution
from cabcast.forecasting.intervals import Intervals

NORMAL_HALF_WIDTHS = np.array(
    [1.2816, 1.96]
)  # of the 80% and 95% intervals, in standard deviations
_TO_REACH_ZERO = 4  # half-widths, in means


@dataclass(frozen=True)
class Estimate:
    """Pickups as times × zones. `half_width` has a last axis for the two bands."""

    centre: np.ndarray
    half_width: np.ndarray

    @property
    def edges(self) -> np.ndarray:
        """In the order of EDGES. Counts are near symmetric on the scale of their square roots."""
        root = np.sqrt(self.centre)[..., None]
        step = self.half_width / (2 * np.sqrt(root**2 + self.half_width / 4 + 1e-12))
        sides = np.stack([np.maximum(root - step, 0), root + step], axis=-1)
        return sides.reshape(*self.centre.shape, -1) ** 2


def estimate_days(distribution: PredictiveDistribution, centre: np.ndarray) -> Estimate:
    half_width = (distribution.edges[..., 1::2] - distribution.edges[..., ::2]) / 2
    # Where a zone is most likely closed, the band of any sum that it makes must still reach 0.
    is_likely_closed = (distribution.edges[..., 1] == 0) & (centre >= 1)
    half_width[is_likely_closed] += _TO_REACH_ZERO * centre[is_likely_closed, None]
    counting_noise = np.sqrt(centre)[..., None] * NORMAL_HALF_WIDTHS
    return Estimate(centre, np.maximum(half_width, counting_noise))


def add_up_zones(estimate: Estimate, intervals: Intervals, leads: np.ndarray) -> Estimate:
    together = intervals.interpolate(intervals.across_zones, leads)[:, None, None]
    half_width = _pool(
        estimate.half_width.sum(axis=1, keepdims=True),
        np.square(estimate.half_width).sum(axis=1, keepdims=True),
        together,
    )
    return Estimate(estimate.centre.sum(axis=1, keepdims=True), half_width)


def add_up_days(estimate: Estimate, firsts: np.ndarray, together: np.ndarray) -> Estimate:
    """Periods begin at the rows `firsts`. `together` is each day's correlation with the others."""
    lengths = np.diff(firsts, append=len(together))
    half_width = _pool(
        np.add.reduceat(estimate.half_width, firsts),
        np.add.reduceat(np.square(estimate.half_width), firsts),
        (np.add.reduceat(together, firsts) / lengths)[:, None, None],
    )
    return Estimate(np.add.reduceat(estimate.centre, firsts), half_width)


def _pool(sums: np.ndarray, sums_of_squares: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    return np.sqrt(correlation * sums**2 + (1 - correlation) * sums_of_squares)
