"""Yang's maximum-weight seeding, with no randomness, and the choice of k from its groups."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from cabcast.analytics.clustering.lloyd import (
    Groups,
    converge,
    find_nearest,
    square_distances,
)

# "close" is a low quantile of the pair distances; "mean" is their mean, as published.
Radius = Literal["close", "mean"]

SAMPLE_POINTS = 1000  # the most whose pair distances are ever held
_CLOSE_QUANTILE = 0.005
_SPARSE_SAMPLE = 10  # with more points than this for each sampled one, outliers get seeds too
_OUTLIER_SEEDS = 50
_MOST_GROUPS = 4000  # to merge, which takes quadratic time
_EXTRA_KS = 3  # tried above the largest k, since each k starts from the one before
# In standard deviations. The halves of a normal lie 2.7 apart, and those of a uniform 3.5.
_CLEAR_GAP = 4
_FEWEST_ROWS = 10  # of a cluster that counts as well separated


@dataclass(frozen=True)
class Search:
    """Which k to try. `max_spread` rules out any k whose rows lie further from their centres."""

    fewest: int
    most: int
    radius: Radius = "close"
    max_spread: float | None = None  # as a root mean square


def bound_k(rows: int, ceiling: int) -> int:
    """The largest k that is worth trying on so many rows."""
    return min(ceiling, max(10, math.isqrt(rows)), max(2, rows // 2))


def seed_groups(points: Groups, radius: Radius, at_least: int) -> Groups:
    """Seed on an even sample of the points, and give every point to its nearest seed.

    If that would make fewer than `at_least` groups, the whole sample serves as seeds.
    """
    sample = thin_points(points)
    distances = np.sqrt(square_distances(sample.centres, sample.centres))
    length = measure_radius(distances, sample.counts, radius)
    heaviest = pick_heaviest(distances, sample.counts, length)
    seeds = sample.centres[heaviest] if len(heaviest) >= at_least else sample.centres
    labels = find_nearest(points.centres, seeds)
    if radius == "close" and len(points) > _SPARSE_SAMPLE * len(sample):
        # The sample misses outliers, which would drag the centres about for many jobs. So add
        # seeds at even quantiles of the squared error.
        errors = np.square(points.centres - seeds[labels]).sum(axis=1)
        running = np.cumsum(errors * points.counts)
        marks = (np.arange(_OUTLIER_SEEDS) + 0.5) / _OUTLIER_SEEDS * running[-1]
        added = points.centres[np.searchsorted(running, marks)]
        others = find_nearest(points.centres, added)
        is_nearer = np.square(points.centres - added[others]).sum(axis=1) < errors
        labels, seeds = np.where(is_nearer, len(seeds) + others, labels), np.vstack([seeds, added])
    return points.pool(labels, seeds).drop_empty()


def thin_points(points: Groups) -> Groups:
    kept = min(len(points), SAMPLE_POINTS)
    return points[np.arange(kept) * len(points) // kept]


def measure_radius(distances: np.ndarray, counts: np.ndarray, radius: Radius) -> float:
    if len(counts) == 1:
        return 0.0
    if radius == "mean":
        return float(counts @ distances @ counts / (counts.sum() * (counts.sum() - 1)))
    return float(np.quantile(distances[np.tri(len(counts), k=-1, dtype=bool)], _CLOSE_QUANTILE))


def pick_heaviest(distances: np.ndarray, counts: np.ndarray, radius: float) -> np.ndarray:
    """Take the densest point, delete its ball, and repeat by weight until no point is left.

    Weight is density × separation / compactness: the rows in a point's ball, the distance to the
    nearest denser point, and the mean distance between the ball's points.
    """
    balls = (distances <= radius) | np.eye(len(counts), dtype=bool)
    density = balls @ counts
    rank = np.argsort(np.argsort(-density, kind="stable"))
    separation = distances.min(axis=1, where=rank < rank[:, None], initial=np.inf)

    members = balls.astype(np.float32)
    sizes = balls.sum(axis=1)
    lengths = (members @ distances.astype(np.float32) * members).sum(axis=1)
    compactness = lengths / np.maximum(sizes * (sizes - 1), 1)
    # A point alone in its ball has no pairs, and counts as loose.
    compactness[(sizes == 1) | (compactness == 0)] = radius or 1

    # Equal weights are common, and must not be ordered by their rounding errors.
    weights = np.log1p(density * separation / compactness).round(4)

    seeds = []
    is_left = np.ones(len(counts), bool)
    for point in np.argsort(-weights, kind="stable"):
        if is_left[point]:
            seeds.append(point)
            is_left &= ~balls[point]
    return np.array(seeds)


def choose_centres(groups: Groups, search: Search) -> np.ndarray:
    """The centres of the best clustering of `groups`, from which Lloyd's rounds start."""
    if search.radius == "mean" and search.fewest < search.most:
        return seed_groups(groups, "mean", at_least=1).centres
    if len(groups) > _MOST_GROUPS:
        fewer = seed_groups(groups, search.radius, at_least=SAMPLE_POINTS)
        return converge(groups, choose_centres(fewer, search)).centres
    trials = _try_each_k(groups, min(search.fewest, len(groups)), search.most)
    if search.max_spread is not None:
        most_error = search.max_spread**2 * groups.counts.sum()
        trials = [trial for trial in trials if trial.errors.sum() <= most_error] or trials[:1]
    is_line = np.linalg.matrix_rank(groups.centres - groups.centres[0], rtol=1e-3) == 1
    best = max(reversed(trials), key=lambda trial: _score_clusters(groups, trial, is_line))
    # The score overlooks a gap that is clear, but small beside the gaps between other clusters.
    finer = (trial for trial in trials if len(trial) > len(best) and _are_separated(groups, trial))
    return next(finer, best).centres


def _try_each_k(groups: Groups, fewest: int, most: int) -> list[Groups]:
    """Converged clusters for each k, from `most` down to `fewest`.

    Each k keeps the better of two starts: the merged groups, and the last k's clusters merged.
    """
    trials: list[Groups] = []
    for centres in merge_groups(groups):
        if fewest <= len(centres) <= most + _EXTRA_KS:
            starts = [centres]
            if trials and len(trials[-1]) == len(centres) + 1:
                starts.extend(islice(merge_groups(trials[-1]), 1, 2))
            results = (converge(groups, start) for start in starts)
            trials.append(min(results, key=lambda each: (-len(each), each.errors.sum())))
    return [trial for trial in trials if len(trial) <= most]


def merge_groups(groups: Groups) -> Iterator[np.ndarray]:
    """The centres as they are, then after each merge of the pair that adds least error.

    This is Ward's method. SciPy's takes no weights.
    """
    centres, counts = groups.centres.copy(), groups.counts.copy()
    squares = np.square(centres).sum(axis=1)  # infinite once a group is merged away
    partners, costs = np.zeros(len(groups), np.intp), np.zeros(len(groups))
    stale = np.arange(len(groups))  # the groups whose cheapest partner must be found
    for _ in range(len(groups) - 1):
        yield centres[np.isfinite(squares)]
        for group in stale.tolist():
            gaps = squares - 2 * (centres @ centres[group]) + squares[group]
            added = gaps * counts / (counts + counts[group])
            added[group] = np.inf
            partners[group] = added.argmin()
            costs[group] = added[partners[group]] * counts[group]
        kept = costs.argmin()
        gone = partners[kept]
        counts[kept] += counts[gone]
        centres[kept] += (centres[gone] - centres[kept]) * counts[gone] / counts[kept]
        squares[kept] = centres[kept] @ centres[kept]
        squares[gone] = costs[gone] = np.inf
        # A merge never brings a pair closer to a third group than the nearer of the two was.
        stale = np.flatnonzero(((partners == kept) | (partners == gone)) & np.isfinite(squares))
    yield centres[np.isfinite(squares)]


def _score_clusters(groups: Groups, clusters: Groups, is_line: bool) -> float:
    """The squared silhouette times Calinski and Harabasz's ratio of variances.

    Alone, the first joins neighbouring clusters when others are far off, and the second splits
    large ones.
    """
    k, rows = len(clusters), clusters.counts.sum()
    if k in (1, rows):
        return 0.0
    middle = np.average(clusters.centres, axis=0, weights=clusters.counts)
    between = clusters.counts @ np.square(clusters.centres - middle).sum(axis=1)
    within = max(clusters.errors.sum(), between * 1e-12)
    # On a line, the error of uniform data falls with the square of k, so that is the divisor.
    ratio = between / (k**2 - 1 if is_line else k - 1) / (within / (rows - k))
    return float(max(_measure_silhouette(groups, clusters), 0) ** 2 * ratio)


def _measure_silhouette(groups: Groups, clusters: Groups) -> float:
    """The mean silhouette, on root-mean-square distances, which need no table of pairs."""
    table = square_distances(groups.centres, clusters.centres)
    own = np.arange(len(groups)), table.argmin(axis=1)
    table += (groups.errors / groups.counts)[:, None] + clusters.errors / clusters.counts
    inside = np.sqrt(table[own])
    table[own] = np.inf
    outside = np.sqrt(table.min(axis=1))
    widths = (outside - inside) / np.maximum(inside, outside)
    return float(np.average(widths * (clusters.counts[own[1]] > 1), weights=groups.counts))


def _are_separated(groups: Groups, clusters: Groups) -> bool:
    """Whether every two clusters have a clear gap on the line between their centres."""
    k, columns = clusters.centres.shape
    # In many columns, a few rows can always be told from the rest by chance.
    if clusters.counts.min() < max(_FEWEST_ROWS, 2 * columns):
        return False
    labels = find_nearest(groups.centres, clusters.centres)
    lengths = square_distances(clusters.centres, clusters.centres)
    np.fill_diagonal(lengths, np.inf)
    along = (groups.centres - clusters.centres[labels]) @ clusters.centres.T
    along -= along[np.arange(len(groups)), labels][:, None]
    errors = np.zeros((k, k))
    np.add.at(errors, labels, groups.counts[:, None] * np.square(along))
    errors = errors / lengths + np.bincount(labels, groups.errors, k)[:, None] / columns
    variances = errors / (clusters.counts[:, None] - 1)
    return bool((lengths > _CLEAR_GAP**2 * (variances + variances.T) / 2).all())
