"""Lloyd's algorithm on weighted points, which can run many rounds in one MapReduce job.

A point deep inside its cluster cannot change cluster until the centres have moved a known distance.
So a map replaces such points by their weighted mean, and keeps only the points near a border. The
reduce runs rounds on these until they converge, or until a centre has moved too far. The result is
exactly that of running the rounds on all points.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

MAX_ROUNDS = 1000
# From each cluster of a block, a map keeps this share of the points, and at least this many.
_BORDER_SHARE, _BORDER_POINTS = 0.25, 500
_TABLE_CELLS = 1 << 16  # distances computed at a time, so that they fit the CPU's cache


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
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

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
        k, means = len(centres), self.average(labels, centres)
        errors = self.errors + self.counts * np.square(self.centres - means[labels]).sum(axis=1)
        counts = np.bincount(labels, self.counts, k)
        return type(self)(means, counts, np.bincount(labels, errors, k))


def count_distinct(rows: np.ndarray) -> tuple[Groups, np.ndarray]:
    """The distinct rows, sorted, and each row's index among them. `np.unique` is slower."""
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
    """Squared distances less each point's squared norm, which cannot change the nearest centre."""
    table = points @ (-2 * centres.T)
    table += np.square(centres).sum(axis=1)
    return table


def condense(points: Groups, centres: np.ndarray) -> tuple[Groups, np.ndarray]:
    """The border points and one group for each cluster's inner points, and the slack.

    Every inner point of cluster a is at least slack[a, b] nearer to centre a than to centre b.
    """
    labels = find_nearest(points.centres, centres)
    is_inner = np.zeros(len(points), bool)
    slack = np.full((len(centres), len(centres)), np.inf)
    for label in np.flatnonzero(np.bincount(labels) > _BORDER_POINTS):
        members = np.flatnonzero(labels == label)
        margins = np.sqrt(square_distances(centres, points.centres[members]))
        margins -= margins[label].copy()
        margins[label] = np.inf
        kept = max(_BORDER_POINTS, int(_BORDER_SHARE * len(members)))
        narrowest = margins.min(axis=0)
        is_inner[members] = narrowest >= np.partition(narrowest, kept)[kept]
        slack[label] = margins.compress(is_inner[members], axis=1).min(axis=1)
    inner = points[is_inner].pool(labels[is_inner], centres).drop_empty()
    return Groups.join([inner, points[~is_inner]]), slack


def run_rounds(points: Groups, start: np.ndarray, slack: np.ndarray | float) -> tuple[Groups, bool]:
    """The clusters, and whether they are final: False if the centres used up the slack first."""
    centres = start
    for _ in range(MAX_ROUNDS):
        labels = find_nearest(points.centres, centres)
        before, centres = centres, points.average(labels, centres)
        if np.array_equal(centres, before):
            break
        moved = np.linalg.norm(centres - start, axis=1)
        if (moved + moved[:, None] >= slack).any():
            return points.pool(labels, centres), False
    return points.pool(labels, centres), True


def converge(points: Groups, start: np.ndarray) -> Groups:
    """Plain Lloyd's algorithm, on points in memory. Empty clusters are left out."""
    return run_rounds(points, start, np.inf)[0].drop_empty()
