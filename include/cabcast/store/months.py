"""One month of a service as the tables that are read: the sums of its feeds and summed loads."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.columns import Columns, Rows
from cabcast.core.counts import BLANK, NO_COUNTS, Cells, Counts, concatenate_counts
from cabcast.core.orders import State
from cabcast.core.trips import Measures, MonthGrid, Routes, TripSums
from cabcast.core.zone_ids import sort_zones
from cabcast.store import paths, spans
from cabcast.store.catalog import Feed, Span
from cabcast.store.facts import name_block, pack_blocks, pack_rows, unpack_blocks
from cabcast.store.measures import COLUMNS
from cabcast.store.orders import OrderSums, OrderTally
from cabcast.store.records import read_live

_MEASURED_SHARE = 0.95  # of a day's pickups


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

        return replace(
            self, counts=keep(self.counts), measures=self.measures and keep(self.measures)
        )


@dataclass(frozen=True)
class PackedMonth:
    """A month's files, and the little that a change still needs to know of them."""

    files: dict[str, bytes]  # by table, if it has rows
    days: Counts
    unmeasured: dict[str, list[Span]]


@dataclass(frozen=True)
class SummedRecords:
    blocks: dict[str, Block] = field(default_factory=dict)  # of the feeds
    steps: dict[int, list[Span]] = field(default_factory=dict)  # the days that have rows of each
    order_days: dict[str, list[Span]] = field(default_factory=dict)
    zones: tuple[str, ...] = ()  # those with orders that were not served


def pack_month(month: str, blocks: Mapping[str, Block]) -> PackedMonth:
    """`blocks` are by their labels."""
    sources = {label: block.source for label, block in blocks.items()}
    tables: dict[str, dict[str, Columns]] = {
        table: {label: rows for label, block in blocks.items() if (rows := getattr(block, part))}
        for table, part in {
            paths.MEASURES: "measures",
            paths.FACTS: "counts",
            paths.ROUTES: "routes",
            paths.ORDERS: "orders",
        }.items()
    }
    with ThreadPoolExecutor(2) as pool:
        packing = {
            name: pool.submit(pack_blocks, own, sources) for name, own in tables.items() if own
        }
        days = concatenate_counts([block.counts for block in blocks.values()]).sum_by(DAY_SECONDS)
        files = {name: packed.result() for name, packed in packing.items()}
    if blanks := concatenate_counts([block.blanks for block in blocks.values()]):
        files[paths.BLANKS] = pack_rows(Cells(blanks.zones, blanks.zone_codes, blanks.times))
    return PackedMonth(files, days, _find_unmeasured(span_month(month), blocks))


def unpack_block(files: Mapping[str, bytes], label: str, source: str) -> Block:
    def read(table: str, kind: type[Rows]) -> Rows | None:
        return unpack_blocks(files[table], kind).get(label) if table in files else None

    counts = read(paths.FACTS, Counts) or NO_COUNTS
    return Block(source, counts, read(paths.MEASURES, Measures), read(paths.ROUTES, Routes))


def sum_records(month: str, records: Path, feeds: list[Feed]) -> SummedRecords:
    """Only served trips are pickups, and only the cells of the past are counts."""
    by_number, first_day = (
        {feed.number: feed for feed in feeds},
        span_month(month)[0] // DAY_SECONDS,
    )
    grids: dict[int, MonthGrid] = defaultdict(lambda: MonthGrid(month))
    cells: dict[int, list[Counts]] = defaultdict(list)
    days: dict[int, set[int]] = defaultdict(set)
    orders = OrderTally()
    for rows in read_live(records):
        states, is_past = rows.judge(feeds)
        for step in _list_used(rows.step_seconds):
            times = rows.times[(rows.step_seconds == step) & is_past]
            days[step].update(_list_used(times // DAY_SECONDS - first_day))
        for number in _list_used(rows.feed):
            is_own = rows.feed == number
            own = rows.select(is_own & (states == State.SERVED))
            if by_number[number].kind == "trips":
                orders.add(number, rows.select(is_own), states[is_own], is_past[is_own])
                timed = own.select(~own.is_coarse)
                grids[number].add(timed, timed.delays)
                own = own.select(own.is_coarse)
                own = replace(own, pickups=np.ones_like(own.times))
            cells[number].append(Counts(own.zones, own.zone_codes, own.times, own.pickups))
    blocks = {}
    for number, parts in cells.items():
        block = Block.of(by_number[number].name, grids[number].finish())
        if every := concatenate_counts(parts):
            counts = concatenate_counts([block.counts, every.select(every.pickups != BLANK)])
            blanks = every.select(every.pickups == BLANK).sum_by(SLOT_SECONDS)
            block = replace(block, counts=counts.sum_by(SLOT_SECONDS), blanks=blanks)
        blocks[name_block(number)] = replace(block, orders=orders.sum_feed(number))
    steps = {step: spans.span_days([first_day + n for n in own]) for step, own in days.items()}
    return SummedRecords(blocks, steps, orders.list_days(), sort_zones(orders.zones))


def _list_used(numbers: np.ndarray) -> list[int]:
    """Of numbers that are small, and often all the same."""
    if len(numbers) and numbers.min() == numbers.max():
        return [int(numbers[0])]
    return np.flatnonzero(np.bincount(numbers)).tolist()


def _find_unmeasured(month: Span, blocks: Mapping[str, Block]) -> dict[str, list[Span]]:
    """A day lacks a measure if a fair part of its pickups come from blocks with none of it."""
    midnights = np.arange(month[0], month[1] + 1, DAY_SECONDS)

    def sum_days(rows: Cells, column: str) -> np.ndarray:
        days = np.split(rows.arrays[column], rows.times.searchsorted(midnights))[1:-1]
        return np.array([day.sum() for day in days])

    pickups = sum(sum_days(block.counts, "pickups") for block in blocks.values())
    detailed = [
        (n.measures, sum_days(n.measures, "pickups")) for n in blocks.values() if n.measures
    ]
    found = {}
    for name, column in COLUMNS.items():
        measured = sum(own * (sum_days(rows, column) > 0) for rows, own in detailed)
        lacking = np.flatnonzero(measured < _MEASURED_SHARE * pickups)
        found[name] = spans.span_days(midnights[lacking] // DAY_SECONDS)
    return found
