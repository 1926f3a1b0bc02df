import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist, pdist

from cabcast.analytics.clustering.lloyd import count_distinct
from cabcast.analytics.clustering.seeding import (
    Search,
    choose_centres,
    measure_radius,
    merge_groups,
    pick_heaviest,
    seed_groups,
)


def test_seeds_follow_the_weight_worked_out_point_by_point():
    points = np.random.default_rng(0).normal(size=(60, 2))
    distances = cdist(points, points)
    balls = [np.flatnonzero(row <= 0.8) for row in distances]

    def weigh(i):
        denser = [j for j in range(60) if (len(balls[j]), -j) > (len(balls[i]), -i)]
        compactness = pdist(points[balls[i]]).mean() if len(balls[i]) > 1 else 0.8
        return round(len(balls[i]) * min(distances[i, denser], default=np.inf) / compactness, 6)

    expected, left = [], set(range(60))
    while left:
        expected.append(max(sorted(left), key=weigh))
        left -= set(balls[expected[-1]])
    assert pick_heaviest(distances, np.ones(60), 0.8).tolist() == expected


def test_the_published_radius_is_the_mean_pair_distance():
    points = np.random.default_rng(0).normal(size=(40, 3))
    counts = np.arange(1, 41)
    expected = pdist(np.repeat(points, counts, axis=0)).mean()
    assert measure_radius(cdist(points, points), counts, "mean") == pytest.approx(expected)


def test_the_published_radius_finds_k_by_itself():
    rows = np.random.default_rng(0).normal(size=(90, 2)) + np.tile(
        [[0, 0], [50, 0], [25, 43]], (30, 1)
    )
    groups = seed_groups(count_distinct(rows)[0], "mean", at_least=1)
    assert len(choose_centres(groups, Search(1, 30, "mean"))) == 3


def test_groups_keep_the_rows_count_mean_and_variance():
    rows = np.random.default_rng(0).normal(size=(3000, 2)).round(1)
    groups = seed_groups(count_distinct(rows)[0], "close", at_least=1)
    whole = groups.pool(np.zeros(len(groups), int), rows[:1])
    assert len(groups) < 500
    assert whole.counts[0] == 3000
    assert whole.centres[0] == pytest.approx(rows.mean(axis=0))
    assert whole.errors[0] == pytest.approx(3000 * rows.var(axis=0).sum())


def test_merging_is_wards_method_on_the_rows_behind_the_groups():
    random = np.random.default_rng(0)
    rows = np.repeat(random.normal(size=(50, 3)), random.integers(1, 5, 50), axis=0)
    for centres in merge_groups(count_distinct(rows)[0]):
        labels = fcluster(ward(rows), len(centres), "maxclust")
        expected = [rows[labels == label].mean(axis=0) for label in set(labels)]
        assert cdist(expected, centres).min(axis=1).max() < 1e-9
    assert len(centres) == 1


def test_far_points_that_the_sample_misses_get_a_group():
    rows = np.random.default_rng(0).normal(size=(30_000, 2))
    rows[:3] = [0.1, 500]
    groups = seed_groups(count_distinct(rows)[0], "close", at_least=1)
    assert cdist([[0.1, 500]], groups.centres).min() < 1e-9
