"""The figures of docs/clustering.md: labelled sets, the airports and the bus stops."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin_min, silhouette_score
from sklearn.preprocessing import minmax_scale

import cabcast

DATA = Path(os.environ.get("CABCAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
UBER = DATA / "points" / "uber_nyc_2014_04.csv.gz"
TERMINALS = pd.DataFrame(
    {"lat": [40.6446, 40.7740, 40.6925], "lon": [-73.7822, -73.8719, -74.1790]},
    index=["JFK", "LaGuardia", "Newark"],
)

LabelledSet = tuple[str, np.ndarray, np.ndarray]


def read_public_sets(data: Path) -> Iterator[LabelledSet]:
    for file in sorted((data / "clusters").glob("*.csv")):
        rows = pd.read_csv(file).sample(frac=1, random_state=0)
        yield file.stem, rows.drop(columns="label").to_numpy(), rows["label"].to_numpy()


def make_unseen_sets() -> Iterator[LabelledSet]:
    """Sets that played no part in choosing the defaults. All but the digits are simulated."""
    random = np.random.default_rng(2028)

    def blobs(rows, centres, columns=2, spread=1.0):
        seed = random.integers(1 << 30)
        return datasets.make_blobs(
            rows, columns, centers=centres, cluster_std=spread, random_state=seed
        )

    yield "digits", *datasets.load_digits(return_X_y=True)
    yield "grid", *blobs(10_000, 4.5 * np.indices((10, 10)).reshape(2, -1).T)
    yield "32 columns", *blobs(1024, 16, 32, 3.0)
    yield "overlapping", *blobs(2048, np.array([[0] * 8, [1.2] * 8]), 8)
    yield "60 rows", *blobs(60, 4, 3)
    yield "unequal sizes", *blobs([2000, 600, 200, 60, 30], None, 4)
    yield "unequal spreads", *blobs(1500, 4, 3, [0.5, 1.0, 1.5, 2.5])
    rows, labels = blobs(1500, 6, 3)
    yield "sheared", rows @ random.normal(size=(3, 3)), labels
    rows, labels = blobs(1500, 7, 5)
    yield "mixed units", rows * [1e-3, 1, 40, 1e3, 1e6], labels
    rows, labels = blobs(1500, 5, 3)
    yield "noise columns", np.column_stack([rows, random.uniform(size=(1500, 3))]), labels
    yield "moons", *datasets.make_moons(1000, noise=0.08, random_state=2)


def score_sets(sets: Iterable[LabelledSet]) -> pd.DataFrame:
    scores = {}
    for name, rows, labels in sets:
        frame, k = pd.DataFrame(rows).add_prefix("x"), len(set(labels))
        scores[name] = {
            "k": k,
            "found": cabcast.cluster(frame)["cluster"].nunique(),
            "rand": adjusted_rand_score(labels, cabcast.cluster(frame, k=k)["cluster"]),
        }
    return pd.DataFrame.from_dict(scores, orient="index")


def score_peer(sets: Iterable[LabelledSet]) -> pd.DataFrame:
    """k-means++ on min-max scaled columns, with the best silhouette up to ten above the true k."""
    scores = {}
    for name, rows, labels in sets:
        rows, k = minmax_scale(rows), len(set(labels))
        fits = {n: KMeans(n, n_init=3, random_state=0).fit_predict(rows) for n in range(2, k + 11)}
        widths = {
            n: silhouette_score(rows, fit, sample_size=2000, random_state=0)
            for n, fit in fits.items()
        }
        found = max(widths, key=widths.__getitem__)
        scores[name] = {"k": k, "found": found, "rand": adjusted_rand_score(labels, fits[k])}
    return pd.DataFrame.from_dict(scores, orient="index")


def project(places: pd.DataFrame) -> np.ndarray:
    """New York's coordinates as kilometres, by a flat map that cabcast itself does not use."""
    degrees = places[["lat", "lon"]].to_numpy() - [40.74, -73.98]
    return degrees * 111.195 * np.array([1, np.cos(np.radians(40.74))])


def measure_km(places: pd.DataFrame, spots: pd.DataFrame) -> np.ndarray:
    return pairwise_distances_argmin_min(project(places), project(spots))[1]


def measure_error(pickups: pd.DataFrame, spots: pd.DataFrame) -> float:
    return float(np.square(measure_km(pickups, spots)).sum())


def cut_at_gaps(taps: pd.DataFrame) -> pd.Series:
    times = pd.to_datetime(taps["tap_time"]).sort_values()
    runs = [taps["line"], taps["vehicle"], times.dt.date]
    gaps = times.groupby(runs).diff() > pd.Timedelta(seconds=60)
    return taps.groupby([*runs, gaps.groupby(runs).cumsum()]).ngroup()


def _print_scores(title: str, scores: pd.DataFrame) -> None:
    right = (scores["k"] == scores["found"]).sum()
    print(f"{title}: the right k on {right} of {len(scores)}; mean ARI {scores['rand'].mean():.3f}")
    print(scores.round(3), end="\n\n")


if __name__ == "__main__":
    _print_scores("Public sets", score_sets(read_public_sets(DATA)))
    _print_scores("Unseen sets", score_sets(make_unseen_sets()))
    _print_scores("Unseen sets, scikit-learn", score_peer(make_unseen_sets()))
    for radius in ("close", "mean"):
        spots = cabcast.hotspots(UBER, radius=radius)
        kilometres = dict(
            zip(TERMINALS.index, measure_km(TERMINALS, spots).round(2).tolist(), strict=True)
        )
        print(f"Radius {radius}: {len(spots)} hotspots; km from the terminals: {kilometres}")
    taps = cabcast.stops(DATA / "points" / "shenzhen_bus_taps.csv")
    cuts = cut_at_gaps(taps)
    agreement = adjusted_rand_score(cuts, taps["stop"])
    print(f"{taps['stop'].nunique()} visits; {cuts.nunique()} by gaps; ARI {agreement:.3f}")
