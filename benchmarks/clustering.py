"""Hotspots against scikit-learn's search over k, and the time for ten times the points."""

import pandas as pd
from sklearn.cluster import KMeans

import cabcast
from benchmarks.clustering_accuracy import UBER, measure_error, project
from benchmarks.comparison import Comparison, time_median


def measure() -> list[Comparison]:
    pickups = pd.read_csv(UBER, usecols=["lat", "lon"])
    return [_compare_search(pickups)]


def _compare_search(pickups: pd.DataFrame) -> Comparison:
    errors = {}

    def search() -> None:
        points = project(pickups)
        for k in range(2, 31):
            errors[k] = KMeans(k, random_state=0).fit(points).inertia_

    peer_seconds = time_median(search, repeats=1)
    spots = cabcast.hotspots(pickups)
    excess = measure_error(pickups, spots) / errors[len(spots)] - 1
    if excess > 0.02:
        raise AssertionError(f"The squared error is {excess:.1%} above scikit-learn's.")
    return Comparison(
        f"Hotspots of {len(pickups):,} pickups",
        time_median(lambda: cabcast.hotspots(pickups)),
        "scikit-learn's KMeans, k = 2 to 30",
        peer_seconds,
        note=f"squared error {excess:+.1%} at k = {len(spots)}",
    )
