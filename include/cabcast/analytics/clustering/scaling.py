"""Scales for columns in unknown units, under which clusters come out round, as k-means assumes."""

from dataclasses import dataclass, replace

import numpy as np

from cabcast.analytics.clustering.points import Groups, count_distinct, find_nearest
from cabcast.analytics.clustering.seeding import gather_groups, thin_points
from cabcast.analytics.clustering.selection import Search, choose_centres

# Without it, a column that barely varies within clusters would be stretched without bound.
_SHRINKAGE = 0.1
_REFITS = 10


@dataclass(frozen=True)
class Scaling:
    """Subtract `middle`, divide by `spreads`, then undo the correlations with `mixing`."""

    middle: np.ndarray
    spreads: np.ndarray
    mixing: np.ndarray

    def standardise(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.middle) / self.spreads

    def apply(self, rows: np.ndarray) -> np.ndarray:
        # Each distinct row is multiplied once and in sorted order, so that equal rows stay equal.
        points, places = count_distinct(rows)
        return (self.standardise(points.centres) @ self.mixing)[places]


def fit_scaling(rows: np.ndarray, search: Search) -> Scaling:
    """Cluster a sample scaled by its range, and learn the covariance within those clusters.

    No column may be constant.
    """
    low, middle, high = np.quantile(rows, [0.01, 0.5, 0.99], axis=0)
    ranges = np.where(high > low, high - low, np.ptp(rows, axis=0))
    sample = thin_points(count_distinct(rows)[0])
    sample = replace(sample, centres=(sample.centres - middle) / ranges)
    centres = choose_centres(gather_groups(sample, search.radius, search.fewest), search)
    labels = find_nearest(sample.centres, centres)
    for _ in range(_REFITS):
        centres = sample.average(labels, centres)
        covariance = _pool_covariance(sample, centres[labels])
        mixing = np.linalg.cholesky(np.linalg.inv(covariance))
        before, labels = labels, find_nearest(sample.centres @ mixing, centres @ mixing)
        if np.array_equal(labels, before):
            break
    spreads = np.sqrt(np.diag(covariance))
    return Scaling(middle, ranges * spreads, spreads[:, None] * mixing)


def _pool_covariance(sample: Groups, own_centres: np.ndarray) -> np.ndarray:
    offsets = sample.centres - own_centres
    covariance = (offsets.T * sample.counts) @ offsets / sample.counts.sum()
    identity = np.eye(len(covariance))
    variance = np.diag(covariance).mean()
    if variance < 1e-20:  # every cluster is a single point
        return identity
    return (1 - _SHRINKAGE) * covariance + _SHRINKAGE * variance * identity
