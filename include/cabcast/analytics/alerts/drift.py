"""Evidence that builds up over rows, none of which is unusual alone."""

import numpy as np

from cabcast.analytics.alerts.spread import LARGEST_COUNTED, LEAST_REACH, Spread

RATE = 1 / 16
# A running mean's spread, as a share of its rows', where they are independent.
_INDEPENDENT = np.sqrt(RATE / (2 - RATE))


class Drift:
    """A running mean of the departures from what is usual: an EWMA control chart."""

    def __init__(self, lanes: int) -> None:
        self.carried = np.zeros(lanes)  # The earlier rows' part of the next mean.
        self.spread = Spread(lanes)

    def find_room(self, departure_spread: np.ndarray) -> np.ndarray:
        """How far below and above the usual the next row may lie before the mean is unusual.

        There is no limit where it would take more than one row can count for.
        """
        reach = LEAST_REACH * self.spread.estimate(_INDEPENDENT * departure_spread)
        room = np.array([reach + self.carried, reach - self.carried]) / RATE
        return np.where(room > LARGEST_COUNTED * departure_spread, np.inf, room)

    def learn(self, departure: np.ndarray, departure_spread: np.ndarray, known: np.ndarray) -> None:
        largest = known * LARGEST_COUNTED * departure_spread
        mean = self.carried + RATE * np.minimum(np.maximum(departure, -largest), largest)
        self.spread.learn(mean, self.spread.estimate(_INDEPENDENT * departure_spread), known)
        self.carried = (1 - RATE) * mean

    def forget(self, lanes: np.ndarray) -> None:
        self.carried[lanes] = 0
