"""Lloyd's rounds, many to a job, with exactly the result of running them one by one.

A point deep inside its cluster cannot change sides until the centres have moved a known distance.
So a map sums such points once, and sends on only the points near a border. The reduce then runs
rounds on those until nothing changes, or until a centre has moved too far for the sums to hold.
"""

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


MAX_ROUNDS = 1000
# From each cluster of a block, a map sends on this share of the points, and at least this many.
_BORDER_SHARE = 0.25
_BORDER_POINTS = 500


@dataclass(frozen=True)
class Digest:
    """All that the next rounds need to know of some points."""

    border: Groups
    inner: Groups  # one for each centre, block after block
    slack: np.ndarray  # [a, b]: every inner point of a is at least this much nearer to a than to b

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Groups.join([part.border for part in parts]),
            Groups.join([part.inner for part in parts]),
            np.min([part.slack for part in parts], axis=0),
        )


def digest_points(points: Groups, centres: np.ndarray) -> Digest:
    labels = find_nearest(points.centres, centres)
    is_inner = np.zeros(len(points), bool)
    slack = np.full((len(centres), len(centres)), np.inf)
    for label in np.flatnonzero(np.bincount(labels) > _BORDER_POINTS):
        members = np.flatnonzero(labels == label)
        margins = np.sqrt(square_distances(centres, points.centres[members]))
        margins -= margins[label].copy()
        margins[label] = np.inf
        sent = max(_BORDER_POINTS, int(_BORDER_SHARE * len(members)))
        narrowest = margins.min(axis=0)
        inner = narrowest >= np.partition(narrowest, sent)[sent]
        is_inner[members] = inner
        slack[label] = margins.compress(inner, axis=1).min(axis=1)
    return Digest(points[~is_inner], points[is_inner].pool(labels[is_inner], centres), slack)


def run_rounds(digest: Digest, start: np.ndarray, limit: int) -> tuple[Groups, int, bool]:
    """The clusters after the rounds that the digest allows, their number, and if they settled."""
    points = Groups.join([digest.inner, digest.border])
    inner_labels = np.arange(len(digest.inner)) % len(start)
    centres, rounds = start, 0
    while True:
        labels = np.concatenate([inner_labels, find_nearest(digest.border.centres, centres)])
        before, centres = centres, points.average(labels, centres)
        rounds += 1
        settled = np.array_equal(centres, before)
        drift = np.linalg.norm(centres - start, axis=1)
        if settled or rounds == limit or (drift + drift[:, None] >= digest.slack).any():
            return points.pool(labels, centres), rounds, settled


def settle_centres(points: Groups, start: np.ndarray) -> Groups:
    """Lloyd's algorithm on points that are all at hand. Empty clusters are left out."""
    digest = Digest(border=points, inner=points[:0], slack=np.full((len(start),) * 2, np.inf))
    return run_rounds(digest, start, MAX_ROUNDS)[0].drop_empty()
