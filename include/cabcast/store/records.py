"""The slim row that the store keeps of each trip in a log, and of each cell in a count table.

A record is one version of a trip or cell, with the run of its feed's loads that held it. So an
export that repeats a trip a hundred times adds no row, and taking a load out uncovers whatever it
had corrected or withdrawn.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cabcast.core.clock import span_month
from cabcast.core.counts import BLANK, Counts
from cabcast.core.orders import NO_STATE, State
from cabcast.core.trips import LONGEST_TRIP_SECONDS, NO_TIME, Trips
from cabcast.store import paths, spans
from cabcast.store.catalog import NEVER, Feed, Load, Span
from cabcast.store.facts import decode_rows, encode_zones, list_columns, mask
from cabcast.store.snapshot import Snapshot
from cabcast.tables.arrow import open_bytes, to_numpy
from cabcast.tables.parquet import open_writer, pack_table

# What a row of a file says. Times are seconds on the local clock, and null is "not said".
STATED = pa.schema(
    {
        "time": pa.int64(),
        "zone": pa.string(),
        "dropoff_time": pa.int64(),
        "dropoff_zone": pa.string(),
        "revenue": pa.float64(),
        "pickups": pa.int64(),  # of a count table's cell
        "id": pa.uint64(),  # a hash, as is the vehicle
        "vehicle": pa.uint64(),
        "updated_time": pa.int64(),
        "state": pa.int8(),
        "booked_time": pa.int64(),
        "wanted_time": pa.int64(),
        "pickup_time": pa.int64(),  # when the cab came, in a log that has other times too
    }
)
_KEPT = pa.schema(
    {
        "is_id_shared": pa.bool_(),  # its file gave the id to other trips too
        "is_id_numbered": pa.bool_(),  # its file's ids counted from 1, as row numbers do
        "step_seconds": pa.int32(),
        "is_coarse": pa.bool_(),  # a trip known only by step and zone, or a cell of a guessed step
        "key": pa.int64(),  # the same in all versions of a trip or cell
        "feed": pa.int32(),
        "first_load": pa.int32(),
        "last_load": pa.int32(),
        "arrived_by": pa.int64(),  # the end of the earliest export that held it
        "withdrawn_by": pa.int32(),  # a load
        "is_current": pa.bool_(),
    }
)
RECORD = pa.unify_schemas([STATED, _KEPT])
IS_LIVE = "is_current AND withdrawn_by IS NULL"
KEYS_PER_LOAD = 1 << 32


@dataclass(frozen=True)
class LiveRecords(Trips):
    """The records that are current and not withdrawn. Only a filled cell has `pickups`."""

    pickups: np.ndarray
    feed: np.ndarray
    step_seconds: np.ndarray
    is_coarse: np.ndarray
    arrived_by: np.ndarray
    state: np.ndarray
    booked_times: np.ndarray
    wanted_times: np.ndarray
    pickup_times: np.ndarray

    @property
    def waits(self) -> np.ndarray:
        """The seconds from the wanted time until the cab came, or -1. An early cab has 0."""
        is_known = (self.wanted_times != NO_TIME) & (self.pickup_times != NO_TIME)
        waits = np.maximum(self.pickup_times - self.wanted_times, 0)
        return np.where(is_known & (waits <= LONGEST_TRIP_SECONDS), waits, -1)

    @property
    def delays(self) -> np.ndarray | None:
        """The seconds from each row's time until its cab came. None if no cab came later."""
        is_late = self.pickup_times > self.times
        return np.where(is_late, self.pickup_times - self.times, 0) if is_late.any() else None

    def is_past(self, feeds: Sequence[Feed]) -> np.ndarray:
        """Whether each row's feed is known beyond its time."""
        known_until = np.full(max(feed.number for feed in feeds) + 1, NEVER)
        known_until[[feed.number for feed in feeds]] = [feed.known_until for feed in feeds]
        return self.times < known_until[self.feed]

    def find_states(self, is_past: np.ndarray) -> np.ndarray:
        """Each row's state now, by the rule of `select_state`."""
        unless_stated = np.where(is_past, np.int8(State.SERVED), np.int8(State.BOOKED))
        return np.where(self.state > State.SERVED, self.state, unless_stated)


def select_state(known_until: str) -> str:
    """SQL for a record's state. A served or stateless row is booked while it is in the future."""
    unless_stated = f"if(time < {known_until}, {State.SERVED}, {State.BOOKED})"
    return f"if(state > {State.SERVED}, state, {unless_stated})"


def fill_columns(
    columns: Mapping[str, object], schema: pa.Schema, rows: int
) -> dict[str, pa.Array]:
    """Each given column is an array, or one value for all rows. The others are null."""

    def fill(field: pa.Field) -> pa.Array:
        given = columns.get(field.name)
        if isinstance(given, np.ndarray):
            return pa.array(given, field.type)
        if isinstance(given, pa.Array | pa.ChunkedArray):
            return given
        if given is None:
            return pa.nulls(rows, field.type)
        return pa.repeat(given, rows).cast(field.type)

    return {field.name: fill(field) for field in schema}


def state_cells(cells: Counts) -> dict[str, object]:
    zones = encode_zones(cells.zone_codes, cells.zones)
    pickups = mask(cells.pickups, cells.pickups == BLANK)
    return {"time": cells.times, "zone": zones, "pickups": pickups}


def expand_counts(counts: Counts, feed: int, loads: Sequence[Load]) -> pa.Table:
    """Stand-in records for counts whose own are lost or were never kept. Oldest load first."""
    is_cells = loads[-1].is_count_table
    rows = counts if is_cells else counts.select(np.arange(len(counts)).repeat(counts.pickups))
    # A row is taken to be held by each load from the first that covers it to the last.
    first, last = np.zeros((2, len(rows)), int)
    for ends, order in ((first, reversed(range(len(loads)))), (last, range(len(loads)))):
        for place in order:
            held = spans.round_to_steps(loads[place].feeds[feed], loads[place].step_seconds)
            ends[spans.contain(held, rows.times)] = place
    numbers = np.array([load.number for load in loads])
    random = np.random.default_rng([feed, *numbers, abs(rows.times[0])])
    columns = state_cells(rows) | {
        "is_id_shared": False,
        "is_id_numbered": False,
        "step_seconds": np.array([load.step_seconds for load in loads])[last],
        "is_coarse": not is_cells,
        "key": random.integers(-(1 << 63), 0, len(rows)),  # below zero, where no load puts a key
        "feed": feed,
        "first_load": numbers[first],
        "last_load": numbers[last],
        "arrived_by": np.array([load.known_end for load in loads])[last],
        "is_current": True,
    }
    filled = fill_columns(columns if is_cells else columns | {"pickups": None}, RECORD, len(rows))
    return pa.table(filled).cast(RECORD)


def pack_records(parts: Sequence[pa.Table]) -> bytes:
    table = pa.concat_tables([RECORD.empty_table(), *parts])
    return pack_table({name: table[name] for name in RECORD.names})


def write_months(batches: Iterable[pa.RecordBatch], files: Mapping[str, Path]) -> set[str]:
    """Each record goes to its month's file. Returns the months that have any."""
    writers: dict[str, pq.ParquetWriter] = {}
    with ExitStack() as stack:
        for batch in batches:
            batch, times = batch.cast(RECORD), to_numpy(batch["time"])
            for month in spans.list_months([(int(times.min()), int(times.max()) + 1)]):
                if (is_own := spans.contain([span_month(month)], times)).any():
                    if month not in writers:
                        writers[month] = stack.enter_context(open_writer(files[month], RECORD))
                    writers[month].write_batch(batch if is_own.all() else batch.filter(is_own))
    return set(writers)


def read_live(source: Path | pa.NativeFile) -> Iterator[LiveRecords]:
    """A month's file, a batch at a time."""
    names = [*list_columns(LiveRecords), "is_current", "withdrawn_by"]
    with pq.ParquetFile(source, read_dictionary=["zone", "dropoff_zone"], pre_buffer=False) as file:
        for group in range(file.num_row_groups):
            rows = file.read_row_group(group, names)
            is_live = pc.and_(rows["is_current"], rows["withdrawn_by"].is_null())
            if not pc.all(is_live).as_py():
                rows = rows.filter(is_live)
            if len(rows):
                yield decode_rows(rows, LiveRecords, pickups=BLANK, state=NO_STATE)


def read_records(snapshot: Snapshot, service: str, days: list[Span]) -> Iterator[LiveRecords]:
    """The live records in these spans, each in the state that it is in now."""
    feeds = snapshot.catalog.services[service].feeds
    for content in snapshot.read_months(paths.RECORDS, service, days):
        for rows in read_live(open_bytes(content)):
            rows = rows.select(spans.contain(days, rows.times))
            yield replace(rows, state=rows.find_states(rows.is_past(feeds)))
