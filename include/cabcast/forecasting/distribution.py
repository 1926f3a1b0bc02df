"""The distribution of each zone-day's pickups, and the estimates of their sums.

Means add up over zones and days where medians do not, and errors partly cancel.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from cabcast.forecasting.bookings import OnHand, add_up_columns
from cabcast.forecasting.effects.event_hours import StatedHours
from cabcast.forecasting.effects.events import Effect
from cabcast.forecasting.intervals import Intervals
from cabcast.forecasting.quantiles import EDGES, NORMAL_EDGES, interpolate_quantile

_DEVIATIONS_IN_80_PERCENT = 2.563
_CROWD_EDGES = np.array([0.75, 1.3, 0.55, 1.7])  # of the pickups that an event adds

NORMAL_HALF_WIDTHS = NORMAL_EDGES[1::2]  # of the 80% and 95% bands, in standard deviations
_TO_REACH_ZERO = 4  # half-widths, in means


@dataclass(frozen=True)
class PredictiveDistribution:
    """Pickups as days × zones, not yet rounded. `edges` has a last axis in the order of EDGES."""

    median: np.ndarray
    mean: np.ndarray
    edges: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        deviation = (self.edges[..., 1] - self.edges[..., 0]) / _DEVIATIONS_IN_80_PERCENT
        return np.maximum(deviation**2, self.mean)

    def adjust(self, effect: Effect) -> Self:
        if not effect.scale.any() and not effect.added.any():
            return self
        crowds = effect.added[..., None] * np.where(effect.added[..., None] > 0, _CROWD_EDGES, 1)
        edges = Effect(effect.scale[..., None], crowds).apply(self.edges)
        median, mean = effect.apply(self.median), effect.apply(self.mean)
        return replace(self, median=median, mean=mean, edges=edges)

    def thin(self, share: np.ndarray) -> Self:
        """Binomial thinning: the pickups that are left if each is kept with this chance."""
        if np.all(share == 1):
            return self
        of_chance = self.mean / np.maximum(self.variance, 1e-9)
        scale = np.sqrt(share**2 + share * np.abs(1 - share) * of_chance)
        mean = share * self.mean
        median = mean + scale * (self.median - self.mean)
        edges = mean[..., None] + scale[..., None] * (self.edges - self.mean[..., None])
        return replace(self, median=median.clip(0), mean=mean, edges=edges.clip(0))

    def override(self, stated: StatedHours) -> Self:
        """Stated pickups have only counting noise. A day that has any is centred on its mean."""
        rest, pickups = self.thin(1 - stated.replaced.sum(axis=1).round(9)), stated.pickups.sum(1)
        mean, cells = rest.mean + pickups, stated.is_overridden
        edges = OnHand(pickups, pickups, pickups).shift_edges(rest.mean, rest.edges)
        edges = np.where(cells[..., None], edges, self.edges)
        return replace(self, median=np.where(cells, mean, self.median), mean=mean, edges=edges)

    def allow_for_closing(self, open_chance: np.ndarray) -> Self:
        """The mixture with a closed day's zero. Only a closure gives a band of 0 to 0."""
        median, edges = self.median.copy(), self.edges.copy()
        edges[..., -1] = np.maximum(edges[..., -1], 1)
        cells = open_chance < 1
        chance, if_open = open_chance[cells], (median[cells], edges[cells])

        def find(probability: float) -> np.ndarray:
            within = 1 - (1 - probability) / np.maximum(chance.astype(float), 1e-9)
            return (within > 0) * interpolate_quantile(*if_open, within.clip(1e-3))

        median[cells], edges[cells] = find(0.5), np.column_stack(list(map(find, EDGES.values())))
        return replace(self, median=median, mean=self.mean * open_chance, edges=edges)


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
    return _pool(estimate, add_up_columns, intervals.interpolate(intervals.across_zones, leads))


def add_up_days(estimate: Estimate, firsts: np.ndarray, together: np.ndarray) -> Estimate:
    """Periods begin at the rows `firsts`. `together` is each day's correlation with the others."""
    add_up = partial(np.add.reduceat, indices=firsts)
    return _pool(estimate, add_up, add_up(together) / np.diff(firsts, append=len(together)))


def _pool(
    estimate: Estimate, add_up: Callable[[np.ndarray], np.ndarray], correlation: np.ndarray
) -> Estimate:
    """Sums whose terms' errors have this correlation, which has a value for each row of sums."""
    together, widths = correlation[:, None, None], estimate.half_width
    variance = together * add_up(widths) ** 2 + (1 - together) * add_up(widths**2)
    return Estimate(add_up(estimate.centre), np.sqrt(variance))
