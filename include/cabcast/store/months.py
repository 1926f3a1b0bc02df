"""One month of a service while a change edits it: its records, and the tables of their sums."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.columns import Columns, Rows, concatenate
from cabcast.core.counts import BLANK, Blanks, Counts, concatenate_counts
from cabcast.core.trips import Measures, Routes, sum_trips
from cabcast.store import paths, spans
from cabcast.store.catalog import Span
from cabcast.store.facts import name_block, pack_blocks, pack_rows, unpack_blocks, unpack_rows
from cabcast.store.measures import COLUMNS
from cabcast.store.records import NO_RECORDS, Records, expand_facts
from cabcast.store.snapshot import Change

_MEASURED_SHARE = 0.95  # of a day's pickups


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

    def save(self) -> None:
        """Sums the records again, and writes every table."""
        live = self.records.select(self.records.is_live)
        self._sum_records(live)
        sources = {name_block(feed): feed.name for feed in self._entry.feeds}
        sources |= {load.id: load.source for load in self._entry.summed_loads}
        self._write_blocks(paths.FACTS, self.facts, sources)
        self._write_blocks(paths.MEASURES, self.measures, sources)
        self._write_blocks(paths.ROUTES, self.routes, sources)
        blank = live.select(live.pickups == BLANK)
        self._write(paths.BLANKS, Blanks(blank.zones, blank.zone_codes, blank.times))
        self._write(paths.RECORDS, self.records)
        self._note_steps(live)
        self._note_measures()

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

    def _note_steps(self, live: Records) -> None:
        found = {
            step: _span_days(live.times[live.step_seconds == step])
            for step in np.unique(live.step_seconds).tolist()
        }
        for load in self._entry.summed_loads:
            held = spans.round_to_days(spans.clip(load.spans, self.span))
            found[load.step_seconds] = [*found.get(load.step_seconds, []), *held]
        steps = self._entry.steps
        noted = {s: self._splice(steps.get(s, []), found.get(s, [])) for s in {*steps, *found}}
        self._entry.steps = {step: noted[step] for step in sorted(noted) if noted[step]}

    def _note_measures(self) -> None:
        """A day lacks a measure if a fair part of its pickups come from blocks with none of it."""
        pickups = sum(self._sum_days(rows.times, rows.pickups) for rows in self.facts.values())
        blocks = [
            (rows, self._sum_days(rows.times, rows.pickups)) for rows in self.measures.values()
        ]
        for name, column in COLUMNS.items():
            measured = sum(
                own * (self._sum_days(rows.times, getattr(rows, column)) > 0)
                for rows, own in blocks
            )
            lacking = np.flatnonzero(measured < _MEASURED_SHARE * pickups) * DAY_SECONDS
            before = self._entry.unmeasured.get(name, [])
            self._entry.unmeasured[name] = self._splice(before, _span_days(self.span[0] + lacking))

    def _sum_days(self, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        days = (self.span[1] - self.span[0]) // DAY_SECONDS
        return np.bincount((times - self.span[0]) // DAY_SECONDS, values, days)[:days]

    def _splice(self, before: list[Span], own: Iterable[Span]) -> list[Span]:
        return spans.unite([*spans.subtract(before, [self.span]), *own])

    def _read_blocks(self, table: str, kind: type[Rows]) -> dict[str, Rows]:
        path = self._paths[table]
        return unpack_blocks(self._change.read(path), kind) if self._change.holds(path) else {}

    def _write_blocks(
        self, table: str, blocks: Mapping[str, Columns], sources: Mapping[str, str]
    ) -> None:
        filled = {block: rows for block, rows in blocks.items() if len(rows)}
        self._change.drop(self._paths[table])
        if filled:
            self._change.put(self._paths[table], pack_blocks(filled, sources))

    def _write(self, table: str, rows: Columns) -> None:
        self._change.drop(self._paths[table])
        if len(rows):
            self._change.put(self._paths[table], pack_rows(rows))


def _span_days(times: np.ndarray) -> list[Span]:
    return spans.span_days(times // DAY_SECONDS)
