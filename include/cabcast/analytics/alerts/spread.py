"""Running estimates of how large errors usually are."""

import numpy as np

MEMORY_ROWS = 1000
# An hour's own rows outweigh the whole day's estimate once it has this many.
HOUR_PRIOR_ROWS = 50
# An error counts as at most this many spreads, so that one episode does not hide the next.
LARGEST_COUNTED = 5.0
SETTLING_ROWS = 24
UNJUDGED_ROWS = SETTLING_ROWS + 1  # The first value has no error.
# Normal errors pass this many spreads once in 16,000 rows.
LEAST_REACH = 4.0


class Spread:
    """The root mean square of the errors in each lane."""

    def __init__(self, lanes: int) -> None:
        self.rows = np.zeros(lanes)
        self.variance = np.zeros(lanes)

    def estimate(self, least: np.ndarray | float) -> np.ndarray:
        return np.maximum(np.sqrt(self.variance), least)

    def learn(self, errors: np.ndarray, spread: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Takes in errors that were expected to be of size `spread`; gives the squares counted."""
        self.rows += known
        largest = np.where(self.rows > SETTLING_ROWS, LARGEST_COUNTED * spread, np.inf)
        squares = np.minimum(abs(errors), largest) ** 2
        # Quicker than a plain mean, to forget the first days, when no pattern was known.
        rate = np.maximum(3 / (self.rows + 2), 1 / MEMORY_ROWS)
        self.variance += known * rate * (squares - self.variance)
        return squares


class HourlyShare:
    """The spread in each hour of the day, as a multiple of the whole day's."""

    def __init__(self, lanes: int) -> None:
        self.rows = np.full((24, lanes), float(HOUR_PRIOR_ROWS))
        self.squares = np.ones((24, lanes))

    def estimate(self, hour: int) -> np.ndarray:
        return np.sqrt(24 * self.squares[hour] / self.squares.sum(axis=0))

    def learn(self, hour: int, squares: np.ndarray, known: np.ndarray) -> None:
        rows = self.rows[hour] = np.minimum(self.rows[hour] + known, 4 * HOUR_PRIOR_ROWS)
        self.squares[hour] += known * (squares - self.squares[hour]) / rows
