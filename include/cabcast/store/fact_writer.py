"""One service's loads and their rows while a change edits them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.columns import concatenate
from cabcast.core.counts import NO_COUNTS, Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_SPAN_YEARS, MAX_ZONES
from cabcast.core.trips import Measures, SummedMonths
from cabcast.engine.local import count_cores
from cabcast.store import paths, spans
from cabcast.store.catalog import Load, Service, Span
from cabcast.store.coverage import update_coverage
from cabcast.store.facts import pack_days, unpack_days
from cabcast.store.journal import Journal
from cabcast.store.months import Month, PackedMonth
from cabcast.store.records import NO_RECORDS, Records, take_out
from cabcast.store.snapshot import Change

_MOST_HELD_ROWS = 1 << 20
_MOST_MONTHS_AT_ONCE = 4
_Reader = Callable[[], Measures]


class FactWriter:
    """Reads a month's files only when they are needed, and writes only the months that changed."""

    def __init__(self, change: Change, service: str) -> None:
        self.entry = change.catalog.services.setdefault(service, Service())
        self.service = service
        self.journal = Journal(change, service)
        path = paths.daily(service)
        self._days = unpack_days(change.read(path)) if change.holds(path) else NO_COUNTS
        self.zones = self._days.zones
        self._change = change
        self._months: dict[str, Month] = {}
        self._waiting: dict[str, dict[str, _Reader]] = defaultdict(dict)  # by month and load
        self._touched: list[Span] = []
        self._unsaved: set[str] = set()
        self._saved_days: dict[str, Counts] = {}
        self._totals: dict[str, Counts] = {}

    def touch(self, changed: Iterable[Span]) -> None:
        """Marks time whose sums and coverage must be worked out again."""
        days = spans.round_to_days(changed)
        self._touched = spans.unite([*self._touched, *days])
        self._unsaved.update(spans.list_months(days))

    def read_records(self, window: Sequence[Span]) -> Records:
        """All records of the months that the window touches."""
        found = [month.records for month in self._open(window)]
        return concatenate([records for records in found if len(records)] or [NO_RECORDS])

    def write_records(self, window: Sequence[Span], records: Records) -> None:
        """In place of those that `read_records` gave. The caller marks what changed."""
        for month in self._open(window):
            is_own = (records.times >= month.span[0]) & (records.times < month.span[1])
            month.records = records if is_own.all() else records.select(is_own)

    def read_summed(self, load: Load, window: Sequence[Span]) -> Counts:
        months = self._open(window)
        return concatenate_counts([m.facts[load.id] for m in months if load.id in m.facts])

    def add_summed(self, load: Load, sums: SummedMonths) -> None:
        self.journal.add(load)
        self.touch(load.spans)
        for name, read in sums.months.items():
            self._waiting[name][load.id] = read
        self._get_month(max(sums.months)).routes[load.id] = sums.routes

    def cut_summed(self, load: Load, cut: Sequence[Span]) -> None:
        """Takes some time out of a summed load."""
        self.journal.remove(load)
        self.touch(spans.intersect(load.spans, cut))
        if left := spans.subtract(load.spans, cut):
            self.journal.add(msgspec.structs.replace(load, spans=tuple(left), is_cut=True))
        for month in self._open(spans.intersect(load.spans, cut)):
            for blocks in (month.facts, month.measures):
                if (rows := blocks.get(load.id)) is not None:
                    blocks[load.id] = rows.select(~spans.contain(cut, rows.times))  # type: ignore[assignment]

    def remove(self, loads: Sequence[Load], keep_feeds: bool = False) -> None:
        """What only these loads held goes, and what they corrected or withdrew comes back."""
        # A correction may have moved a trip from the month before or after.
        reach = spans.round_to_days(((load.start, load.end) for load in loads), 1)
        # Read first, since those of version 1 are made from the loads.
        before = {month: month.records for month in self._open(reach)}
        for load in loads:
            self.journal.remove(load)
            self.touch([(load.start, load.end)])
            for month in [] if load.feeds else self._open(load.spans):
                for blocks in (month.facts, month.measures, month.routes):
                    blocks.pop(load.id, None)
        if not reach:
            return
        left = self.journal.list_loads()
        for month, records in before.items():
            changed = np.isin(records.last_loads, [load.number for load in loads])
            self.touch(spans.span_days(records.times[changed] // DAY_SECONDS))
            month.records = take_out(records, loads, left)
        for feed in list(self.entry.feeds):
            own = [load for load in left if feed.number in load.feeds]
            held = spans.unite(span for load in own for span in load.feeds[feed.number])
            feed.seen = spans.unite(
                [*spans.subtract(feed.seen, reach), *spans.intersect(held, reach)]
            )
            feed.last_load = own[-1].number if own else 0
            if not (own or feed.seen or keep_feeds):
                self.entry.feeds.remove(feed)

    def make_room(self, window: Iterable[Span]) -> None:
        """Before a load that moves on to other months: writes and forgets many held rows."""
        held = sum(month.count_held_rows() for month in self._months.values())
        if held > _MOST_HELD_ROWS and not self._unsaved.issuperset(spans.list_months(window)):
            self._save_months()

    def save(self) -> None:
        self.journal.save(self._change)
        if not self._touched:
            return
        self._save_months()
        saved = sorted(map(span_month, self._saved_days))
        kept = self._days.select(~spans.contain(saved, self._days.times))
        days = concatenate_counts([kept, *self._saved_days.values()])
        days = days.drop_unused_zones().sum_by(DAY_SECONDS)
        self._check_size(days)
        update_coverage(self.entry, self._touched, self._read_totals)
        self._change.drop(paths.daily(self.service))
        if self.entry.covered:
            self._change.put(paths.daily(self.service), pack_days(days))

    def _save_months(self) -> None:
        changed = sorted(self._unsaved)
        with ThreadPoolExecutor(min(count_cores(), _MOST_MONTHS_AT_ONCE)) as pool:
            for name, month in zip(changed, pool.map(self._pack_month, changed), strict=True):
                month.save(self._change, self.entry)
                self._saved_days[name], self._totals[name] = month.days, month.totals
        self._unsaved.clear()
        self._months.clear()

    def _pack_month(self, name: str) -> PackedMonth:
        month = self._fill_month(name)
        del self._months[name]
        return month.pack()

    def _read_totals(self, name: str) -> Counts:
        if name in self._totals:
            return self._totals[name]
        return Month(self._change, self.service, name).join_facts().sum_zones(SLOT_SECONDS)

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

    def _open(self, window: Iterable[Span]) -> list[Month]:
        return [self._fill_month(name) for name in spans.list_months(window)]

    def _get_month(self, name: str) -> Month:
        return self._months.setdefault(name, Month(self._change, self.service, name))

    def _fill_month(self, name: str) -> Month:
        month = self._get_month(name)
        for load_id, read in self._waiting.pop(name, {}).items():
            measures = read()
            month.facts[load_id], month.measures[load_id] = measures.counts, measures
        return month
