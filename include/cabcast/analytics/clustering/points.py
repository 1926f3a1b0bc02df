"""Weighted points, and the arithmetic that seeding and Lloyd's rounds share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

# Distances are worked out a cache-sized table at a time.
_TABLE_CELLS = 1 << 16


@dataclass(frozen=True)
class Groups:
    """Sets of rows, each known by its mean, its size and its squared error about that mean.

    A distinct point is a group with no error. A cluster is a group too.
    """

    centres: np.ndarray  # groups × columns
    counts: np.ndarray
    errors: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(self.centres[chosen], self.counts[chosen], self.errors[chosen])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.centres for part in parts]),
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.errors for part in parts]),
        )

    def drop_empty(self) -> Self:
        return self[self.counts > 0]

    def average(self, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """The mean of each label's rows. A label with none keeps its place in `centres`."""
        k = len(centres)
        counts = np.bincount(labels, self.counts, k)[:, None]
        sums = np.stack([np.bincount(labels, self.counts * x, k) for x in self.centres.T], axis=1)
        return np.divide(sums, counts, out=centres.astype(float), where=counts > 0)

    def pool(self, labels: np.ndarray, centres: np.ndarray) -> Self:
        """One group for each of `centres`, made of the groups that carry its label."""
        k = len(centres)
        means = self.average(labels, centres)
        errors = self.errors + self.counts * np.square(self.centres - means[labels]).sum(axis=1)
        return type(self)(
            means, np.bincount(labels, self.counts, k), np.bincount(labels, errors, k)
        )


def count_distinct(rows: np.ndarray) -> tuple[Groups, np.ndarray]:
    """The distinct rows, sorted so that their order in the input is lost, and each row's place."""
    order = np.lexsort(rows.T[::-1])
    ordered = rows[order]
    is_new = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
    places = np.empty(len(rows), np.intp)
    places[order] = np.cumsum(is_new) - 1
    counts = np.bincount(places).astype(float)
    return Groups(ordered[is_new].astype(float), counts, np.zeros_like(counts)), places


def square_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """A table of points × centres."""
    table = _rank_centres(points, centres)
    table += np.square(points).sum(axis=1)[:, None]
    return np.maximum(table, 0, out=table)


def find_nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    labels = np.empty(len(points), np.intp)
    step = max(64, _TABLE_CELLS // len(centres))
    for start in range(0, len(points), step):
        rows = slice(start, start + step)
        labels[rows] = _rank_centres(points[rows], centres).argmin(axis=1)
    return labels


def _rank_centres(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared distances less each point's own square, which cannot change the nearest centre."""
    table = points @ (-2 * centres.T)
    table += np.square(centres).sum(axis=1)
    return table
