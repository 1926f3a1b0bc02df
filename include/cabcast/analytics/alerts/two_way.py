"""Wen's two-way associative network: the earlier values recall the later, and the reverse."""

import numpy as np

PROTOTYPES = 12
BLOCK = 4
MAX_VALUE = 4.0  # in spreads
SLOWEST_RATE = 0.01
# In the contest for the winner each row counts twice as much as the one before it.
RECENCY = 2.0 ** np.arange(BLOCK)
EARLIER, LATEST, NEXT = slice(0, BLOCK), slice(BLOCK, 2 * BLOCK), 2 * BLOCK


class TwoWayNetwork:
    """Each prototype is a stretch of standardised values: an earlier block, a block, the next row.

    The latest block picks one winner, which answers both ways. Forward, it recalls the row that
    follows such a block. Backward, it recalls the block that leads up to one.
    """

    def __init__(self, lanes: int) -> None:
        self.prototypes = np.zeros((lanes, PROTOTYPES, NEXT + 1))
        self.prototypes[:, :, LATEST] = np.linspace(-3, 3, PROTOTYPES)[:, None]
        self.wins = np.zeros((lanes, PROTOTYPES))
        self.stretch = np.zeros((lanes, NEXT + 1))
        self.winner = np.zeros(lanes, int)
        self.lanes = np.arange(lanes)

    def recall(self) -> tuple[np.ndarray, np.ndarray]:
        """The next row, and how far the past that is implied lies from the past that happened."""
        distances = (self.prototypes[:, :, LATEST] - self.stretch[:, None, LATEST]) ** 2
        self.winner = (distances @ RECENCY).argmin(axis=1)
        recalled = self.prototypes[self.lanes, self.winner]
        return recalled[:, NEXT], (recalled - self.stretch)[:, EARLIER].sum(axis=1) / BLOCK

    def learn(self, values: np.ndarray, known: np.ndarray) -> None:
        """Moves the last recall's winner toward what happened, by a rate that falls as it wins."""
        self.stretch[:, NEXT] = np.minimum(np.maximum(values, -MAX_VALUE), MAX_VALUE)
        winner = self.lanes, self.winner
        wins = self.wins[winner] = self.wins[winner] + known
        rate = known * np.maximum(1 / (wins + 2), SLOWEST_RATE)
        self.prototypes[winner] += rate[:, None] * (self.stretch - self.prototypes[winner])
        self.stretch[:, :-1] = self.stretch[:, 1:]
