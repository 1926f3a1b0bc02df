"""How long a cab takes from zone to zone, and where each zone's trips end."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

STEP_SECONDS = 600

_MOST_STEPS = 144


def count_steps(minutes: np.ndarray) -> np.ndarray:
    """Rounded up, and at least one."""
    return np.ceil(60 * minutes / STEP_SECONDS - 1e-6).clip(1, _MOST_STEPS).astype(np.int64)


@dataclass(frozen=True)
class Roads:
    """Origins × destinations. `minutes` is infinite where no way is known."""

    zones: tuple[str, ...]
    minutes: np.ndarray
    shares: np.ndarray  # of the origin's trips
    centres: np.ndarray | None = None  # zones × (longitude, latitude); NaN with no shape

    @cached_property
    def steps(self) -> np.ndarray:
        return count_steps(self.minutes)

    def find(self, zones: Iterable[str]) -> np.ndarray:
        places = {zone: place for place, zone in enumerate(self.zones)}
        return np.array([places[zone] for zone in zones], np.int64)

    def deliver(self, pickups: np.ndarray) -> np.ndarray:
        """The drop-offs that these pickups bring within the same steps. Both are steps × zones."""
        dropoffs = np.zeros(pickups.shape)
        for lag in np.unique(self.steps[self.steps < len(pickups)]):
            dropoffs[lag:] += pickups[:-lag] @ (self.shares * (self.steps == lag))
        return dropoffs
