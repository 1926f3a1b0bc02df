"""Clusters of any table's rows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cabcast.analytics.clustering.job import check_k, find_clusters
from cabcast.analytics.clustering.lloyd import Groups, count_distinct, find_nearest
from cabcast.analytics.clustering.seeding import (
    Radius,
    Search,
    bound_k,
    choose_centres,
    gather_groups,
    thin_points,
)
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.engine import Engine
from cabcast.tables import Table
from cabcast.tables.table import counts_rows, holds_ids

log = logging.getLogger(__name__)

MAX_COLUMNS = 1_100
NO_CLUSTER = -1
_MOST_SEARCHED = 120
_LARGEST_VALUE = 1e18
_NAMES_OF_LABELS = ("zone", "label", "class", "cluster")


def cluster_rows(
    table: Table, columns: Sequence[str] | None, k: int | None, radius: Radius, engine: Engine
) -> np.ndarray:
    """Each row's cluster. Rows with blanks have no say in the clusters, and join the nearest."""
    measures = _read_measures(table, columns)
    values = np.column_stack(list(measures.values()))
    is_whole = ~np.isnan(values).any(axis=1)
    if not is_whole.any():
        raise CabcastError(
            f"{table.name} has no row with a number in each of {', '.join(measures)}. Name fewer "
            f"columns with {option('columns')}."
        )
    varies = np.ptp(values[is_whole], axis=0) > 0
    _report_unused(np.array(list(measures))[~varies].tolist(), "constant")
    names, values = np.array(list(measures))[varies], values[:, varies]
    rows = values[is_whole]
    if not varies.any():
        check_k(1 if k is None else k, np.zeros((1, 1)), f"rows in {table.name}")
        log.info("The rows are all alike, so they make one cluster")
        return np.where(is_whole, 0, NO_CLUSTER)

    if k is None:
        search = Search(2, bound_k(len(rows), _MOST_SEARCHED), radius)
    else:
        check_k(k, rows, f"complete rows in {table.name}")
        search = Search(k, k, radius)
    scaling = fit_scaling(rows, search)
    log.info(
        "Used these columns, each scaled by its spread within clusters and then decorrelated: %s",
        ", ".join(f"{n} / {spread:.4g}" for n, spread in zip(names, scaling.spreads, strict=True)),
    )
    found = find_clusters(scaling.apply(rows), search, engine)
    sizes = ", ".join(f"{count:.0f}" for count in found.clusters.counts)
    log.info("k = %d. Rows in each cluster: %s", len(found.clusters), sizes)

    labels = np.full(len(values), NO_CLUSTER)
    labels[is_whole] = found.labels
    if not is_whole.all():
        log.warning(
            "Rows with blanks: %d. Each joins the cluster nearest in the columns that it has",
            (~is_whole).sum(),
        )
        centres = found.clusters.centres @ np.linalg.inv(scaling.mixing)
        labels[~is_whole] = _place_partial_rows(scaling.standardise(values[~is_whole]), centres)
    return labels


def _read_measures(table: Table, columns: Sequence[str] | None) -> dict[str, np.ndarray]:
    names = [table.require(column) for column in columns] if columns else _choose_columns(table)
    if len(names) > MAX_COLUMNS:
        raise CabcastError(
            f"{table.name} has {len(names):,} columns to cluster by, and the limit is "
            f"{MAX_COLUMNS:,}. Name fewer with {option('columns')}."
        )
    measures = {name: table.numbers(name) for name in names}
    for name, numbers in measures.items():
        if len(rows := np.flatnonzero(np.abs(numbers) > _LARGEST_VALUE)):
            raise CabcastError(
                f"{table.name}, column {name!r}, row {rows[0] + 1:,}: {numbers[rows[0]]:g} is too "
                "large to measure distances with. Correct it, or leave the cell empty."
            )
    return measures


def _choose_columns(table: Table) -> list[str]:
    faults = {name: _find_fault(table, name) for name in table.columns}
    chosen = [name for name, fault in faults.items() if not fault]
    if not chosen:
        listed = ", ".join(f"{name} ({fault})" for name, fault in faults.items())
        raise CabcastError(
            f"{table.name} has no column to cluster by: {listed}. Name some with "
            f"{option('columns')}."
        )
    for kind in dict.fromkeys(filter(None, faults.values())):
        _report_unused([name for name, fault in faults.items() if fault == kind], kind)
    return chosen


def _find_fault(table: Table, column: str) -> str:
    """Why the column measures nothing, if it does not."""
    if not table.is_numeric(column):
        return "not numbers"
    numbers = table.numbers(column, strict=False)
    if np.isnan(numbers).mean() > 0.5:
        return "mostly blank"
    is_label = column.lower() in _NAMES_OF_LABELS
    return "ids or labels" if is_label or counts_rows(numbers) or holds_ids(table, column) else ""


def _report_unused(columns: Sequence[str], reason: str) -> None:
    if columns:
        log.info("Left out (%s): %s", reason, ", ".join(columns))


def _place_partial_rows(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    is_known = ~np.isnan(rows)
    ranks = is_known @ np.square(centres).T - 2 * np.nan_to_num(rows) @ centres.T
    return np.where(is_known.any(axis=1), ranks.argmin(axis=1), NO_CLUSTER)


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
