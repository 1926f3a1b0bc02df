from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from cabcast.analytics.clustering import lloyd, seeding
from cabcast.analytics.clustering.job import find_clusters, refine_centres, write_blocks
from cabcast.analytics.clustering.lloyd import count_distinct, find_nearest
from cabcast.analytics.clustering.seeding import Search
from cabcast.engine import LocalEngine


class SplittingEngine(LocalEngine):
    """Runs each job in a set number of splits, and counts the jobs."""

    split_bytes = 1

    def __init__(self, splits):
        self.splits, self.jobs = splits, 0

    def run(self, job):
        files = [file for split in job.splits for file in split]
        assert len(files) == 8
        splits = [run.tolist() for run in np.array_split(files, self.splits)]
        self.jobs += 1
        return super().run(replace(job, splits=splits))


def refine(rows, centres, engine):
    with engine.scratch() as folder:
        splits = write_blocks(count_distinct(rows)[0], folder, engine.split_bytes)
        return refine_centres(centres, splits, folder, engine)


def scatter(count, columns=2, seed=0):
    """Overlapping clusters, with some rows repeated."""
    random = np.random.default_rng(seed)
    centres = random.uniform(-6, 6, (6, columns))
    rows = centres[random.integers(6, size=count)] + random.normal(size=(count, columns))
    return np.concatenate([rows, rows[: count // 4]])


@pytest.mark.parametrize(("columns", "k"), [(1, 3), (2, 9), (5, 4)])
@pytest.mark.parametrize("splits", [1, 8])
def test_rounds_equal_scikit_learns_lloyd(columns, k, splits, monkeypatch):
    monkeypatch.setattr(lloyd, "_BORDER_POINTS", 20)
    rows, engine = scatter(9000, columns), SplittingEngine(splits)
    expected = KMeans(k, init=rows[:k], tol=0, max_iter=1000, algorithm="lloyd").fit(rows)
    clusters = refine(rows, rows[:k], engine)
    np.testing.assert_allclose(clusters.centres, expected.cluster_centers_, atol=1e-9)
    assert clusters.errors.sum() == pytest.approx(expected.inertia_)
    assert (find_nearest(rows, clusters.centres) == expected.labels_).all()
    assert 1 < engine.jobs < expected.n_iter_


def test_neither_splits_nor_row_order_change_a_bit():
    rows = scatter(40_000)
    order = np.random.default_rng(1).permutation(len(rows))
    engine = SplittingEngine(1)
    one, labels = find_clusters(rows, Search(2, 10), engine)
    eight, shuffled_labels = find_clusters(rows[order], Search(2, 10), SplittingEngine(8))
    assert np.array_equal(one.centres, eight.centres)
    assert np.array_equal(labels[order], shuffled_labels)
    assert engine.jobs == 2


def test_many_groups_are_gathered_again_before_merging(monkeypatch):
    monkeypatch.setattr(seeding, "_MOST_GROUPS", 1000)
    labels = np.arange(4000) % 4
    rows = 10 * np.eye(4)[labels] + np.random.default_rng(0).normal(size=(4000, 4))
    assert adjusted_rand_score(labels, find_clusters(rows, Search(2, 9), LocalEngine())[1]) == 1


def test_a_small_clear_gap_counts_beside_a_large_one():
    labels = np.arange(600) % 3
    centres = np.array([[0, 0, 0], [6, 0, 0], [0, 40, 0]])
    rows = centres[labels] + np.random.default_rng(0).normal(size=(600, 3))
    assert len(find_clusters(rows, Search(2, 20), LocalEngine())[0]) == 3


def test_a_centre_with_no_rows_stays_where_it_is():
    clusters = refine(np.array([[0.0], [2.0]]), np.array([[0.5], [99.0]]), LocalEngine())
    assert clusters.centres.tolist() == [[1], [99]]
    assert clusters.counts.tolist() == [2, 0]
