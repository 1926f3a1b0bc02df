"""Rows held as one array for each column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from cabcast.core.zone_ids import sort_zones

NO_ZONE = -1
# A dense grid is the quickest way to add up, as long as it is not much larger than the rows.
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
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        chosen: dict[str, Any] = {name: array[rows] for name, array in self.arrays.items()}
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
    zones = sort_zones(zone for part in parts for zone in part.zones)
    arrays = [part.recode(zones).arrays for part in parts]
    joined = {name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]}
    return type(parts[0])(zones=zones, **joined)


def sum_by_key(keys: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
    """The distinct keys in order, and then for each column the sum of each key's values."""
    if not len(keys):
        return [keys, *(column.astype(np.int64) for column in columns)]
    if keys.max() * len(columns) <= _DENSE_CELLS_PER_ROW * len(keys):
        distinct = np.flatnonzero(np.bincount(keys))
        sums = (np.bincount(keys, column)[distinct].astype(np.int64) for column in columns)
        return [distinct, *sums]
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits < 63:
        # Sorting keys that carry their row's number is several times quicker than argsort.
        keys = np.sort(keys.astype(np.int64) << bits | np.arange(len(keys)))
        order = keys & (1 << bits) - 1
        keys >>= bits
    else:
        order = keys.argsort()
        keys = keys.take(order)
    lasts = np.flatnonzero(np.append(keys[1:] != keys[:-1], True))
    totals = (column.take(order).cumsum(dtype=np.int64).take(lasts) for column in columns)
    return [keys.take(lasts), *(np.diff(total, prepend=0) for total in totals)]
