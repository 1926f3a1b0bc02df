"""Sums by time and zone: what the merge job makes and the store keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cabcast.core.columns import Columns, concatenate, sum_by_key

BLANK = -1  # in place of a count that is not known


@dataclass(frozen=True)
class Cells(Columns):
    """Rows of whole numbers that add up. Times are seconds since 1970 on the local clock."""

    times: np.ndarray

    def sum_by(self, step_seconds: int) -> Self:
        """One row for each step and zone that has any, in order. Rows of zero stay."""
        if not len(self):
            return self
        values = self.arrays
        steps = values.pop("times") // step_seconds
        first, width = steps.min(), len(self.zones)
        keys = (steps - first) * width + values.pop("zone_codes")
        cells, *sums = sum_by_key(keys, *values.values())
        steps, codes = np.divmod(cells, width)
        return type(self)(self.zones, codes.astype(np.int32), (steps + first) * step_seconds, *sums)


@dataclass(frozen=True)
class Counts(Cells):
    pickups: np.ndarray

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


@dataclass(frozen=True)
class Blanks(Columns):
    """The cells that a count table left blank."""

    times: np.ndarray


NO_COUNTS = Counts((), np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int64))


def concatenate_counts(parts: Sequence[Counts]) -> Counts:
    return concatenate(parts) if parts else NO_COUNTS
