"""One service's loads and their rows while a change edits them."""

import msgspec
import numpy as np

from cabcast.core.clock import DAY_SECONDS, span_month
from cabcast.core.counts import NO_COUNTS, Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_SPAN_YEARS, MAX_ZONES
from cabcast.store import paths, spans
from cabcast.store.catalog import Load, Service
from cabcast.store.coverage import find_coverage
from cabcast.store.facts import pack_days, pack_month, unpack_days, unpack_month_by_load
from cabcast.store.snapshot import Change


class FactWriter:
    """Reads a month's file only when it is needed, and writes only the months that changed."""

    def __init__(self, change: Change, service: str) -> None:
        self.entry = change.catalog.services.setdefault(service, Service())
        self.service = service
        self._change = change
        self._months: dict[str, dict[str, Counts]] = {}
        self._changed: set[str] = set()

    def read(self, load: Load) -> Counts:
        months = map(self._read_month, spans.list_months(load.spans))
        return concatenate_counts([month[load.id] for month in months if load.id in month])

    def add(self, load: Load, facts: Counts) -> None:
        """Add a load whose rows are in order of time."""
        self.entry.loads.append(load)
        self.entry.loads.sort(key=lambda each: (each.spans, each.id))
        for month in spans.list_months(load.spans):
            rows = facts.select(slice(*np.searchsorted(facts.times, span_month(month))))
            if len(rows):
                self._read_month(month)[load.id] = rows
            self._changed.add(month)

    def remove(self, load: Load) -> None:
        self.entry.loads.remove(load)
        for month in spans.list_months(load.spans):
            self._read_month(month).pop(load.id, None)
            self._changed.add(month)

    def forget_month(self, month: str) -> list[str]:
        """Give up a month whose file is damaged, and name the sources that it held."""
        start, end = span_month(month)
        self._months[month] = {}
        self._changed.add(month)
        harmed = [load for load in self.entry.loads if spans.clip(load.spans, (start, end))]
        for load in harmed:
            facts = self.read(load)
            self.remove(load)
            left = spans.clip(load.spans, (load.start, start)) + spans.clip(
                load.spans, (end, load.end)
            )
            if left:
                # With a new identity, the same file is read again and not taken for a repeat.
                renamed = f"{load.id}-{month}"
                self.add(
                    msgspec.structs.replace(load, id=renamed, originals=(), spans=tuple(left)),
                    facts,
                )
        return [load.source for load in harmed]

    def rebuild_days(self) -> None:
        self._change.drop(paths.daily(self.service))
        self._changed.update(spans.list_months(s for load in self.entry.loads for s in load.spans))

    def save(self) -> None:
        if not self._changed:
            return
        days = self._sum_days()
        self._check_size(days)
        sources = {load.id: load.source for load in self.entry.loads}
        for month in sorted(self._changed):
            path = paths.facts(self.service, month)
            if by_load := self._read_month(month):
                self._change.put(path, pack_month(by_load, sources))
            else:
                self._change.drop(path)
        if self.entry.loads:
            self._change.put(paths.daily(self.service), pack_days(days))
        else:
            self._change.drop(paths.daily(self.service))
        self.entry.covered, self.entry.unseen = find_coverage(self.entry.loads, self._join_month)

    def _sum_days(self) -> Counts:
        path = paths.daily(self.service)
        stored = unpack_days(self._change.read(path)) if self._change.holds(path) else NO_COUNTS
        changed = spans.unite(map(span_month, self._changed))
        kept = stored.select(~spans.contain(changed, stored.times))
        fresh = [self._join_month(month).sum_by(DAY_SECONDS) for month in self._changed]
        return concatenate_counts([kept, *fresh]).drop_unused_zones().sum_by(DAY_SECONDS)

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

    def _join_month(self, month: str) -> Counts:
        return concatenate_counts(list(self._read_month(month).values()))

    def _read_month(self, month: str) -> dict[str, Counts]:
        if month not in self._months:
            path = paths.facts(self.service, month)
            stored = self._change.holds(path)
            self._months[month] = unpack_month_by_load(self._change.read(path)) if stored else {}
        return self._months[month]
