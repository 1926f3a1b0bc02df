"""One month of a service: its records and summed loads, added up into the tables that are read."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.columns import Columns, Rows
from cabcast.core.counts import BLANK, NO_COUNTS, Cells, Counts, concatenate_counts
from cabcast.core.trips import Measures, MonthGrid, Routes, TripSums
from cabcast.store import paths, spans
from cabcast.store.catalog import Service, Span
from cabcast.store.facts import name_block, pack_blocks, pack_rows, unpack_blocks
from cabcast.store.measures import COLUMNS
from cabcast.store.records import read_live
from cabcast.store.snapshot import Change

_MEASURED_SHARE = 0.95  # of a day's pickups

Key = TypeVar("Key")


@dataclass(frozen=True)
class Block:
    """A feed's or a summed load's part of a month. Each table is in order of time."""

    counts: Counts
    measures: Measures | None = None
    routes: Routes | None = None

    @classmethod
    def of(cls, sums: TripSums) -> Self:
        return cls(sums.measures.counts, sums.measures, sums.routes)

    def cut(self, removed: list[Span]) -> Self:
        def keep(rows: Rows) -> Rows:
            return rows.select(~spans.contain(removed, rows.arrays["times"]))

        return replace(
            self, counts=keep(self.counts), measures=self.measures and keep(self.measures)
        )


@dataclass(frozen=True)
class PackedMonth:
    """A month's files, and the little that a change still needs to know of them."""

    span: Span
    days: Counts
    steps: dict[int, list[Span]]
    unmeasured: dict[str, list[Span]]
    files: dict[str, bytes | None]  # None for an empty table

    def save(self, change: Change, entry: Service) -> None:
        for path, content in self.files.items():
            change.drop(path)
            if content:
                change.put(path, content)
        steps = self._splice(entry.steps, self.steps)
        entry.steps = {step: steps[step] for step in sorted(steps) if steps[step]}
        entry.unmeasured = self._splice(entry.unmeasured, self.unmeasured)

    def _splice(
        self, before: dict[Key, list[Span]], own: dict[Key, list[Span]]
    ) -> dict[Key, list[Span]]:
        return {
            key: spans.unite([*spans.subtract(before.get(key, []), [self.span]), *own.get(key, [])])
            for key in before | own
        }


class Month:
    def __init__(self, change: Change, service: str, name: str) -> None:
        self.name, self.span = name, span_month(name)
        # The blocks of summed loads that this change makes, by id. Each is read when it is needed.
        self.new_blocks: dict[str, Callable[[], Block]] = {}
        self._change, self._entry = change, change.catalog.services[service]
        self._paths = {table: paths.monthly(table, service, name) for table in paths.SUMS}

    def read_block(self, load_id: str) -> Block:
        if load_id in self.new_blocks:
            return self.new_blocks[load_id]()
        return self._stored_blocks.get(load_id, Block(NO_COUNTS))

    def pack(self, records: Path | None) -> PackedMonth:
        """Makes every table again. It changes nothing outside itself."""
        summed = [load for load in self._entry.loads if spans.clip(load.spans, self.span)]
        blocks = {load.id: self.read_block(load.id) for load in summed}
        steps: dict[int, list[Span]] = defaultdict(list)
        for load in summed:
            steps[load.step_seconds] += spans.round_to_days(spans.clip(load.spans, self.span))
        of_feeds, blanks = self._sum_records(records, steps) if records else ({}, NO_COUNTS)
        blocks |= of_feeds

        sources = {name_block(feed.number): feed.name for feed in self._entry.feeds}
        sources |= {load.id: load.source for load in summed}
        tables: dict[str, Mapping[str, Columns | None]] = {
            paths.FACTS: {label: block.counts for label, block in blocks.items()},
            paths.MEASURES: {label: block.measures for label, block in blocks.items()},
            paths.ROUTES: {label: block.routes for label, block in blocks.items()},
        }
        files: dict[str, bytes | None] = dict.fromkeys(self._paths.values())
        for table, parts in tables.items():
            if filled := {label: rows for label, rows in parts.items() if rows}:
                files[self._paths[table]] = pack_blocks(filled, sources)
        if blanks:
            files[self._paths[paths.BLANKS]] = pack_rows(
                Cells(blanks.zones, blanks.zone_codes, blanks.times)
            )
        days = concatenate_counts([block.counts for block in blocks.values()]).sum_by(DAY_SECONDS)
        return PackedMonth(self.span, days, steps, self._find_unmeasured(blocks), files)

    def _sum_records(
        self, records: Path, steps: dict[int, list[Span]]
    ) -> tuple[dict[str, Block], Counts]:
        """Each feed's block, and the blank cells. It adds the days of each step to `steps`."""
        is_log = {feed.number: feed.kind == "trips" for feed in self._entry.feeds}
        grids: dict[int, MonthGrid] = defaultdict(lambda: MonthGrid(self.name))
        counts: dict[int, list[Counts]] = defaultdict(list)
        blanks = []
        for rows in read_live(records):
            for step in np.flatnonzero(np.bincount(rows.step_seconds)).tolist():
                steps[step] += self._list_days(rows.times[rows.step_seconds == step])
            for feed in np.flatnonzero(np.bincount(rows.feed)).tolist():
                own = rows.select(rows.feed == feed)
                if is_log[feed]:
                    grids[feed].add(own.select(~own.is_coarse))
                    own = own.select(own.is_coarse)
                pickups = np.ones_like(own.times) if is_log[feed] else own.pickups
                cells = Counts(own.zones, own.zone_codes, own.times, pickups)
                counts[feed].append(cells.select(pickups != BLANK))
                blanks.append(cells.select(pickups == BLANK))
        blocks = {}
        for feed, parts in counts.items():
            block = Block.of(grids[feed].finish())
            if any(parts):
                whole = concatenate_counts([block.counts, *parts]).sum_by(SLOT_SECONDS)
                block = replace(block, counts=whole)
            blocks[name_block(feed)] = block
        return blocks, concatenate_counts(blanks).sum_by(SLOT_SECONDS)

    def _find_unmeasured(self, blocks: Mapping[str, Block]) -> dict[str, list[Span]]:
        """A day lacks a measure if a fair part of its pickups come from blocks with none of it."""
        pickups = sum(self._sum_days(block.counts, "pickups") for block in blocks.values())
        measures = [block.measures for block in blocks.values() if block.measures]
        found = {}
        for name, column in COLUMNS.items():
            measured = sum(
                self._sum_days(rows, "pickups") * (self._sum_days(rows, column) > 0)
                for rows in measures
            )
            lacking = np.flatnonzero(measured < _MEASURED_SHARE * pickups)
            found[name] = spans.span_days(self.span[0] // DAY_SECONDS + lacking)
        return found

    def _sum_days(self, rows: Cells, column: str) -> np.ndarray:
        edges = rows.times.searchsorted(np.arange(self.span[0], self.span[1] + 1, DAY_SECONDS))
        return np.array([day.sum() for day in np.split(rows.arrays[column], edges)[1:-1]])

    def _list_days(self, times: np.ndarray) -> list[Span]:
        days = np.flatnonzero(np.bincount((times - self.span[0]) // DAY_SECONDS))
        return spans.span_days(self.span[0] // DAY_SECONDS + days)

    @cached_property
    def _stored_blocks(self) -> dict[str, Block]:
        def read(table: str, kind: type[Rows]) -> dict[str, Rows]:
            path = self._paths[table]
            return unpack_blocks(self._change.read(path), kind) if self._change.holds(path) else {}

        measures, routes = read(paths.MEASURES, Measures), read(paths.ROUTES, Routes)
        return {
            label: Block(counts, measures.get(label), routes.get(label))
            for label, counts in read(paths.FACTS, Counts).items()
        }
