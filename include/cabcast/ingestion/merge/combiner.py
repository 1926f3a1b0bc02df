"""A map's combiner: sums its trips by five minutes and zone, so that no trip is shuffled."""

import numpy as np

from cabcast.core.clock import SLOT_SECONDS
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.sources.zones.codes import ZoneCodes

_ROWS_PER_SUM = 1 << 19


class Combiner:
    """Gathers trips, and sums them often enough that memory follows the cells and not the rows."""

    def __init__(self, zones: ZoneCodes) -> None:
        self.edges: list[int] = []  # the exact first and last times
        self._zones = zones
        self._slots: list[np.ndarray] = []
        self._codes: list[np.ndarray] = []
        self._sums: list[Counts] = []

    def add(self, seconds: np.ndarray, codes: np.ndarray) -> None:
        if not len(seconds):
            return
        edges = [*self.edges, int(seconds.min()), int(seconds.max())]
        self.edges = [min(edges), max(edges)]
        self._slots.append((seconds // SLOT_SECONDS).astype(np.int32))
        self._codes.append(codes)
        if sum(map(len, self._slots)) >= _ROWS_PER_SUM:
            self._sum_rows()

    def finish(self) -> Counts:
        """A time and zone may come more than once."""
        if self._slots:
            self._sum_rows()
        return concatenate_counts(self._sums)

    def _sum_rows(self) -> None:
        slots, codes = np.concatenate(self._slots), np.concatenate(self._codes)
        self._slots, self._codes = [], []
        self._sums.append(_count_trips(slots, codes, tuple(self._zones.zones)))
        if sum(map(len, self._sums)) > 3 * len(self._sums[0]):
            self._sums = [concatenate_counts(self._sums).sum_by(SLOT_SECONDS)]


def _count_trips(slots: np.ndarray, zone_codes: np.ndarray, zones: tuple[str, ...]) -> Counts:
    first, bits = int(slots.min()), len(zones).bit_length()
    # Narrow keys sort twice as fast.
    is_narrow = (int(slots.max()) - first + 1) << bits < 1 << 31
    keys = (slots - first).astype(np.int32 if is_narrow else np.int64, copy=False)
    keys <<= bits
    keys |= zone_codes
    cells, pickups = np.unique(keys, return_counts=True)
    times = ((cells >> bits).astype(np.int64) + first) * SLOT_SECONDS
    return Counts(times, (cells & (1 << bits) - 1).astype(np.int32), pickups, zones)
