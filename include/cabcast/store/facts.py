"""The fact table: pickups by load, time and zone, in one Parquet file per service and month."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from cabcast.files.columns import (
    codes_to_arrow,
    pack_table,
    to_arrow,
    to_codes,
    to_numpy,
    unpack_table,
)
from cabcast.merging.counted import DAY_SECONDS
from cabcast.zone_ids import sort_zones

# A dense grid is the quickest way to add up, as long as it is not much larger than the rows.
_DENSE_CELLS_PER_ROW = 8


@dataclass(frozen=True)
class Facts:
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
        keys = (steps - first) * width + self.zone_codes
        if keys.max() <= _DENSE_CELLS_PER_ROW * len(keys):
            cells = np.flatnonzero(np.bincount(keys))
            sums = np.bincount(keys, self.pickups)[cells]
        else:
            cells, places = np.unique(keys, return_inverse=True)
            sums = np.bincount(places, self.pickups)
        return replace(
            self,
            times=(cells // width + first) * step_seconds,
            zone_codes=(cells % width).astype(np.int32),
            pickups=sums.astype(np.int64),
        )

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


NO_FACTS = Facts(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.int64), ())


def join_facts(parts: Sequence[Facts]) -> Facts:
    if len(parts) <= 1:
        return parts[0] if parts else NO_FACTS
    zones = sort_zones(zone for part in parts for zone in part.zones)
    parts = [part.recode(zones) for part in parts]
    return Facts(
        np.concatenate([part.times for part in parts]),
        np.concatenate([part.zone_codes for part in parts]),
        np.concatenate([part.pickups for part in parts]),
        zones,
    )


def pack_month(by_load: Mapping[str, Facts], sources: Mapping[str, str]) -> bytes:
    """A month's file, from each load's rows and the name of each load's source."""
    loads = sorted(by_load)
    facts = join_facts([by_load[load] for load in loads]).drop_unused_zones()
    sizes = [len(by_load[load]) for load in loads]
    names = sorted({sources[load] for load in loads})
    source_codes = np.array([names.index(sources[load]) for load in loads], np.int32)
    return pack_table(
        {
            "time": to_arrow((facts.times * 1000).view("datetime64[ms]")),
            "zone": codes_to_arrow(facts.zone_codes, facts.zones),
            "pickups": to_arrow(facts.pickups),
            "source": codes_to_arrow(source_codes.repeat(sizes), names),
            "load": codes_to_arrow(np.arange(len(loads), dtype=np.int32).repeat(sizes), loads),
        }
    )


def unpack_month(content: bytes) -> Facts:
    return _to_facts(unpack_table(content, ["time", "zone", "pickups"]), "time")


def unpack_month_by_load(content: bytes) -> dict[str, Facts]:
    table = unpack_table(content, ["time", "zone", "pickups", "load"])
    facts, (codes, loads) = _to_facts(table, "time"), to_codes(table["load"])
    return {load: facts.select(codes == code) for code, load in enumerate(loads)}


def pack_days(facts: Facts) -> bytes:
    facts = facts.drop_unused_zones()
    return pack_table(
        {
            "date": to_arrow((facts.times // DAY_SECONDS).view("datetime64[D]")),
            "zone": codes_to_arrow(facts.zone_codes, facts.zones),
            "pickups": to_arrow(facts.pickups),
        }
    )


def unpack_days(content: bytes) -> Facts:
    return _to_facts(unpack_table(content), "date").drop_unused_zones()


def _to_facts(table: pa.Table, time_column: str) -> Facts:
    times = to_numpy(table[time_column]).astype("datetime64[s]").view(np.int64)
    codes, zones = to_codes(table["zone"])
    return Facts(times, codes, to_numpy(table["pickups"]), tuple(zones))
