"""Turns breaches of the band into one alert for each episode."""

import numpy as np

from cabcast.core.clock import DAY_SECONDS

CALM_ROWS = 12
BREAK_STEPS = 6


class Pace:
    """Learns the usual time between rows, to tell a break from an uneven step."""

    def __init__(self, lanes: int) -> None:
        self.last = np.full(lanes, np.nan)
        self.step = np.full(lanes, np.nan)

    def follow(self, seconds: int, known: np.ndarray) -> np.ndarray:
        """The lanes in which this row comes after a break."""
        gap, longest = seconds - self.last, BREAK_STEPS * self.step
        step = np.where(np.isnan(longest), gap, 0.9 * self.step + 0.1 * np.minimum(gap, longest))
        self.step = np.where(known & (gap > 0), step, self.step)
        self.last = np.where(known, seconds, self.last)
        return gap > longest


class Episodes:
    """An episode opens at a breach and lasts until twelve rows, or a whole day, have been calm."""

    def __init__(self, lanes: int) -> None:
        self.is_open = np.zeros(lanes, bool)
        self.calm_rows = np.zeros(lanes)
        self.last_stir = np.zeros(lanes)

    def find_settled(self, seconds: int, resumes: np.ndarray | bool) -> np.ndarray:
        """The lanes that have been calm for long enough to end an episode."""
        lapsed = (seconds - self.last_stir > DAY_SECONDS) & (resumes | (self.calm_rows > 0))
        return lapsed | (self.calm_rows >= CALM_ROWS)

    def follow(
        self,
        seconds: int,
        breach: np.ndarray,
        calm: np.ndarray,
        known: np.ndarray,
        settled: np.ndarray,
    ) -> np.ndarray:
        """The lanes in which an episode opens now."""
        still_open = self.is_open & ~settled
        stirs = known & ~calm
        self.calm_rows = np.where(stirs, 0, self.calm_rows + calm)
        self.last_stir = np.where(stirs, seconds, self.last_stir)
        # Closed as soon as no later row could belong to it.
        self.is_open = (still_open | breach) & ~self.find_settled(seconds + 1, resumes=False)
        return breach & ~still_open
