"""Rows held as one array for each column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np

from cabcast.core.zone_ids import sort_zones

NO_ZONE = -1
# A dense grid is quicker than a sort, as long as it is not much larger than the rows.
_DENSE_CELLS_PER_ROW = 8


@dataclass(frozen=True)
class Columns:
    """Each field is an array, but for `zones`. Those named `*_codes` are places in `zones`."""

    zones: tuple[str, ...]
    zone_codes: np.ndarray

    def __len__(self) -> int:
        return len(self.zone_codes)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in vars(self).items() if name != "zones"}

    def select(self, rows: np.ndarray | slice) -> Self:
        """The result may share memory with these rows."""
        rows = _simplify(rows)
        chosen: dict[str, Any] = {name: _take(array, rows) for name, array in self.arrays.items()}
        return replace(self, **chosen)

    def recode(self, zones: tuple[str, ...]) -> Self:
        """The same rows with their codes pointing into `zones`, which holds all that they use."""
        if zones == self.zones:
            return self
        places = {zone: place for place, zone in enumerate(zones)}
        table = np.array([*(places.get(zone, NO_ZONE) for zone in self.zones), NO_ZONE], np.int32)
        moved: dict[str, Any] = {name: table.take(codes) for name, codes in self._codes.items()}
        return replace(self, zones=zones, **moved)

    def rename_zones(self, names: Sequence[str]) -> Self:
        """With a new name for each zone. Zones that get the same name become one."""
        return replace(self, zones=tuple(names)).recode(sort_zones(names))

    def drop_unused_zones(self) -> Self:
        is_used = np.zeros(len(self.zones) + 1, bool)
        for codes in self._codes.values():
            is_used[codes] = True
        return self.recode(sort_zones(self.zones[code] for code in np.flatnonzero(is_used[:-1])))

    @property
    def _codes(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in self.arrays.items() if name.endswith("_codes")}


Rows = TypeVar("Rows", bound=Columns)


def concatenate(parts: Sequence[Rows]) -> Rows:
    """The rows of one or more parts, in order."""
    if len(parts) == 1:
        return parts[0]
    zones = sort_zones(chain.from_iterable({part.zones for part in parts}))
    arrays = [part.recode(zones).arrays for part in [p for p in parts if len(p)] or parts]
    joined = {name: _join([each[name] for each in arrays]) for name in arrays[0]}
    return type(parts[0])(zones=zones, **joined)


def repeat_value(value: np.generic | np.ndarray, length: int) -> np.ndarray:
    """A read-only column that takes no memory, and stays so when rows are selected or joined."""
    return np.broadcast_to(value, length)


def is_repeated(array: np.ndarray) -> bool:
    return array.strides == (0,) and len(array) > 0


def _simplify(rows: np.ndarray | slice) -> np.ndarray | slice:
    """Consecutive rows as a slice, which needs no copy."""
    if isinstance(rows, slice):
        return rows
    if rows.dtype == bool:
        if rows.all():
            return slice(None)
        rows = np.flatnonzero(rows)
    is_run = len(rows) and rows[0] >= 0 and rows[-1] - rows[0] == len(rows) - 1
    return slice(rows[0], rows[-1] + 1) if is_run and np.all(rows[1:] > rows[:-1]) else rows


def _take(array: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    if isinstance(rows, slice):
        return array[rows]
    return repeat_value(array[0], len(rows)) if is_repeated(array) else array.take(rows)


def _join(arrays: list[np.ndarray]) -> np.ndarray:
    if all(is_repeated(array) and array[0] == arrays[0][0] for array in arrays):
        return repeat_value(arrays[0][0], sum(map(len, arrays)))
    return np.concatenate(arrays) if arrays[1:] else arrays[0]


def list_distinct(numbers: np.ndarray) -> list[int]:
    """In order. It is quick where most rows have the same as the one before."""
    is_new = np.ones(len(numbers), bool)
    is_new[1:] = numbers[1:] != numbers[:-1]
    return np.unique(numbers[is_new]).tolist()


def number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and each key's place among them. As np.unique, but quicker."""
    size = int(keys.max(initial=0)) + 1
    if size <= _DENSE_CELLS_PER_ROW * len(keys):
        is_used = np.zeros(size, bool)
        is_used[keys] = True
        distinct, places = np.flatnonzero(is_used), np.empty(size, np.intp)
        places[distinct] = np.arange(len(distinct))
        return distinct, places.take(keys)
    order = keys.argsort()
    ordered, places = keys.take(order), np.empty(len(keys), np.intp)
    is_first = np.diff(ordered, prepend=-1) != 0
    places[order] = is_first.cumsum() - 1
    return ordered[is_first], places


def add_at(places: np.ndarray, values: np.ndarray | int, size: int) -> np.ndarray:
    """The sum of the whole numbers at each place."""
    sums = np.zeros(size, np.int64)
    np.add.at(sums, places, np.asarray(values, np.int64))
    return sums
