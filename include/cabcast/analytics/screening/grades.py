"""Grey relational grades, each judged against the grade that noise earns."""

from dataclasses import astuple, dataclass
from statistics import NormalDist

import numpy as np

RESOLUTION = 0.5
NOISE_TRIALS = 40
# The chance that any column of pure noise is kept.
FALSE_KEEP = 0.05
MOST_CELLS = 2_000_000
FEWEST_SAMPLED = 2_000
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Grades:
    """By column. One that falls as the target rises is graded as 1 − x."""

    grade: np.ndarray
    noise_grade: np.ndarray

    @property
    def kept(self) -> np.ndarray:
        return self.grade > self.noise_grade + _ROUNDING


def grade_columns(
    columns: np.ndarray, target: np.ndarray, block: int = 1, targets: int = 1
) -> Grades:
    """Grades rows × columns. `targets` is how many targets share the chance of a false keep.

    Where neighbouring rows are alike, shuffling them singly would make the noise too easy to beat,
    so they move in blocks of `block` rows.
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
    return Grades(np.where(falls, *grades[::-1]), np.where(falls, *bars[::-1]))


def scale(values: np.ndarray) -> np.ndarray:
    """Each column from 0 to 1; a constant one is 0."""
    extent = np.ptp(values, axis=0)
    return (values - values.min(axis=0)) / np.where(extent > 0, extent, 1)


def grade_against_best(columns: np.ndarray, targets: np.ndarray) -> Grades:
    """For rows × several targets: each column's grade against the one that it clears by most."""
    each = [grade_columns(columns, target, targets=targets.shape[1]) for target in targets.T]
    grade, noise = (np.array(part) for part in zip(*map(astuple, each), strict=True))
    best = (grade - noise).argmax(axis=0), np.arange(columns.shape[1])
    return Grades(grade[best], noise[best])


def sample_rows(rows: int, cells_per_row: int) -> np.ndarray:
    """The rows to grade, in order: all of them, or a fixed sample of a large table."""
    most = max(MOST_CELLS // max(cells_per_row, 1), FEWEST_SAMPLED)
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))
