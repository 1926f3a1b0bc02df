"""One service's loads and their rows while a change edits them."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from cabcast.core.clock import DAY_SECONDS, FOREVER, SLOT_SECONDS, span_month
from cabcast.core.counts import NO_COUNTS, Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_SPAN_YEARS, MAX_ZONES
from cabcast.core.wording import option
from cabcast.core.zone_ids import sort_zones
from cabcast.engine.local import count_cores
from cabcast.store import months, paths, spans
from cabcast.store.catalog import NEVER, OPEN_BOOKINGS, Feed, Load, Service, Span
from cabcast.store.coverage import update_coverage
from cabcast.store.facts import pack_days, unpack_days, unpack_rows
from cabcast.store.journal import Journal
from cabcast.store.months import Block, PackedMonth, SummedRecords, pack_month
from cabcast.store.record_files import RecordFiles
from cabcast.store.snapshot import Change

_MAX_THREADS = 4

Key = TypeVar("Key")


class FactWriter:
    """Reads a month's files only when they are needed, and writes only the months that changed."""

    def __init__(self, change: Change, service: str) -> None:
        self.entry = change.catalog.services.setdefault(service, Service())
        self.service = service
        self.database = change.database
        self.journal = Journal(change, service)
        self.records = RecordFiles(change, service)
        daily = change.read_optional(paths.daily(service))
        self._days = unpack_days(daily) if daily else NO_COUNTS
        self.zones = self._days.zones
        self._change = change
        # Lazy readers of the summed loads that this change adds or cuts, by month and id.
        self._new: dict[tuple[str, str], Callable[[], PackedMonth]] = {}
        self._touched: list[Span] = []
        self._booked: list[Span] = []

    def touch(self, changed: Iterable[Span]) -> None:
        """Mark time whose sums and coverage must be recomputed."""
        self._touched = spans.unite([*self._touched, *spans.round_to_days(changed)])

    def add(self, load: Load, read_sums: Callable[[], PackedMonth] | None = None) -> None:
        """`read_sums` reads a TLC month's tables. Any other load's rows are among the records."""
        self.journal.add(load)
        self.entry.loads_made = load.number
        self.entry.exported = spans.unite([*self.entry.exported, *_list_exported([load])])
        self.touch(load.spans)
        self._booked += spans.round_to_days(spans.clip(load.spans, (load.known_until, FOREVER)))
        if read_sums:
            self._new[str(load.month), load.id] = read_sums

    def list_booked_days(self) -> list[Span]:
        """The days that had open bookings before this change, or were given some in it."""
        return spans.unite([*self.entry.order_days.get(OPEN_BOOKINGS, []), *self._booked])

    def set_known_until(self, feed: Feed, moment: int) -> None:
        """The rows between the old moment and the new turn from bookings to trips, or back."""
        passed = (min(moment, feed.known_until), max(moment, feed.known_until))
        self.touch(spans.clip(self.list_booked_days(), passed))
        if moment < feed.known_until:
            self.touch(spans.clip(self.entry.covered, passed))
        feed.known_until = moment

    def read_summed(self, load: Load, month: str) -> Block:
        if read := self._new.get((month, load.id)):
            return months.unpack_block(read().files, load.id, load.source)
        own = {table: paths.monthly(table, self.service, month) for table in paths.SUMS}
        files = {table: self._change.read(p) for table, p in own.items() if self._change.holds(p)}
        return months.unpack_block(files, load.id, load.source)

    def cut_summed(self, load: Load, cut: list[Span]) -> None:
        """Delete these spans from a summed load."""
        self.journal.remove(load)
        self.touch(lost := spans.intersect(load.spans, cut))
        if left := spans.subtract(load.spans, cut):
            self.journal.add(msgspec.structs.replace(load, spans=tuple(left), is_cut=True))
        for month in spans.list_months(lost):
            block = self.read_summed(load, month).cut(cut)
            self._new[month, load.id] = partial(pack_month, month, {load.id: block})

    def remove(self, loads: Sequence[Load], keep_feeds: bool = False) -> None:
        """Delete what only these loads held, and restore what they corrected or withdrew."""
        if not loads:
            return
        for load in loads:
            self.journal.remove(load)
        remaining = self.journal.list_loads()
        self.touch(reach := spans.round_to_days((load.start, load.end) for load in loads))
        self.entry.exported = _list_exported(remaining)
        if self.entry.feeds:
            self.touch(self.records.take_out(loads, remaining))
        for feed in list(self.entry.feeds):
            own = [load for load in remaining if feed.number in load.feeds]
            held = spans.unite(span for load in own for span in load.feeds[feed.number])
            feed.seen = spans.unite(
                [*spans.subtract(feed.seen, reach), *spans.intersect(held, reach)]
            )
            feed.last_load = own[-1].number if own else 0
            if any(feed.number in load.feeds for load in loads):
                ends = [*(load.known_until for load in own), *(end for _, end in feed.seen)]
                self.set_known_until(feed, max(ends, default=NEVER))
            if not (own or feed.seen or keep_feeds):
                self.entry.feeds.remove(feed)

    def save(self) -> None:
        self.journal.save(self._change)
        if not self._touched:
            return
        days = self._save_months(spans.list_months(self._touched))
        self._check_size(days)
        update_coverage(self.entry, self._touched, days, self._read_totals)
        self._change.drop(paths.daily(self.service))
        if self.entry.covered or days:
            self._change.put(paths.daily(self.service), pack_days(days))

    def _save_months(self, names: list[str]) -> Counts:
        """Returns the service's daily counts."""
        days = [self._days.select(~spans.contain([*map(span_month, names)], self._days.times))]
        with ThreadPoolExecutor(min(count_cores(), _MAX_THREADS)) as pool:
            packed = pool.map(self._pack_month, names, [*map(self.records.find_file, names)])
            self.records.save()
            for name, (month, records) in zip(names, packed, strict=True):
                for table in paths.SUMS:
                    self._change.drop(path := paths.monthly(table, self.service, name))
                    if table in month.files:
                        self._change.put(path, month.files[table])
                self.entry.steps = _splice(self.entry.steps, records.steps, name)
                self.entry.order_days = _splice(self.entry.order_days, records.order_days, name)
                self.entry.unmeasured = _splice(self.entry.unmeasured, month.unmeasured, name)
                days += [month.days, _list_as_empty(records.zones, month.days, name)]
        joined = concatenate_counts(days).drop_unused_zones()
        return joined.select(joined.times.argsort(kind="stable"))

    def _pack_month(self, month: str, file: Path | None) -> tuple[PackedMonth, SummedRecords]:
        """Runs in a thread, so it must not edit the change."""
        records = months.sum_records(month, file, self.entry.feeds) if file else SummedRecords()
        blocks = records.blocks
        summed = [load for load in self.entry.loads if spans.clip(load.spans, span_month(month))]
        for load in summed:
            held = spans.round_to_days(spans.clip(load.spans, span_month(month)))
            records.steps[load.step_seconds] += held
        if len(summed) == 1 and not blocks and (read := self._new.get((month, summed[0].id))):
            return read(), records  # The merge job has packed it already.
        blocks |= {load.id: self.read_summed(load, month) for load in summed}
        return pack_month(month, blocks), records

    def _read_totals(self, month: str) -> Counts:
        content = self._change.read_optional(paths.monthly(paths.FACTS, self.service, month))
        return unpack_rows(content, Counts).sum_zones(SLOT_SECONDS) if content else NO_COUNTS

    def _check_size(self, days: Counts) -> None:
        if len(days.zones) > MAX_ZONES:
            raise CabcastError(
                f"{self.service} would have {len(days.zones):,} zones, and the limit is "
                f"{MAX_ZONES:,}. Name the column of zones with {option('zone')}, or use larger "
                "zones."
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
    """`before`, with its spans in that month replaced by `own`."""
    others = {key: spans.subtract(held, [span_month(month)]) for key, held in before.items()}
    keys = sorted(before | own, key=str)
    joined = {key: spans.unite([*others.get(key, []), *own.get(key, [])]) for key in keys}
    return {key: held for key, held in joined.items() if held}


def _list_exported(loads: Iterable[Load]) -> list[Span]:
    return spans.round_to_days((n.start, n.known_end) for n in loads if n.start < n.known_end)


def _list_as_empty(ordered: set[str], days: Counts, month: str) -> Counts:
    """A row of zero for each zone with orders and no pickups, so that the service lists it."""
    zones = sort_zones(ordered.difference(days.drop_unused_zones().zones))
    none = np.zeros(len(zones), np.int64)
    return Counts(zones, np.arange(len(zones), dtype=np.int32), none + span_month(month)[0], none)
