"""Yang's maximum-weight seeding: the heaviest points become centres, with no randomness."""

from typing import Literal

import numpy as np

from cabcast.analytics.clustering.points import Groups, find_nearest, square_distances

# "close" is a low quantile of the pair distances; "mean" is their mean, as published.
Radius = Literal["close", "mean"]

# The most points whose pair distances are ever held.
SAMPLE_POINTS = 1000
_CLOSE_PAIRS = 0.005
_THIN_SAMPLE = 10
_OUTSKIRT_SEEDS = 50


def gather_groups(points: Groups, radius: Radius, at_least: int) -> Groups:
    """Seed on an even sample of the points, and give every point to its nearest seed.

    If that would make fewer than `at_least` groups, the whole sample serves as seeds.
    """
    sample = thin_points(points)
    distances = np.sqrt(square_distances(sample.centres, sample.centres))
    length = measure_radius(distances, sample.counts, radius)
    heaviest = pick_heaviest(distances, sample.counts, length)
    seeds = sample.centres[heaviest] if len(heaviest) >= at_least else sample.centres
    labels = find_nearest(points.centres, seeds)
    if radius == "close" and len(points) > _THIN_SAMPLE * len(sample):
        seeds, labels = _seed_outskirts(points, seeds, labels)
    return points.pool(labels, seeds).drop_empty()


def thin_points(points: Groups) -> Groups:
    kept = min(len(points), SAMPLE_POINTS)
    return points[np.arange(kept) * len(points) // kept]


def measure_radius(distances: np.ndarray, counts: np.ndarray, radius: Radius) -> float:
    if len(counts) == 1:
        return 0.0
    if radius == "mean":
        return float(counts @ distances @ counts / (counts.sum() * (counts.sum() - 1)))
    return float(np.quantile(distances[np.tri(len(counts), k=-1, dtype=bool)], _CLOSE_PAIRS))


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

    weights = density * separation / compactness
    # Equal weights are common, and must not be ordered by their rounding errors.
    weights = np.log1p(weights).round(4)

    seeds = []
    is_left = np.ones(len(counts), bool)
    for point in np.argsort(-weights, kind="stable"):
        if is_left[point]:
            seeds.append(point)
            is_left &= ~balls[point]
    return np.array(seeds)


def _seed_outskirts(
    points: Groups, seeds: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add seeds where the squared error lies.

    A thin sample misses sparse, far-off points, which would drag the centres about for many jobs.
    """
    errors = np.square(points.centres - seeds[labels]).sum(axis=1)
    running = np.cumsum(errors * points.counts)
    marks = (np.arange(_OUTSKIRT_SEEDS) + 0.5) / _OUTSKIRT_SEEDS * running[-1]
    added = points.centres[np.searchsorted(running, marks)]
    others = find_nearest(points.centres, added)
    is_nearer = np.square(points.centres - added[others]).sum(axis=1) < errors
    return np.concatenate([seeds, added]), np.where(is_nearer, len(seeds) + others, labels)
