"""One service's loads and their rows while a change edits them."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from cabcast.core.clock import DAY_SECONDS, span_month
from cabcast.core.counts import NO_COUNTS, Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_SPAN_YEARS, MAX_ZONES
from cabcast.engine.local import count_cores
from cabcast.store import paths, spans
from cabcast.store.catalog import Load, Service, Span
from cabcast.store.coverage.known_days import update_coverage
from cabcast.store.database import Database
from cabcast.store.facts import pack_days, unpack_days
from cabcast.store.journal import Journal
from cabcast.store.months import Block, PackedMonth, pack_month, sum_records, unpack_block
from cabcast.store.record_files import RecordFiles
from cabcast.store.snapshot import Change

_MOST_MONTHS_AT_ONCE = 4

Key = TypeVar("Key")


class FactWriter:
    """Reads a month's files only when they are needed, and writes only the months that changed."""

    def __init__(self, change: Change, service: str) -> None:
        self.entry = change.catalog.services.setdefault(service, Service())
        self.service = service
        self.database: Database = change.database
        self.journal = Journal(change, service)
        self.records = RecordFiles(change, service, self.database)
        path = paths.daily(service)
        self._days = unpack_days(change.read(path)) if change.holds(path) else NO_COUNTS
        self.zones = self._days.zones
        self._change = change
        # What this change makes of summed loads, by month and id. Each is read when it is needed.
        self._new: dict[tuple[str, str], Callable[[], PackedMonth]] = {}
        self._touched: list[Span] = []

    def touch(self, changed: Iterable[Span]) -> None:
        """Marks time whose sums and coverage must be worked out again."""
        self._touched = spans.unite([*self._touched, *spans.round_to_days(changed)])

    def add(self, load: Load, read_sums: Callable[[], PackedMonth] | None = None) -> None:
        """`read_sums` gives a TLC month's. Any other load's rows are among the records."""
        self.journal.add(load)
        self.entry.loads_made = load.number
        self.entry.exported = spans.round_to_days([*self.entry.exported, (load.start, load.end)])
        self.touch(load.spans)
        if read_sums:
            self._new[str(load.month), load.id] = read_sums

    def read_summed(self, load: Load, month: str) -> Block:
        if read := self._new.get((month, load.id)):
            return unpack_block(read().files, load.id, load.source)
        own = {table: paths.monthly(table, self.service, month) for table in paths.SUMS}
        files = {table: self._change.read(p) for table, p in own.items() if self._change.holds(p)}
        return unpack_block(files, load.id, load.source)

    def cut_summed(self, load: Load, cut: list[Span]) -> None:
        """Takes some time out of a summed load."""
        self.journal.remove(load)
        self.touch(lost := spans.intersect(load.spans, cut))
        if left := spans.subtract(load.spans, cut):
            self.journal.add(msgspec.structs.replace(load, spans=tuple(left), is_cut=True))
        for month in spans.list_months(lost):
            block = self.read_summed(load, month).cut(cut)
            self._new[month, load.id] = partial(pack_month, month, {load.id: block})

    def remove(self, loads: Sequence[Load], keep_feeds: bool = False) -> None:
        """What only these loads held goes, and what they corrected or withdrew comes back."""
        if not loads:
            return
        for load in loads:
            self.journal.remove(load)
        remaining = self.journal.list_loads()
        self.touch(reach := spans.round_to_days((load.start, load.end) for load in loads))
        self.entry.exported = spans.round_to_days((load.start, load.end) for load in remaining)
        if self.entry.feeds:
            self.touch(self.records.take_out(loads, remaining))
        for feed in list(self.entry.feeds):
            own = [load for load in remaining if feed.number in load.feeds]
            held = spans.unite(span for load in own for span in load.feeds[feed.number])
            feed.seen = spans.unite(
                [*spans.subtract(feed.seen, reach), *spans.intersect(held, reach)]
            )
            feed.last_load = own[-1].number if own else 0
            if not (own or feed.seen or keep_feeds):
                self.entry.feeds.remove(feed)

    def save(self) -> None:
        self.journal.save(self._change)
        if not self._touched:
            return
        days = self._save_months(spans.list_months(self._touched))
        self._check_size(days)
        update_coverage(self._change, self.service, self._touched, days)
        self._change.drop(paths.daily(self.service))
        if self.entry.covered:
            self._change.put(paths.daily(self.service), pack_days(days))

    def _save_months(self, names: list[str]) -> Counts:
        """Gives the service's daily counts."""
        days = [self._days.select(~spans.contain([*map(span_month, names)], self._days.times))]
        with ThreadPoolExecutor(min(count_cores(), _MOST_MONTHS_AT_ONCE)) as pool:
            packed = pool.map(self._pack_month, names, [*map(self.records.find_file, names)])
            self.records.save()
            for name, (month, steps) in zip(names, packed, strict=True):
                for table in paths.SUMS:
                    self._change.drop(path := paths.monthly(table, self.service, name))
                    if table in month.files:
                        self._change.put(path, month.files[table])
                steps = _splice(self.entry.steps, steps, name)
                self.entry.steps = {step: steps[step] for step in sorted(steps) if steps[step]}
                self.entry.unmeasured = _splice(self.entry.unmeasured, month.unmeasured, name)
                days.append(month.days)
        joined = concatenate_counts(days).drop_unused_zones()
        return joined.select(joined.times.argsort(kind="stable"))

    def _pack_month(
        self, month: str, records: Path | None
    ) -> tuple[PackedMonth, dict[int, list[Span]]]:
        """With the days that have rows of each step. It changes nothing."""
        blocks, steps = sum_records(month, records, self.entry.feeds) if records else ({}, {})
        summed = [load for load in self.entry.loads if spans.clip(load.spans, span_month(month))]
        for load in summed:
            held = spans.round_to_days(spans.clip(load.spans, span_month(month)))
            steps[load.step_seconds] = [*steps.get(load.step_seconds, []), *held]
        if len(summed) == 1 and not blocks and (read := self._new.get((month, summed[0].id))):
            return read(), steps  # The merge job has packed it already.
        blocks |= {load.id: self.read_summed(load, month) for load in summed}
        return pack_month(month, blocks), steps

    def _check_size(self, days: Counts) -> None:
        if len(days.zones) > MAX_ZONES:
            raise CabcastError(
                f"{self.service} would have {len(days.zones):,} zones, and the limit is "
                f"{MAX_ZONES:,}. Name the column of zones with --zone, or use larger zones."
            )
        if len(days) and np.ptp(days.times) > MAX_SPAN_YEARS * 366 * DAY_SECONDS:
            extent = spans.describe_days((int(days.times[0]), int(days.times[-1]) + 1))
            raise CabcastError(
                f"{self.service} would span {extent}, and the limit is {MAX_SPAN_YEARS} years. "
                "Check the dates in the files."
            )


def _splice(
    before: dict[Key, list[Span]], own: dict[Key, list[Span]], month: str
) -> dict[Key, list[Span]]:
    """With one month's spans in place of those that it had."""
    others = {key: spans.subtract(held, [span_month(month)]) for key, held in before.items()}
    return {key: spans.unite([*others.get(key, []), *own.get(key, [])]) for key in before | own}
