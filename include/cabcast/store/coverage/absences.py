"""Times at which one feed has no data while others do. Its share of the demand is then unknown."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.store import paths, spans
from cabcast.store.catalog import Feed, Service, Span
from cabcast.store.coverage.closures import find_closed_seasons, find_closed_weekdays
from cabcast.store.demand import Grid
from cabcast.store.facts import name_block, unpack_blocks
from cabcast.store.snapshot import Snapshot

_USUAL_DAYS = 14
_DAYS_SIDE_BY_SIDE = 3  # fewer are a seam, where one feed takes over from another
# A depot has closed, and is zero, once it is silent for twice its longest wait, within these days.
_CLOSED_AFTER_DAYS = 14, 70
_SIGNIFICANT_SHARE = 0.05


@dataclass(frozen=True)
class Absence:
    feed: Feed
    stretches: list[Span]
    usual_days: list[Span]  # those before it, on which the feed ran beside others

    @property
    def days(self) -> list[Span]:
        """The whole days in it."""
        whole = ((-(-a // DAY_SECONDS), b // DAY_SECONDS) for a, b in self.stretches)
        return [(a * DAY_SECONDS, b * DAY_SECONDS) for a, b in whole if a < b]


def find_absences(entry: Service) -> list[Absence]:
    feeds = [feed for feed in entry.feeds if feed.seen]
    return [
        absence
        for feed in feeds
        if feeds[1:]
        for absence in _find_own_absences(feed, [other for other in feeds if other is not feed])
    ]


def find_closed_feeds(entry: Service) -> list[Feed]:
    """Those that are far later than they have ever been, and that no other has taken over from."""
    feeds = [feed for feed in entry.feeds if feed.seen]
    others = {feed.number: [other for other in feeds if other is not feed] for feed in feeds}
    return [f for f in feeds if feeds[1:] and _find_delay(f, others[f.number]) > _find_patience(f)]


def _find_delay(feed: Feed, others: list[Feed]) -> int:
    """How far the others run past it. One that goes on under a new name has no delay."""
    end, seam = feed.seen[-1][1], _DAYS_SIDE_BY_SIDE * DAY_SECONDS
    is_renamed = not feed.is_named and any(abs(o.seen[0][0] - end) < seam for o in others)
    return 0 if is_renamed else max(other.seen[-1][1] for other in others) - end


def _find_patience(feed: Feed) -> int:
    return int(np.clip(2 * feed.longest_wait / DAY_SECONDS, *_CLOSED_AFTER_DAYS) * DAY_SECONDS)


def blank_absences(snapshot: Snapshot, service: str, grid: Grid, step_seconds: int) -> None:
    """Blanks the absent steps of each zone that usually has 5% or more of its day in them."""
    entry = snapshot.catalog.services[service]
    seconds = grid.times.view(np.int64)

    @cache
    def read_month(month: str) -> dict[str, Counts]:
        path = paths.monthly(paths.FACTS, service, month)
        return unpack_blocks(snapshot.read(path), Counts) if snapshot.holds(path) else {}

    def read_days(days: list[Span], block: str | None) -> Counts:
        months = map(read_month, spans.list_months(days))
        parts = [rows for m in months for b, rows in m.items() if block in (None, b)]
        facts = concatenate_counts(parts).recode(grid.zones)
        return facts.select(spans.contain(days, facts.times) & (facts.zone_codes >= 0))

    for absence in find_absences(entry):
        own = read_days(absence.usual_days, name_block(absence.feed.number))
        everyone = read_days(absence.usual_days, None)
        usual = np.bincount(everyone.zone_codes, everyone.pickups, len(grid.zones))
        clocks = own.times % DAY_SECONDS
        for day in spans.list_days(absence.stretches).tolist():
            midnight = day * DAY_SECONDS
            for start, end in spans.clip(absence.stretches, (midnight, midnight + DAY_SECONDS)):
                is_missed = (clocks >= start - midnight) & (clocks < end - midnight)
                missed = np.bincount(own.zone_codes, own.pickups * is_missed, len(grid.zones))
                steps = slice(*np.searchsorted(seconds, [start - step_seconds + 1, end]))
                grid.pickups[steps, missed > _SIGNIFICANT_SHARE * usual] = np.nan


def _find_own_absences(feed: Feed, others: list[Feed]) -> Iterator[Absence]:
    elsewhere = spans.round_to_days(span for other in others for span in other.seen)
    days = spans.list_days(feed.seen)
    closed = spans.span_days(np.r_[find_closed_weekdays(days), find_closed_seasons(days)])
    gaps = [gap for gap in spans.find_gaps(feed.seen) if gap[1] - gap[0] >= DAY_SECONDS]
    end, delay = feed.seen[-1][1], _find_delay(feed, others)
    if 0 < delay <= _find_patience(feed):
        gaps.append((end, -(-(end + delay) // DAY_SECONDS) * DAY_SECONDS))
        # Its closed weekdays go on while it is behind.
        recent = spans.list_days(spans.clip(closed, (end - 7 * DAY_SECONDS, end)))
        after = spans.list_days(gaps[-1:])
        closed += spans.span_days(after[np.isin(after % 7, recent % 7)])
    for gap in gaps:
        before = spans.clip(feed.seen, (gap[0] - _USUAL_DAYS * DAY_SECONDS, gap[0]))
        usual = spans.intersect(spans.round_to_days(before), elsewhere)
        stretches = spans.subtract(spans.clip(elsewhere, gap), closed)
        if stretches and spans.measure(usual) >= _DAYS_SIDE_BY_SIDE * DAY_SECONDS:
            yield Absence(feed, stretches, usual)
