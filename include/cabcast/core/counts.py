"""Sums by time and zone: what the merge job makes and the store keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import xxhash

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import Columns, add_at, concatenate, number_keys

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
        cells, places = number_cells(
            self.zones, values.pop("zone_codes"), values.pop("times"), step_seconds
        )
        sums: dict[str, Any] = {
            name: add_at(places, column, len(cells)) for name, column in values.items()
        }
        return replace(self, zone_codes=cells.zone_codes, times=cells.times, **sums)

    def split_days(self) -> dict[int, Self]:
        """The rows, which are in order of time, by their day since 1970."""
        days = self.times // DAY_SECONDS
        edges = [0, *(np.flatnonzero(days[1:] != days[:-1]) + 1).tolist(), len(self)]
        return {
            int(days[start]): self.select(slice(start, stop)) for start, stop in pairwise(edges)
        }


def number_cells(
    zones: tuple[str, ...], zone_codes: np.ndarray, times: np.ndarray, step_seconds: int
) -> tuple[Cells, np.ndarray]:
    """The distinct cells of some rows, in order, and each row's place among them."""
    steps, width = times // step_seconds, len(zones)
    first = steps.min()
    steps -= first
    # Only the steps in use get a row of the grid, so a few stray times do not make it large.
    length = int(steps.max()) + 1
    is_sparse = length * width > len(steps)
    used_steps, keys = number_keys(steps) if is_sparse else (np.arange(length), steps)
    keys *= width
    keys += zone_codes
    used, places = number_keys(keys)
    rows = used // width
    starts = (used_steps + first) * step_seconds
    return Cells(zones, (used - rows * width).astype(np.int32), starts.take(rows)), places


@dataclass(frozen=True)
class Counts(Cells):
    pickups: np.ndarray

    def sum_zones(self, step_seconds: int) -> Self:
        """The whole city's pickups in each step that has rows."""
        return replace(self, zone_codes=np.zeros_like(self.zone_codes), zones=("",)).sum_by(
            step_seconds
        )

    def take_checksum(self) -> str:
        digest = xxhash.xxh3_64(repr(self.zones).encode())
        for column in (self.times, self.zone_codes, self.pickups):
            digest.update(np.ascontiguousarray(column).data)
        return digest.hexdigest()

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
