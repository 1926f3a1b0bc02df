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
