"""From the mappers' small groups to k and the starting centres."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cabcast.analytics.clustering.lloyd import settle_centres
from cabcast.analytics.clustering.points import Groups, find_nearest, square_distances
from cabcast.analytics.clustering.seeding import SAMPLE_POINTS, Radius, gather_groups

# Merging takes time that grows with the square of the groups.
_MOST_GROUPS = 4000
_RUN_UP = 3
# In standard deviations. The halves of one bell lie 2.7 apart, and those of an even spread 3.5.
_CLEAR_GAP = 4
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Search:
    """Which k to try. `max_spread` rules out any k whose rows lie further from their centres."""

    fewest: int
    most: int
    radius: Radius = "close"
    max_spread: float | None = None  # as a root mean square


def bound_k(rows: int, ceiling: int) -> int:
    """The most clusters that so many rows can show."""
    return min(ceiling, max(10, math.isqrt(rows)), max(2, rows // 2))


def choose_centres(groups: Groups, search: Search) -> np.ndarray:
    """The centres of the best clustering of `groups`, from which Lloyd's rounds start."""
    if search.radius == "mean" and search.fewest < search.most:
        return gather_groups(groups, "mean", at_least=1).centres
    if len(groups) > _MOST_GROUPS:
        fewer = gather_groups(groups, search.radius, at_least=SAMPLE_POINTS)
        return settle_centres(groups, choose_centres(fewer, search)).centres
    fewest = min(search.fewest, len(groups))
    trials = [
        trial for trial in _try_each_k(groups, fewest, search.most) if len(trial) <= search.most
    ]
    if search.max_spread is not None:
        most_error = search.max_spread**2 * groups.counts.sum()
        trials = [trial for trial in trials if trial.errors.sum() <= most_error] or trials[:1]
    is_line = np.linalg.matrix_rank(groups.centres - groups.centres[0], rtol=1e-3) == 1
    best = max(reversed(trials), key=lambda trial: _score_clusters(groups, trial, is_line))
    # Any score of the whole overlooks a clear gap that is small beside the largest ones.
    finer = (trial for trial in trials if len(trial) > len(best) and _stand_apart(groups, trial))
    return next(finer, best).centres


def _try_each_k(groups: Groups, fewest: int, most: int) -> Iterator[Groups]:
    """Settled clusters for each k, from a few above `most` down to `fewest`.

    Each k keeps the better of two starts: the merged groups, and the last k's clusters merged.
    """
    last = None
    for centres in merge_groups(groups):
        if fewest <= len(centres) <= most + _RUN_UP:
            starts = [centres]
            if last is not None and len(last) == len(centres) + 1:
                starts.extend(islice(merge_groups(last), 1, 2))
            settled = (settle_centres(groups, start) for start in starts)
            last = min(settled, key=lambda clusters: (-len(clusters), clusters.errors.sum()))
            yield last


def merge_groups(groups: Groups) -> Iterator[np.ndarray]:
    """The centres as they are, then after each merge of the pair that adds least error (Ward)."""
    centres, counts = groups.centres.copy(), groups.counts.copy()
    squares = np.square(centres).sum(axis=1)  # infinite once a group is merged away
    partners = np.zeros(len(groups), np.intp)
    costs = np.zeros(len(groups))

    def find_partner(group: int) -> None:
        gaps = squares - 2 * (centres @ centres[group]) + squares[group]
        added = gaps * counts / (counts + counts[group])
        added[group] = np.inf
        partners[group] = added.argmin()
        costs[group] = added[partners[group]] * counts[group]

    stale = np.arange(len(groups))
    for _ in range(len(groups) - 1):
        yield centres[np.isfinite(squares)]
        for group in stale.tolist():
            find_partner(group)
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
    # What an even spread would score: along a line, the error falls with the square of k.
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


def _stand_apart(groups: Groups, clusters: Groups) -> bool:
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
