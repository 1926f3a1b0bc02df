"""The slim row that the store keeps of each trip in a log, and of each cell in a count table.

A record is one version of a trip or cell, with the run of its feed's loads that held it. Of the
records with one key, that of the latest load is current. So taking a load out uncovers whatever it
had corrected or withdrawn, and an export that repeats a trip a hundred times adds no row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import xxhash

from cabcast.core.clock import SLOT_SECONDS
from cabcast.core.columns import NO_ZONE, Columns, repeat_value
from cabcast.core.counts import NO_COUNTS, Counts
from cabcast.core.trips import NO_TIME, LoggedTrips
from cabcast.store.catalog import Load


@dataclass(frozen=True)
class Records(LoggedTrips):
    pickups: np.ndarray  # 1 for a trip; BLANK for a cell without a count
    step_seconds: np.ndarray
    is_trip: np.ndarray
    is_rough: np.ndarray  # a trip known only by its step and zone, or a cell of a guessed step
    is_numbered: np.ndarray  # whether its file's ids counted from 1
    keys: np.ndarray
    feeds: np.ndarray
    sources: np.ndarray  # a hash of the path
    first_loads: np.ndarray
    last_loads: np.ndarray
    arrived_by: np.ndarray  # the end of the earliest export that held it
    is_withdrawn: np.ndarray
    is_current: np.ndarray

    @property
    def counts(self) -> Counts:
        return Counts(self.zones, self.zone_codes, self.times, self.pickups)

    @property
    def is_live(self) -> np.ndarray:
        return self.is_current & ~self.is_withdrawn

    def fill(self, **values: object) -> Self:
        """With one value, or an array, for each of some columns."""
        filled: dict[str, Any] = {
            name: repeat_value(np.asarray(value, getattr(self, name).dtype), len(self))
            for name, value in values.items()
        }
        return replace(self, **filled)


_DEFAULTS: dict[str, np.generic] = {
    "dropoff_times": np.int64(NO_TIME),
    "dropoff_codes": np.int32(NO_ZONE),
    "revenue": np.float64("nan"),
    "pickups": np.int64(1),
    "step_seconds": np.int32(SLOT_SECONDS),
    "is_current": np.True_,
    **dict.fromkeys(("ids", "vehicles", "sources"), np.uint64(0)),
    **dict.fromkeys(("keys", "arrived_by"), np.int64(0)),
    **dict.fromkeys(("feeds", "first_loads", "last_loads"), np.int32(0)),
    **dict.fromkeys(("is_trip", "is_rough", "is_numbered", "is_withdrawn"), np.False_),
}


def make_records(rows: Columns) -> Records:
    """Trips or counts as records that no load holds yet."""
    given = vars(rows)
    columns: dict[str, Any] = {
        name: given[name] if name in given else repeat_value(_DEFAULTS[name], len(rows))
        for name in (field.name for field in fields(Records))
    }
    return Records(**columns)


NO_RECORDS = make_records(NO_COUNTS)


def stamp(records: Records, load: Load) -> Records:
    """As one load's rows, each with a key of its own."""
    return records.fill(
        keys=(load.number << 32) + np.arange(len(records)),
        sources=xxhash.xxh3_64_intdigest(load.source.encode()),
        first_loads=load.number,
        last_loads=load.number,
        arrived_by=load.end,
        step_seconds=load.step_seconds,
        is_trip=not load.is_count_table,
    )


def expand_facts(facts: Counts, load: Load) -> Records:
    """The records of a load of version 1, which kept only sums."""
    records = make_records(facts)
    if not load.is_count_table:
        each = np.arange(len(facts)).repeat(facts.pickups)
        records = records.select(each).fill(pickups=1, is_rough=True)
    return stamp(records, load).fill(feeds=next(iter(load.feeds)))


def take_out(records: Records, removed: Sequence[Load], left: Sequence[Load]) -> Records:
    """The records as they would be had the `removed` loads never come."""
    gone = [load.number for load in removed]
    last_loads = records.last_loads.copy()
    for feed in np.unique(records.feeds).tolist():
        numbers = np.array([0, *sorted(load.number for load in left if feed in load.feeds)])
        rows = np.flatnonzero((records.feeds == feed) & np.isin(last_loads, gone))
        last_loads[rows] = numbers[np.searchsorted(numbers, last_loads[rows]) - 1]
    records = replace(records, last_loads=last_loads).select(last_loads >= records.first_loads)
    order = np.lexsort((~records.is_withdrawn, records.last_loads, records.keys))
    is_current = np.zeros(len(records), bool)
    is_current[order[np.diff(records.keys[order], append=-1) != 0]] = True
    return replace(records, is_current=is_current)
