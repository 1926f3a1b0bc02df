"""The best linear forecast under `covariance.py`: the level that the network starts from.

With the covariance of the days factored as L Lᵀ, demand is L times a series of independent
surprises, and the forecast of day d from origin t is row d of L, cut off at t, times the surprises.
So one factoring serves every zone, origin and lead, and no forecast sees past its origin.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cabcast.model.features.covariance import Patterns, Weights, draw_patterns
from cabcast.model.features.timeline import Timeline

MEMORY_DAYS = 1100  # known days before the earliest origin; the factoring is cubic in them
_BLOCK_DAYS = 32
_OUTLIER = 9.0  # times the mean size of a zone's surprises


@dataclass(frozen=True)
class Baseline:
    """Each array has a row for each of `days`: the known ones, and those that are asked about."""

    days: np.ndarray
    patterns: Patterns
    weights: Weights
    gains: np.ndarray  # days × days: L
    doubts: np.ndarray  # days × days: the log of the error's deviation, by day and origin
    surprises: np.ndarray  # days × zones
    sizes: np.ndarray  # days × zones: the mean size of the latest surprises
    shifts: np.ndarray  # days × zones: the sum of the breaks in the level; NaN until it begins

    def locate(self, days: np.ndarray) -> np.ndarray:
        """The row of each day, or of the last one before it."""
        return np.maximum(np.searchsorted(self.days, days, side="right") - 1, 0)

    def forecast(self, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Log pickups, as days × zones."""
        last_seen = self.locate(origins)
        width = last_seen.max() + 1
        gains = self.gains[self.locate(days), :width]
        gains *= np.arange(width, dtype=np.int16) <= last_seen.astype(np.int16)[:, None]
        return gains @ self.surprises[:width] + self.shifts[last_seen]

    def without(self, causes: tuple[str, ...]) -> Self:
        """As if the days asked about had no `holiday`, or normal `weather`. The past keeps its."""
        chosen = [name.startswith(causes) for name in self.patterns.term_names]
        terms = self.patterns.weigh_terms(self.weights)[:, chosen]
        return replace(self, gains=self.gains - terms @ (invert_lower(self.gains) @ terms).T)


def build_baseline(
    timeline: Timeline, actual: np.ndarray, weights: Weights, origins: np.ndarray, asked: np.ndarray
) -> Baseline:
    """`actual` is log pickups as days × zones, with the city last."""
    known = timeline.known_days
    first, last = np.searchsorted(known, [origins.min(), origins.max()], side="right")
    known = known[max(first - MEMORY_DAYS, 0) : last]
    days = np.union1d(known, asked)
    is_seen = np.isin(days, np.intersect1d(known, timeline.open_days))
    patterns = draw_patterns(timeline, days)
    covariance = patterns.add_up(weights)
    variances = covariance.diagonal().copy()
    covariance[~is_seen, ~is_seen] += 1e10  # so that such a day says nothing
    gains = np.linalg.cholesky(covariance)
    unexplained = (variances[:, None] - np.square(gains).cumsum(axis=1)).astype(np.float32)
    doubts = np.log(np.maximum(unexplained, 1e-3)) / 2
    seen = np.full((len(days), actual.shape[1]), np.nan)
    seen[is_seen] = actual[days[is_seen]]
    return Baseline(days, patterns, weights, gains, doubts, *_find_surprises(gains, seen))


def _find_surprises(gains: np.ndarray, actual: np.ndarray) -> tuple[np.ndarray, ...]:
    """Solve `gains @ surprises = actual − shifts` day by day, keeping outliers out.

    A linear forecast would take a closed street or a lockdown for a trend, and repeat it a year
    later. So a wild surprise is cut down, and one that comes twice running is a break in the level.
    """
    surprises, sizes, shifts = np.zeros((3, *actual.shape))
    shift = np.full(actual.shape[1], np.nan)
    size = np.full(actual.shape[1], 0.2)
    excess = np.zeros(actual.shape[1])
    for start in range(0, len(actual), _BLOCK_DAYS):
        block = actual[start : start + _BLOCK_DAYS]
        errors = block - gains[start : start + _BLOCK_DAYS, :start] @ surprises[:start]
        rows = zip(errors, np.isnan(block), 3 * np.exp(-block / 2), strict=True)
        for day, (error, is_missing, counting_noise) in enumerate(rows, start):
            if not is_missing[-1]:
                error -= gains[day, start:day] @ surprises[start:day]
                shift = np.where(np.isnan(shift), error, shift)
                error -= shift
                limit = np.maximum(_OUTLIER * gains[day, day] * size, counting_noise)
                kept = np.minimum(np.maximum(error, -limit), limit)
                earlier, excess = excess, np.where(is_missing, 0, error - kept)
                shift += excess.clip(np.minimum(earlier, 0), np.maximum(earlier, 0))
                # A zone that is unknown, or has yet to begin, moves with the city.
                surprises[day] = np.where(is_missing, kept[-1], kept) / gains[day, day]
                size += (np.abs(surprises[day]) - size) / min(day + 4, 60)
            sizes[day], shifts[day] = size, shift
    return surprises, sizes, shifts


def invert_lower(matrix: np.ndarray) -> np.ndarray:
    """By halves, as numpy has no triangular solver and scipy is slow to import."""
    half = len(matrix) // 2
    if half < 24:
        return np.linalg.inv(matrix)
    inverse = np.zeros_like(matrix)
    top = inverse[:half, :half] = invert_lower(matrix[:half, :half])
    bottom = inverse[half:, half:] = invert_lower(matrix[half:, half:])
    inverse[half:, :half] = -bottom @ (matrix[half:, :half] @ top)
    return inverse
