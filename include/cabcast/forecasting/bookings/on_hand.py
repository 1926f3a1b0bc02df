"""The bookings that a forecast has on hand, and how they join the forecast of the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

MEAN_DECIMALS = 3  # enough that the means of very quiet zones still add up
_NORMAL_EDGES = np.array([-1.2816, 1.2816, -1.96, 1.96])  # in the order of EDGES


@dataclass(frozen=True)
class OnHand:
    """Arrays of one shape, which add up over times and zones."""

    booked: np.ndarray
    mean: np.ndarray  # of the pickups that they will bring
    variance: np.ndarray

    @classmethod
    def of(cls, booked: np.ndarray, chance: np.ndarray) -> Self:
        """Each booking is kept with this chance."""
        mean = booked * chance.astype(float).round(MEAN_DECIMALS)
        return cls(booked, mean, mean * (1 - chance))

    def apply(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """`change` may pick, reshape or add up."""
        return type(self)(change(self.booked), change(self.mean), change(self.variance))

    def shift_edges(self, centre: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """From the centre and the bands of the rest, to the bands of the whole."""
        own = _NORMAL_EDGES * np.sqrt(self.variance)[..., None]
        distances = np.sign(_NORMAL_EDGES) * np.hypot(edges - centre[..., None], own)
        return np.maximum((centre + self.mean)[..., None] + distances, 0)


def add_up_columns(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=1, keepdims=True)
