"""Clusters of any table's rows."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cabcast.analytics.clustering.job import check_k, find_clusters
from cabcast.analytics.clustering.lloyd import Groups, count_distinct, find_nearest
from cabcast.analytics.clustering.seeding import (
    Radius,
    Search,
    bound_k,
    choose_centres,
    seed_groups,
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
# Of the covariance. Without it, a column that barely varies within clusters would dominate.
_SHRINKAGE = 0.1
_REFITS = 10


def cluster_rows(
    table: Table, columns: Sequence[str] | None, k: int | None, radius: Radius, engine: Engine
) -> np.ndarray:
    """Each row's cluster. Rows with blanks are left out of the fit, and then join the nearest."""
    chosen = dict.fromkeys(map(table.require, columns)) if columns else _choose_columns(table)
    names = np.array(list(chosen))
    values = _read_values(table, names.tolist())
    is_complete = ~np.isnan(values).any(axis=1)
    if not is_complete.any():
        raise CabcastError(
            f"{table.name} has no row with a number in each of {', '.join(names)}. Name fewer "
            f"columns with {option('columns')}."
        )
    varies = np.ptp(values[is_complete], axis=0) > 0
    if not varies.all():
        log.info("Left out (constant): %s", ", ".join(names[~varies]))
    if k is not None:
        check_k(k, values[is_complete], f"complete rows in {table.name}")
    if not varies.any():
        log.info("The rows are all alike, so they make one cluster")
        return np.where(is_complete, 0, NO_CLUSTER)

    names, values = names[varies], values[:, varies]
    rows = values[is_complete]
    search = Search(k or 2, k or bound_k(len(rows), _MOST_SEARCHED), radius)
    points, places = count_distinct(rows)
    middle, spreads, whitening = _fit_whitening(rows, thin_points(points), search)
    log.info(
        "Used these columns, each scaled by its spread within clusters and then decorrelated: %s",
        ", ".join(f"{name} / {spread:.4g}" for name, spread in zip(names, spreads, strict=True)),
    )
    # Each distinct row is transformed once, so that rounding cannot make equal rows differ.
    whitened = (points.centres - middle) / spreads @ whitening
    labels = np.full(len(values), NO_CLUSTER)
    clusters, labels[is_complete] = find_clusters(whitened[places], search, engine)
    sizes = ", ".join(f"{count:.0f}" for count in clusters.counts)
    log.info("k = %d. Rows in each cluster: %s", len(clusters), sizes)
    if len(partial := (values[~is_complete] - middle) / spreads):
        log.warning(
            "Rows with blanks: %d. Each joins the cluster nearest in the columns that it has",
            len(partial),
        )
        centres, is_known = clusters.centres @ np.linalg.inv(whitening), ~np.isnan(partial)
        ranks = is_known @ np.square(centres).T - 2 * np.nan_to_num(partial) @ centres.T
        labels[~is_complete] = np.where(is_known.any(axis=1), ranks.argmin(axis=1), NO_CLUSTER)
    return labels


def _read_values(table: Table, names: list[str]) -> np.ndarray:
    if len(names) > MAX_COLUMNS:
        raise CabcastError(
            f"{table.name} has {len(names):,} columns to cluster by, and the limit is "
            f"{MAX_COLUMNS:,}. Name fewer with {option('columns')}."
        )
    values = np.column_stack([table.numbers(name) for name in names])
    if len(cells := np.argwhere(np.abs(values) > _LARGEST_VALUE)):
        row, column = cells[0]
        raise CabcastError(
            f"{table.name}, column {names[column]!r}, row {row + 1:,}: {values[row, column]:g} is "
            "too large to measure distances with. Correct it, or leave the cell empty."
        )
    return values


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
        log.info("Left out (%s): %s", kind, ", ".join(n for n in faults if faults[n] == kind))
    return chosen


def _find_fault(table: Table, column: str) -> str:
    """Why the column is not used by default, or an empty string."""
    if not table.is_numeric(column):
        return "not numbers"
    numbers = table.numbers(column, strict=False)
    if np.isnan(numbers).mean() > 0.5:
        return "mostly blank"
    is_label = column.lower() in _NAMES_OF_LABELS
    return "ids or labels" if is_label or counts_rows(numbers) or holds_ids(table, column) else ""


def _fit_whitening(
    rows: np.ndarray, sample: Groups, search: Search
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The medians, spreads and decorrelating matrix that make clusters round, as k-means assumes.

    They come from the pooled covariance within the clusters of a trial run on the sample.
    """
    low, middle, high = np.quantile(rows, [0.01, 0.5, 0.99], axis=0)
    ranges = np.where(high > low, high - low, np.ptp(rows, axis=0))
    sample = replace(sample, centres=(sample.centres - middle) / ranges)
    centres = choose_centres(seed_groups(sample, search.radius, search.fewest), search)
    labels, identity = find_nearest(sample.centres, centres), np.eye(len(middle))
    for _ in range(_REFITS):
        centres = sample.average(labels, centres)
        offsets = sample.centres - centres[labels]
        covariance = (offsets.T * sample.counts) @ offsets / sample.counts.sum()
        variance = np.diag(covariance).mean()
        shrunk = (1 - _SHRINKAGE) * covariance + _SHRINKAGE * variance * identity
        covariance = shrunk if variance >= 1e-20 else identity  # else each cluster is one point
        whitening = np.linalg.cholesky(np.linalg.inv(covariance))
        before, labels = labels, find_nearest(sample.centres @ whitening, centres @ whitening)
        if np.array_equal(labels, before):
            break
    spreads = np.sqrt(np.diag(covariance))
    return middle, ranges * spreads, spreads[:, None] * whitening
