"""The Numenta Anomaly Benchmark's standard score (Lavin and Ahmad, 2015)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FALSE_ALERT_COST = 0.11

Window = tuple[int, int]  # its first and last row


@dataclass(frozen=True)
class Tally:
    points: float = 0.0
    windows: int = 0
    caught: int = 0
    false_alerts: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.points + other.points,
            self.windows + other.windows,
            self.caught + other.caught,
            self.false_alerts + other.false_alerts,
        )

    def __str__(self) -> str:
        return f"{self.score:.1f} ({self.caught} of {self.windows}, {self.false_alerts})"

    @property
    def score(self) -> float:
        """0 with no alerts, and 100 with one at the start of each window and no other."""
        return 100 * (self.points + self.windows) / (2 * self.windows)


def tally_alerts(alerts: np.ndarray, windows: Sequence[Window]) -> Tally:
    probation = min(int(0.15 * len(alerts)), 750)
    earned: dict[Window, float] = {}
    costs = []
    for row in (probation + np.flatnonzero(alerts[probation:])).tolist():
        window = max((window for window in windows if window[0] <= row), default=None)
        if window is None:
            costs.append(-FALSE_ALERT_COST)
            continue
        first, last = window
        if row <= last:
            earned.setdefault(window, _weigh(-(last - row + 1) / (last - first + 1)) / _weigh(-1))
        else:
            costs.append(FALSE_ALERT_COST * _weigh((row - last) / (last - first)))
    points = sum(earned.values()) + sum(costs) - (len(windows) - len(earned))
    return Tally(points, len(windows), len(earned), len(costs))


def _weigh(position: float) -> float:
    return -1.0 if position > 3 else 2 / (1 + math.exp(5 * position)) - 1
