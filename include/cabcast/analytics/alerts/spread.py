"""Running estimates of the errors' size, from which a band's width comes.

A spread is a root mean square error. A lane is one of several series that are judged together.
"""

import numpy as np

MEMORY_ROWS = 1000
HOUR_PRIOR_ROWS = 50  # an hour's own rows outweigh the whole day's estimate once it has this many
MAX_ERROR = 5.0  # in spreads. Larger errors are clipped, so that one episode cannot hide the next.
WARM_UP_ROWS = 24
UNJUDGED_ROWS = WARM_UP_ROWS + 1  # The first value has no error.
MIN_HALF_WIDTH = 4.0  # in spreads. Normal errors exceed it once in 16,000 rows.
PEAKS = 3
MAX_PEAK = 1.5  # in half-widths. Larger peaks are clipped, as errors are.
DRIFT_RATE = 1 / 16
_DRIFT_SPREAD = np.sqrt(DRIFT_RATE / (2 - DRIFT_RATE))  # of an EWMA of independent unit errors
_SIDES = np.array([[-1], [1]])


class Spread:
    """The root mean square of the errors in each lane."""

    def __init__(self, lanes: int) -> None:
        self.rows = np.zeros(lanes)
        self.variance = np.zeros(lanes)

    def estimate(self, least: np.ndarray | float) -> np.ndarray:
        return np.maximum(np.sqrt(self.variance), least)

    def learn(self, errors: np.ndarray, spread: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Update with errors whose expected size was `spread`. Returns their clipped squares."""
        self.rows += known
        largest = np.where(self.rows > WARM_UP_ROWS, MAX_ERROR * spread, np.inf)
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
        """The band's half-widths in spreads, as (below, above) × lanes."""
        return np.maximum(self.margin * self.peaks.sum(axis=0) / PEAKS, MIN_HALF_WIDTH)

    def learn(self, errors: np.ndarray, known: np.ndarray, settled: np.ndarray) -> None:
        """Update with errors in spreads. NaN is ignored."""
        counted = np.minimum(_SIDES * errors, MAX_PEAK * self.estimate())
        self.pending = np.fmax(self.pending, known * counted)
        fading = self.peaks * (1 - known / self.memory_rows)
        self.peaks = np.sort([*fading, settled * self.pending], axis=0)[1:]
        self.pending *= ~settled


class Drift:
    """A running mean of the departures from what is usual: an EWMA control chart."""

    def __init__(self, lanes: int) -> None:
        self.carried = np.zeros(lanes)  # The earlier rows' part of the next mean.
        self.spread = Spread(lanes)

    def find_room(self, departure_spread: np.ndarray) -> np.ndarray:
        """How far below and above the usual the next row may lie before the mean is unusual.

        It is infinite where even a row at the clipping limit could not make the mean unusual.
        """
        limit = MIN_HALF_WIDTH * self.spread.estimate(_DRIFT_SPREAD * departure_spread)
        room = np.array([limit + self.carried, limit - self.carried]) / DRIFT_RATE
        return np.where(room > MAX_ERROR * departure_spread, np.inf, room)

    def learn(self, departure: np.ndarray, departure_spread: np.ndarray, known: np.ndarray) -> None:
        largest = known * MAX_ERROR * departure_spread
        mean = self.carried + DRIFT_RATE * np.minimum(np.maximum(departure, -largest), largest)
        self.spread.learn(mean, self.spread.estimate(_DRIFT_SPREAD * departure_spread), known)
        self.carried = (1 - DRIFT_RATE) * mean
