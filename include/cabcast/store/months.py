"""One month of a service while a change edits it: its records, and the tables of their sums."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.columns import Columns, Rows, concatenate, list_distinct
from cabcast.core.counts import BLANK, Blanks, Counts, concatenate_counts
from cabcast.core.trips import Measures, Routes, sum_trips
from cabcast.store import paths, spans
from cabcast.store.catalog import Service, Span
from cabcast.store.facts import name_block, pack_blocks, pack_rows, unpack_blocks, unpack_rows
from cabcast.store.measures import COLUMNS
from cabcast.store.records import NO_RECORDS, Records, expand_facts
from cabcast.store.snapshot import Change

_MEASURED_SHARE = 0.95  # of a day's pickups

Key = TypeVar("Key")


@dataclass(frozen=True)
class PackedMonth:
    """A month's files, and the little that a change still needs to know of them."""

    span: Span
    days: Counts
    totals: Counts  # the whole city's, by five minutes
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
    """Each table is read when it is first needed."""

    def __init__(self, change: Change, service: str, name: str) -> None:
        self.span = span_month(name)
        self._change, self._entry = change, change.catalog.services[service]
        self._paths = {table: paths.monthly(table, service, name) for table in paths.MONTHLY}

    @cached_property
    def facts(self) -> dict[str, Counts]:
        return self._read_blocks(paths.FACTS, Counts)

    @cached_property
    def measures(self) -> dict[str, Measures]:
        return self._read_blocks(paths.MEASURES, Measures)

    @cached_property
    def routes(self) -> dict[str, Routes]:
        return self._read_blocks(paths.ROUTES, Routes)

    @cached_property
    def records(self) -> Records:
        if self._change.holds(self._paths[paths.RECORDS]):
            return unpack_rows(self._change.read(self._paths[paths.RECORDS]), Records)
        old = [load for load in self._entry.loads if load.feeds and load.id in self.facts]
        return concatenate([NO_RECORDS, *(expand_facts(self.facts[load.id], load) for load in old)])

    def join_facts(self) -> Counts:
        return concatenate_counts(list(self.facts.values()))

    def count_held_rows(self) -> int:
        read = vars(self)
        return sum(map(len, [read.get("records", ()), *read.get("facts", {}).values()]))

    def pack(self) -> PackedMonth:
        """Sums the records again, and makes every table. It changes nothing outside itself."""
        live = self.records.select(self.records.is_live)
        self._sum_records(live)
        sources = {name_block(feed): feed.name for feed in self._entry.feeds}
        sources |= {load.id: load.source for load in self._entry.summed_loads}
        blank = live.select(live.pickups == BLANK)
        summed: dict[str, Mapping[str, Columns]] = {
            paths.MEASURES: self.measures,
            paths.FACTS: self.facts,
            paths.ROUTES: self.routes,
        }
        rows = {
            paths.BLANKS: Blanks(blank.zones, blank.zone_codes, blank.times),
            paths.RECORDS: self.records,
        }
        with ThreadPoolExecutor(2) as pool:
            tables = {table: pool.submit(pack_rows, own) for table, own in rows.items() if len(own)}
            for table, blocks in summed.items():
                if filled := {block: own for block, own in blocks.items() if len(own)}:
                    tables[table] = pool.submit(pack_blocks, filled, sources)
            facts = self.join_facts()
            return PackedMonth(
                self.span,
                facts.sum_by(DAY_SECONDS),
                facts.sum_zones(SLOT_SECONDS),
                self._find_steps(live),
                self._find_unmeasured(),
                {p: tables[t].result() if t in tables else None for t, p in self._paths.items()},
            )

    def _sum_records(self, live: Records) -> None:
        summed = {load.id for load in self._entry.summed_loads}
        if summed.isdisjoint(self.facts):
            self.measures, self.routes = {}, {}  # Nothing in them is kept, so they are not read.
        for blocks in (self.facts, self.measures, self.routes):
            for block in blocks.keys() - summed:
                del blocks[block]
        for feed in self._entry.feeds:
            own = (live.feeds == feed.number) & (live.pickups != BLANK)
            if own.any():
                self.facts[name_block(feed)] = live.counts.select(own).sum_by(SLOT_SECONDS)
            detailed = own & live.is_trip & ~live.is_rough
            if detailed.any():
                sums = sum_trips(live if detailed.all() else live.select(detailed))
                self.measures[name_block(feed)] = sums.measures
                self.routes[name_block(feed)] = sums.routes

    def _find_steps(self, live: Records) -> dict[int, list[Span]]:
        found = {
            step: _span_days(live.select(live.step_seconds == step).times)
            for step in list_distinct(live.step_seconds)
        }
        for load in self._entry.summed_loads:
            held = spans.round_to_days(spans.clip(load.spans, self.span))
            found[load.step_seconds] = [*found.get(load.step_seconds, []), *held]
        return found

    def _find_unmeasured(self) -> dict[str, list[Span]]:
        """A day lacks a measure if a fair part of its pickups come from blocks with none of it."""
        pickups = sum(self._sum_days(rows.times, rows.pickups) for rows in self.facts.values())
        blocks = [
            (rows, self._sum_days(rows.times, rows.pickups)) for rows in self.measures.values()
        ]
        found = {}
        for name, column in COLUMNS.items():
            measured = sum(
                own * (self._sum_days(rows.times, getattr(rows, column)) > 0)
                for rows, own in blocks
            )
            lacking = np.flatnonzero(measured < _MEASURED_SHARE * pickups) * DAY_SECONDS
            found[name] = _span_days(self.span[0] + lacking)
        return found

    def _sum_days(self, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`times` are in order."""
        edges = times.searchsorted(np.arange(self.span[0], self.span[1] + 1, DAY_SECONDS))
        return np.array([values[start:stop].sum() for start, stop in pairwise(edges)])

    def _read_blocks(self, table: str, kind: type[Rows]) -> dict[str, Rows]:
        path = self._paths[table]
        return unpack_blocks(self._change.read(path), kind) if self._change.holds(path) else {}


def _span_days(times: np.ndarray) -> list[Span]:
    return spans.span_days(times // DAY_SECONDS)
