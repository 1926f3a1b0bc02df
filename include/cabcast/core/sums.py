"""Whole numbers added up by a key, in a dense grid where that is no larger than the rows."""

from collections.abc import Sequence

import numpy as np

_CELLS_PER_ROW = 2

Amounts = dict[str, np.ndarray]


class GridSums:
    """The keys run from 0 up to `size`."""

    def __init__(self, size: int, names: Sequence[str]) -> None:
        self._size, self._names = size, names
        self._waiting: list[tuple[np.ndarray, Amounts]] = []
        self._rows = 0
        self._grid: dict[str, np.ndarray] | None = None

    def add(self, keys: np.ndarray, **amounts: np.ndarray) -> None:
        self._waiting.append((keys, amounts))
        self._rows += len(keys)
        if self._size <= _CELLS_PER_ROW * self._rows:
            self._grid = self._grid or self._make_grid(self._size)
            while self._waiting:
                _add_rows(self._grid, *self._waiting.pop())

    def finish(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The keys in order, and their sums. A key whose amounts are all zero may be left out."""
        if self._grid:
            keys = np.flatnonzero(np.any([sums != 0 for sums in self._grid.values()], axis=0))
            return keys, {name: sums.take(keys) for name, sums in self._grid.items()}
        every = np.concatenate([np.empty(0, np.int64), *(keys for keys, _ in self._waiting)])
        keys, places = np.unique(every, return_inverse=True)
        grid = self._make_grid(len(keys))
        for own, amounts in self._waiting:
            _add_rows(grid, places[: len(own)], amounts)
            places = places[len(own) :]
        return keys, grid

    def _make_grid(self, size: int) -> dict[str, np.ndarray]:
        return {name: np.zeros(size, np.int64) for name in self._names}


def _add_rows(grid: dict[str, np.ndarray], places: np.ndarray, amounts: Amounts) -> None:
    for name, values in amounts.items():
        np.add.at(grid[name], places, values.astype(np.int64, copy=False))
