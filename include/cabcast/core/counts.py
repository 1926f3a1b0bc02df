"""Pickups by time and zone, and how they are summed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cabcast.core.columns import Columns, concatenate

BLANK = -1  # in place of a count that is not known
_CELLS_PER_ROW = 2  # With more cells than this for each row, a dense grid wastes memory.

Amounts = dict[str, np.ndarray]


class GridSums:
    """Sums integers by a key in `range(size)`: in a dense grid once there are rows enough."""

    def __init__(self, size: int, names: Sequence[str]) -> None:
        self._size, self._names = size, names
        self._waiting: list[tuple[np.ndarray, Amounts]] = []
        self._rows = 0
        self._grid: Amounts | None = None

    def add(self, keys: np.ndarray, **amounts: np.ndarray) -> None:
        self._waiting.append((keys, amounts))
        self._rows += len(keys)
        if self._size <= _CELLS_PER_ROW * self._rows:
            self._grid = self._grid or self._make_grid(self._size)
            while self._waiting:
                _add_rows(self._grid, *self._waiting.pop())

    def finish(self) -> tuple[np.ndarray, Amounts]:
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

    def _make_grid(self, size: int) -> Amounts:
        return {name: np.zeros(size, np.int64) for name in self._names}


def _add_rows(grid: Amounts, places: np.ndarray, amounts: Amounts) -> None:
    for name, values in amounts.items():
        np.add.at(grid[name], places, values.astype(np.int64, copy=False))


@dataclass(frozen=True)
class Cells(Columns):
    times: np.ndarray  # seconds since 1970 on the local clock

    def to_counts(self, values: np.ndarray) -> "Counts":
        return Counts(self.zones, self.zone_codes, self.times, values)

    def sum_by(self, step_seconds: int) -> Self:
        """One row for each step and zone that has any, in order. Rows of zero stay."""
        if not len(self):
            return self
        steps, width = self.times // step_seconds, len(self.zones)
        first = steps.min()
        keys = (steps - first) * width + self.zone_codes
        amounts = {n: each for n, each in self.arrays.items() if n not in ("zone_codes", "times")}
        grid = GridSums(int(keys.max()) + 1, ("rows", *amounts))
        grid.add(keys, rows=np.ones_like(keys), **amounts)
        keys, sums = grid.finish()
        times, codes = (keys // width + first) * step_seconds, (keys % width).astype(np.int32)
        return type(self)(self.zones, codes, times, **{name: sums[name] for name in amounts})


@dataclass(frozen=True)
class Counts(Cells):
    pickups: np.ndarray

    def sum_zones(self, step_seconds: int) -> Self:
        """The whole city's pickups in each step that has rows."""
        city = replace(self, zones=("",), zone_codes=np.zeros_like(self.zone_codes))
        return city.sum_by(step_seconds)

    def to_grid(self, start: int, steps: int, step_seconds: int) -> np.ndarray:
        """Pickups as steps × zones, zero where there is no row."""
        rows = self.select((self.times >= start) & (self.times < start + steps * step_seconds))
        cells = (rows.times - start) // step_seconds * len(self.zones) + rows.zone_codes
        grid = np.bincount(cells, rows.pickups, steps * len(self.zones))
        return grid.astype(float, copy=False).reshape(steps, len(self.zones))


@dataclass(frozen=True)
class Grid:
    """Pickups, or another measure, at regular times. NaN is unknown."""

    times: np.ndarray  # datetime64[s]
    zones: tuple[str, ...]
    pickups: np.ndarray  # times × zones

    @property
    def seconds(self) -> np.ndarray:
        return self.times.view(np.int64)


NO_COUNTS = Counts((), np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int64))


def concatenate_counts(parts: Sequence[Counts]) -> Counts:
    return concatenate(parts) if parts else NO_COUNTS
