"""Grey relational grades, each judged against the grade that noise earns."""

from statistics import NormalDist

import numpy as np
import pandas as pd

RESOLUTION = 0.5
NOISE_TRIALS = 40
FALSE_KEEP = 0.05  # the chance that any column of pure noise is kept
MOST_CELLS, FEWEST_SAMPLED = 2_000_000, 2_000
_ROUNDING = 1e-9


def grade_columns(
    columns: np.ndarray, target: np.ndarray, block: int = 1, targets: int = 1
) -> pd.DataFrame:
    """Each column's `grade`, `noise_grade` and `kept`. One that falls is graded as 1 − x.

    The noise comes from shuffling the target in blocks of `block` rows, which keeps the correlation
    of neighbouring rows. `targets` is how many targets share the chance of a false keep.
    """
    scaled, aim = scale(columns), scale(target)
    distances = abs(scaled - aim[:, None])
    # The extremes are those of the real table in every trial, so that the grades compare.
    nearest, reach = distances.min(), RESOLUTION * (distances.max() or 1.0)
    both_ways = np.vstack([scaled.T, 1 - scaled.T])

    def grade(aim: np.ndarray) -> np.ndarray:
        return ((nearest + reach) / (abs(both_ways - aim) + reach)).mean(axis=1).reshape(2, -1)

    rng = np.random.default_rng(0)
    blocks = np.arange(len(aim)) // block
    orders = (
        rng.permutation(blocks[-1] + 1)[blocks].argsort(kind="stable") for _ in range(NOISE_TRIALS)
    )
    noise = np.array([grade(aim[order]) for order in orders])
    margin = NormalDist().inv_cdf(1 - FALSE_KEEP / (len(both_ways) * targets))
    grades, bars = grade(aim), noise.mean(axis=0) + margin * noise.std(axis=0, ddof=1)
    rising, falling = grades - bars
    falls = falling > np.maximum(rising, _ROUNDING)
    grades, bars = np.where(falls, *grades[::-1]), np.where(falls, *bars[::-1])
    return pd.DataFrame({"grade": grades, "noise_grade": bars, "kept": grades > bars + _ROUNDING})


def scale(values: np.ndarray) -> np.ndarray:
    """Each column from 0 to 1; a constant one is 0."""
    extent = np.ptp(values, axis=0)
    return (values - values.min(axis=0)) / np.where(extent > 0, extent, 1)


def grade_against_best(columns: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    """For rows × several targets: each column's grade against the one that it clears by most."""
    each = [grade_columns(columns, target, targets=targets.shape[1]) for target in targets.T]
    grades = pd.concat(each).reset_index(names="column")
    best = (grades["grade"] - grades["noise_grade"]).groupby(grades.pop("column")).idxmax()
    return grades.loc[best].reset_index(drop=True)


def sample_rows(rows: int, cells_per_row: int) -> np.ndarray:
    """The rows to grade, in order: all of them, or a fixed sample of a large table."""
    most = max(MOST_CELLS // max(cells_per_row, 1), FEWEST_SAMPLED)
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))
