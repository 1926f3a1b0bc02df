"""Rows held as one array for each column, with their zones as small numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np

from cabcast.core.zone_ids import sort_zones

NO_ZONE = -1


@dataclass(frozen=True)
class Columns:
    """Each field is an array, but for `zones`. Those named `*_codes` are indices into `zones`."""

    zones: tuple[str, ...]
    zone_codes: np.ndarray

    def __len__(self) -> int:
        return len(self.zone_codes)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in vars(self).items() if name != "zones"}

    def select(self, rows: np.ndarray) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        chosen: dict[str, Any] = {name: array.take(places) for name, array in self.arrays.items()}
        return replace(self, **chosen)

    def recode(self, zones: tuple[str, ...]) -> Self:
        """The same rows with their codes pointing into `zones`. Any other zone becomes NO_ZONE."""
        if zones == self.zones:
            return self
        places = {zone: place for place, zone in enumerate(zones)}
        table = np.array([*(places.get(zone, NO_ZONE) for zone in self.zones), NO_ZONE], np.int32)
        moved: dict[str, Any] = {name: table.take(codes) for name, codes in self._codes.items()}
        return replace(self, zones=zones, **moved)

    def keep_zones(self, zones: tuple[str, ...]) -> Self:
        """As `recode`, without the rows of other zones."""
        rows = self.recode(zones)
        return rows.select(rows.zone_codes != NO_ZONE)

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
    arrays = [part.recode(zones).arrays for part in parts]
    joined = {name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]}
    return type(parts[0])(zones=zones, **joined)
