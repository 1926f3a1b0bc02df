"""Totals over zones or days. Means add up where medians do not, and errors partly cancel."""

from dataclasses import dataclass

import numpy as np

from cabcast.model.bands import Bands
from cabcast.model.predicting import Outlook

NORMAL_REACH = np.array([1.2816, 1.96])  # of the 80% and 95% bands, in standard deviations


@dataclass(frozen=True)
class Estimate:
    """Pickups as times × zones. `reach` adds a last axis: half the width of each band."""

    centre: np.ndarray
    reach: np.ndarray

    @property
    def edges(self) -> np.ndarray:
        """In the order of EDGES. Counts are near symmetric on the scale of their square roots."""
        root = np.sqrt(self.centre)[..., None]
        step = self.reach / (2 * np.sqrt(root**2 + self.reach / 4 + 1e-12))
        sides = np.stack([np.maximum(root - step, 0), root + step], axis=-1)
        return sides.reshape(*self.centre.shape, -1) ** 2


def estimate_days(outlook: Outlook, centre: np.ndarray) -> Estimate:
    reach = (outlook.edges[..., 1::2] - outlook.edges[..., ::2]) / 2
    counting_noise = np.sqrt(centre)[..., None] * NORMAL_REACH
    return Estimate(centre, np.maximum(reach, counting_noise))


def add_up_zones(estimate: Estimate, bands: Bands, leads: np.ndarray) -> Estimate:
    together = bands.interpolate(bands.across_zones, leads)[:, None, None]
    reach = _pool(
        estimate.reach.sum(axis=1, keepdims=True),
        np.square(estimate.reach).sum(axis=1, keepdims=True),
        together,
    )
    return Estimate(estimate.centre.sum(axis=1, keepdims=True), reach)


def add_up_days(estimate: Estimate, firsts: np.ndarray, together: np.ndarray) -> Estimate:
    """Periods begin at the rows `firsts`. `together` is each day's correlation with the others."""
    lengths = np.diff(firsts, append=len(together))
    reach = _pool(
        np.add.reduceat(estimate.reach, firsts),
        np.add.reduceat(np.square(estimate.reach), firsts),
        (np.add.reduceat(together, firsts) / lengths)[:, None, None],
    )
    return Estimate(np.add.reduceat(estimate.centre, firsts), reach)


def _pool(sums: np.ndarray, sums_of_squares: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    return np.sqrt(correlation * sums**2 + (1 - correlation) * sums_of_squares)
