"""How far the band must reach, judged by the largest errors that the series has shown."""

import numpy as np

from cabcast.analytics.alerts.spread import LEAST_REACH

PEAKS = 3
# A peak counts as at most this many reaches, so that one wild episode does not hide the next.
LARGEST_PEAK = 1.5
_SIDES = np.array([[-1], [1]])


class Tails:
    """The largest peaks of the errors, in spreads, below and above the baseline in each lane.

    A burst of errors is one peak, which counts only once the lane has settled again (runs
    declustering). So the band does not widen under an episode that is still open.
    """

    # benchmarks/nab_families.py tries others, one in each lane.
    margin: float | np.ndarray = 1.3
    memory_rows: float | np.ndarray = 7500

    def __init__(self, lanes: int) -> None:
        self.peaks = np.zeros((PEAKS, 2, lanes))
        self.pending = np.zeros((2, lanes))

    def estimate(self) -> np.ndarray:
        """The band's reach in spreads: below and above × lanes."""
        return np.maximum(self.margin * self.peaks.sum(axis=0) / PEAKS, LEAST_REACH)

    def learn(self, errors: np.ndarray, known: np.ndarray, settled: np.ndarray) -> None:
        """Takes in errors, in spreads. NaN teaches nothing."""
        counted = np.minimum(_SIDES * errors, LARGEST_PEAK * self.estimate())
        self.pending = np.fmax(self.pending, known * counted)
        fading = self.peaks * (1 - known / self.memory_rows)
        self.peaks = np.sort([*fading, settled * self.pending], axis=0)[1:]
        self.pending *= ~settled

    def start_at(self, reach: np.ndarray) -> None:
        self.peaks[:] = reach / self.margin
