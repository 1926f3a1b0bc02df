"""One month of a service's summed tables, from its feeds' records and its summed loads."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow.compute as pc

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.columns import Rows, concatenate
from cabcast.core.counts import BLANK, NO_COUNTS, Cells, Counts, concatenate_counts
from cabcast.core.orders import NO_STATE, State
from cabcast.core.trips import MEASURES, NO_TIME, Measures, MonthGrid, Routes, TripSums
from cabcast.store import paths, spans
from cabcast.store.catalog import BOOKING_TIMES, OPEN_BOOKINGS, STATES, WAITS, Feed, Span
from cabcast.store.facts import name_block, pack_blocks, pack_rows, unpack_blocks
from cabcast.store.measures import STORED
from cabcast.store.records import LiveRecords, read_live

_MEASURED_SHARE = 0.95  # of a day's pickups
_BLOCK_FIELDS = {
    paths.MEASURES: "measures",
    paths.FACTS: "counts",
    paths.ROUTES: "routes",
    paths.ORDERS: "orders",
}


@dataclass(frozen=True)
class OrderSums(Cells):
    unserved: np.ndarray
    cancelled: np.ndarray
    waits: np.ndarray  # the served orders whose wait is known
    wait_seconds: np.ndarray


@dataclass(frozen=True)
class Block:
    """A feed's or a summed load's part of a month. Each table is in order of time."""

    source: str
    counts: Counts
    measures: Measures | None = None
    routes: Routes | None = None
    blanks: Counts = NO_COUNTS
    orders: OrderSums | None = None

    @classmethod
    def of(cls, source: str, sums: TripSums) -> Self:
        return cls(source, sums.measures.counts, sums.measures, sums.routes)

    def cut(self, removed: list[Span]) -> Self:
        def keep(rows: Rows) -> Rows:
            return rows.select(~spans.contain(removed, rows.arrays["times"]))

        measures = self.measures and keep(self.measures)
        return replace(self, counts=keep(self.counts), measures=measures)


@dataclass(frozen=True)
class PackedMonth:
    """A month's files, and what the catalog and the daily table need to know of them."""

    files: dict[str, bytes]  # by table, if it has rows
    days: Counts
    unmeasured: dict[str, list[Span]]


def pack_month(month: str, blocks: Mapping[str, Block]) -> PackedMonth:
    """`blocks` are by their labels."""
    sources, packing = {label: block.source for label, block in blocks.items()}, {}
    with ThreadPoolExecutor(2) as pool:
        for table, name in _BLOCK_FIELDS.items():
            parts = {label: getattr(block, name) for label, block in blocks.items()}
            if any(parts.values()):
                filled = {label: rows for label, rows in parts.items() if rows}
                packing[table] = pool.submit(pack_blocks, filled, sources)
        days = concatenate_counts([block.counts for block in blocks.values()]).sum_by(DAY_SECONDS)
    files = {table: packed.result() for table, packed in packing.items()}
    if blanks := concatenate_counts([block.blanks for block in blocks.values()]):
        files[paths.BLANKS] = pack_rows(Cells(blanks.zones, blanks.zone_codes, blanks.times))
    return PackedMonth(files, days, _find_unmeasured(span_month(month), blocks))


def unpack_block(files: Mapping[str, bytes], label: str, source: str) -> Block:
    def read(table: str, kind: type[Rows]) -> Rows | None:
        return unpack_blocks(files[table], kind).get(label) if table in files else None

    counts = read(paths.FACTS, Counts) or NO_COUNTS
    return Block(source, counts, read(paths.MEASURES, Measures), read(paths.ROUTES, Routes))


def _find_unmeasured(month: Span, blocks: Mapping[str, Block]) -> dict[str, list[Span]]:
    """A day lacks a measure if over 5% of its pickups come from blocks with none of it."""
    midnights = np.arange(month[0], month[1] + 1, DAY_SECONDS)

    def sum_days(rows: Cells, column: str) -> np.ndarray:
        days = np.split(rows.arrays[column], rows.times.searchsorted(midnights))[1:-1]
        return np.array([day.sum() for day in days])

    pickups = sum(sum_days(block.counts, "pickups") for block in blocks.values())
    detailed = [block.measures for block in blocks.values() if block.measures]
    with_pickups = [(rows, sum_days(rows, "pickups")) for rows in detailed]
    found = {}
    for measure in MEASURES[1:]:
        column = STORED[measure].columns[paths.MEASURES]
        measured = sum(own * (sum_days(rows, column) > 0) for rows, own in with_pickups)
        lacking = np.flatnonzero(measured < _MEASURED_SHARE * pickups)
        found[measure] = spans.span_days(midnights[lacking] // DAY_SECONDS)
    return found


@dataclass
class SummedRecords:
    """The spans are whole days, as in the catalog's fields of the same names, but may overlap."""

    blocks: dict[str, Block] = field(default_factory=dict)
    steps: dict[int, list[Span]] = field(default_factory=lambda: defaultdict(list))
    order_days: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    zones: set[str] = field(default_factory=set)  # those with orders that were not served


def sum_records(month: str, records: Path, feeds: list[Feed]) -> SummedRecords:
    """Only served trips are pickups, and only the cells of the past are counts."""
    summed, by_number = SummedRecords(), {feed.number: feed for feed in feeds}
    grids: dict[int, MonthGrid] = defaultdict(lambda: MonthGrid(month))
    cells: dict[int, list[Counts]] = defaultdict(list)
    orders: dict[int, list[OrderSums]] = defaultdict(list)
    for rows in read_live(records):
        is_past = rows.is_past(feeds)
        for step in _list_distinct(rows.step_seconds):
            summed.steps[step] += _span_days(rows.times[(rows.step_seconds == step) & is_past])
        for number in _list_distinct(rows.feed):
            is_own = rows.feed == number
            own, is_own_past = rows.select(is_own), is_past[is_own]
            served = own.select(own.find_states(is_own_past) == State.SERVED)
            if by_number[number].kind == "trips":
                if sums := _sum_orders(own, is_own_past, summed):
                    orders[number].append(sums)
                timed, served = served.select(~served.is_coarse), served.select(served.is_coarse)
                grids[number].add(timed, timed.delays)
                served = replace(served, pickups=np.ones_like(served.times))
            cells[number].append(served.to_counts(served.pickups))
    for number, parts in cells.items():
        block = Block.of(by_number[number].name, grids[number].finish())
        if every := concatenate_counts(parts):
            counts = concatenate_counts([block.counts, every.select(every.pickups != BLANK)])
            blanks = every.select(every.pickups == BLANK).sum_by(SLOT_SECONDS)
            block = replace(block, counts=counts.sum_by(SLOT_SECONDS), blanks=blanks)
        if orders[number]:
            block = replace(block, orders=concatenate(orders[number]).sum_by(SLOT_SECONDS))
        summed.blocks[name_block(number)] = block
    return summed


def _sum_orders(rows: LiveRecords, is_past: np.ndarray, summed: SummedRecords) -> OrderSums | None:
    """The lost work and the waits among these rows. Their days and zones are noted in `summed`."""
    latest = max(rows.booked_times.max(), rows.wanted_times.max())
    if latest == NO_TIME and rows.state.max() == NO_STATE and is_past.all():
        return None  # A plain trip log.
    states = rows.find_states(is_past)
    waits = np.where(states == State.SERVED, rows.waits, -1)
    marks = {
        STATES: rows.state != NO_STATE,
        WAITS: waits >= 0,
        BOOKING_TIMES: rows.booked_times != NO_TIME,
        OPEN_BOOKINGS: states == State.BOOKED,
    }
    for name, has_it in marks.items():
        summed.order_days[name] += _span_days(rows.times[has_it])
    summed.zones.update(rows.zones[n] for n in np.unique(rows.zone_codes[states != State.SERVED]))
    is_unserved, is_cancelled = states == State.UNSERVED, states == State.CANCELLED
    amounts = is_unserved, is_cancelled, waits >= 0, waits.clip(0)
    sums = OrderSums(rows.zones, rows.zone_codes, rows.times, *amounts)
    return sums.select(is_past & (is_unserved | is_cancelled | (waits >= 0)))


def _span_days(times: np.ndarray) -> list[Span]:
    return spans.span_days(_list_distinct(times // DAY_SECONDS))


def _list_distinct(numbers: np.ndarray) -> list[int]:
    """Arrow's hashing takes a tenth of the time of `np.unique`."""
    return sorted(pc.unique(numbers).to_pylist())
