"""Sums of pickups by five-minute slot and zone. Only cells that hold something take memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.files.arrays import Arrays
from cabcast.merging.counted import SLOT_SECONDS

_ROWS_PER_SUM = 1 << 19
_WINDOW_CELLS = 1 << 18  # a grid of this size stays in the processor's cache
_DENSE_SHARE = 16  # a grid beats a sort if at least one cell in so many is filled


@dataclass(frozen=True)
class Cells:
    """The cells of each slot in turn."""

    slots: np.ndarray  # five-minute steps since 1970: ascending, each once
    sizes: np.ndarray  # how many cells each slot has
    zone_codes: np.ndarray
    pickups: np.ndarray


class RunningSums:
    """Gathers rows, and sums them often enough that memory follows the cells and not the rows."""

    def __init__(self) -> None:
        self._slots: list[np.ndarray] = []
        self._codes: list[np.ndarray] = []
        self._sums: list[Cells] = []
        self._edges: list[int] = []

    def add(self, seconds: np.ndarray, codes: np.ndarray) -> None:
        if not len(seconds):
            return
        edges = [*self._edges, int(seconds.min()), int(seconds.max())]
        self._edges = [min(edges), max(edges)]
        self._slots.append((seconds // SLOT_SECONDS).astype(np.int32))
        self._codes.append(codes)
        if sum(map(len, self._slots)) >= _ROWS_PER_SUM:
            self._sum_rows()

    def finish(self) -> Arrays:
        if self._slots:
            self._sum_rows()
        if not self._sums:
            return {}
        cells = add_cells(self._sums) if self._sums[1:] else self._sums[0]
        return vars(cells) | {"edges": np.array(self._edges)}

    def _sum_rows(self) -> None:
        self._sums.append(_count_cells(np.concatenate(self._slots), np.concatenate(self._codes)))
        self._slots, self._codes = [], []
        sizes = [len(cells.pickups) for cells in self._sums]
        if sum(sizes) > 3 * sizes[0]:
            self._sums = [add_cells(self._sums)]


def _count_cells(slots: np.ndarray, zone_codes: np.ndarray) -> Cells:
    """One pickup for each row. There must be a row."""
    first, bits = int(slots.min()), int(zone_codes.max()).bit_length()
    # Narrow keys sort twice as fast.
    is_narrow = (int(slots.max()) - first + 1) << bits < 1 << 31
    keys = (slots - first).astype(np.int32 if is_narrow else np.int64, copy=False)
    keys <<= bits
    keys |= zone_codes
    keys.sort()
    return _unpack(*_count_runs(keys), first, bits)


def add_cells(parts: Sequence[Cells]) -> Cells:
    """The sum, a window of time at once, with each slot's cells in the order of their codes."""
    bits = max(int(part.zone_codes.max()) for part in parts).bit_length()
    sums = []
    while parts:
        first = min(int(part.slots[0]) for part in parts)
        halves = [_cut(part, first + (_WINDOW_CELLS >> bits)) for part in parts]
        window = _join([before for before, _ in halves])
        keys = ((window.slots - first) << bits).repeat(window.sizes)
        keys |= window.zone_codes
        sums.append(_unpack(*_sum_by_key(keys, window.pickups), first, bits))
        parts = [after for _, after in halves if len(after.slots)]
    return _join(sums)


def _sum_by_key(keys: np.ndarray, pickups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(keys) * _DENSE_SHARE < _WINDOW_CELLS:
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, np.bincount(places, pickups)
    grid = np.bincount(keys, pickups)
    distinct = np.flatnonzero(grid > 0)
    return distinct, grid.take(distinct)


def _count_runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    return ordered.take(ends), np.diff(ends, prepend=-1)


def _unpack(keys: np.ndarray, pickups: np.ndarray, first: int, bits: int) -> Cells:
    slots, sizes = _count_runs(keys >> bits)
    return Cells(
        slots.astype(np.int64) + first,
        sizes,
        keys.astype(np.int16) & np.int16((1 << bits) - 1),
        pickups.astype(np.min_scalar_type(int(pickups.max()))),
    )


def _cut(cells: Cells, slot: int) -> tuple[Cells, Cells]:
    """The cells before a slot, and the rest."""
    at = cells.slots.searchsorted(slot)
    cell = cells.sizes[:at].sum()
    return (
        Cells(cells.slots[:at], cells.sizes[:at], cells.zone_codes[:cell], cells.pickups[:cell]),
        Cells(cells.slots[at:], cells.sizes[at:], cells.zone_codes[cell:], cells.pickups[cell:]),
    )


def _join(parts: Sequence[Cells]) -> Cells:
    return Cells(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
