"""Lloyd's rounds, many to a job, with exactly the result of running them one by one.

A point deep inside its cluster cannot change sides until the centres have moved a known distance.
So a map sums such points once, and sends on only the points near a border. The reduce then runs
rounds on those until nothing changes, or until a centre has moved too far for the sums to hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cabcast.analytics.clustering.points import Groups, find_nearest, square_distances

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
