"""Pickups by time and zone: what the merge job makes and the store keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cabcast.core.zone_ids import sort_zones

# A dense grid is the quickest way to add up, as long as it is not much larger than the rows.
_DENSE_CELLS_PER_ROW = 8


@dataclass(frozen=True)
class Counts:
    """Rows of pickups. Times are seconds since 1970 on the local clock."""

    times: np.ndarray
    zone_codes: np.ndarray
    pickups: np.ndarray
    zones: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.times)

    def select(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self,
            times=self.times[rows],
            zone_codes=self.zone_codes[rows],
            pickups=self.pickups[rows],
        )

    def recode(self, zones: tuple[str, ...]) -> Self:
        """The same rows with their codes pointing into `zones`, which holds all that they use."""
        if zones == self.zones:
            return self
        places = {zone: place for place, zone in enumerate(zones)}
        new_codes = np.array([places.get(zone, -1) for zone in self.zones], np.int32)
        return replace(self, zone_codes=new_codes[self.zone_codes], zones=zones)

    def drop_unused_zones(self) -> Self:
        used = np.flatnonzero(np.bincount(self.zone_codes))
        return self.recode(sort_zones(self.zones[code] for code in used))

    def sum_by(self, step_seconds: int) -> Self:
        """One row for each step and zone that has any, in order. Rows of zero stay."""
        if not len(self):
            return self
        steps = self.times // step_seconds
        first, width = steps.min(), len(self.zones)
        cells, sums = _sum_by_key((steps - first) * width + self.zone_codes, self.pickups)
        steps, codes = np.divmod(cells, width)
        return type(self)((steps + first) * step_seconds, codes.astype(np.int32), sums, self.zones)

    def sum_zones(self, step_seconds: int) -> Self:
        """The whole city's pickups in each step that has rows."""
        return replace(self, zone_codes=np.zeros_like(self.zone_codes), zones=("",)).sum_by(
            step_seconds
        )

    def to_grid(self, start: int, steps: int, step_seconds: int) -> np.ndarray:
        """Pickups as steps × zones, zero where there is no row."""
        rows = self.select((self.times >= start) & (self.times < start + steps * step_seconds))
        cells = (rows.times - start) // step_seconds * len(self.zones) + rows.zone_codes
        grid = np.bincount(cells, rows.pickups, steps * len(self.zones))
        return grid.astype(float, copy=False).reshape(steps, len(self.zones))


NO_COUNTS = Counts(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.int64), ())


def concatenate_counts(parts: Sequence[Counts]) -> Counts:
    if len(parts) <= 1:
        return parts[0] if parts else NO_COUNTS
    zones = sort_zones(zone for part in parts for zone in part.zones)
    parts = [part.recode(zones) for part in parts]
    return Counts(
        np.concatenate([part.times for part in parts]),
        np.concatenate([part.zone_codes for part in parts]),
        np.concatenate([part.pickups for part in parts]),
        zones,
    )


def _sum_by_key(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and the sum of each one's values."""
    if keys.max() <= _DENSE_CELLS_PER_ROW * len(keys):
        distinct = np.flatnonzero(np.bincount(keys))
        return distinct, np.bincount(keys, values)[distinct].astype(np.int64)
    # A stable sort is quick on rows that come in sorted runs, as these nearly always do.
    order = keys.argsort(kind="stable")
    keys = keys.take(order)
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys.take(firsts), np.add.reduceat(values.take(order), firsts, dtype=np.int64)
