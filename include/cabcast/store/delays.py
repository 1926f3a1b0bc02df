"""What is unknown because a feed's data is missing or late. `coverage.py` judges whole days.

1. While one feed is silent and others are not, the zones that it serves are unknown.
2. A feed that is behind by twice its longest interval between exports has closed.
3. The newest steps are unknown until 95% of their trips can be expected to have arrived.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS
from cabcast.core.columns import concatenate
from cabcast.core.counts import Counts, Grid, concatenate_counts
from cabcast.core.orders import State
from cabcast.core.trips import LONGEST_TRIP_SECONDS
from cabcast.store import paths, spans
from cabcast.store.catalog import Feed, Service, Span
from cabcast.store.coverage import find_closed_seasons, find_closed_weekdays
from cabcast.store.facts import name_block, unpack_blocks
from cabcast.store.records import LiveRecords, read_records
from cabcast.store.snapshot import Snapshot

# Rules 1 and 2: absent and closed feeds

_USUAL_DAYS = 14
_MIN_PARALLEL_SECONDS = 3 * DAY_SECONDS  # feeds that overlap for less are one that was renamed
_CLOSED_AFTER_DAYS = 14, 70  # the least and the most
_SIGNIFICANT_SHARE = 0.05  # of a zone's day


@dataclass(frozen=True)
class Absence:
    """A gap in one feed, during which others have data."""

    missing: list[Span]
    usual_days: list[Span]  # just before it, on which the feed ran beside others


def find_absences(entry: Service, feed: Feed) -> Iterator[Absence]:
    others = _list_other_feeds(entry, feed)
    if not others:
        return
    elsewhere = spans.round_to_days(span for other in others for span in other.seen)
    days = spans.list_days(feed.seen)
    closed = spans.span_days(np.r_[find_closed_weekdays(days), find_closed_seasons(days)])
    gaps = [gap for gap in spans.find_gaps(feed.seen) if gap[1] - gap[0] >= DAY_SECONDS]
    end, delay = feed.seen[-1][1], _find_delay(feed, others)
    if 0 < delay <= _find_grace_period(feed):
        gaps.append((end, -(-(end + delay) // DAY_SECONDS) * DAY_SECONDS))
        # Its closed weekdays go on while it is behind.
        recent = spans.list_days(spans.clip(closed, (end - 7 * DAY_SECONDS, end)))
        after = spans.list_days(gaps[-1:])
        closed += spans.span_days(after[np.isin(after % 7, recent % 7)])
    for gap in gaps:
        before = spans.clip(feed.seen, (gap[0] - _USUAL_DAYS * DAY_SECONDS, gap[0]))
        usual = spans.intersect(spans.round_to_days(before), elsewhere)
        missing = spans.subtract(spans.clip(elsewhere, gap), closed)
        if missing and spans.measure(usual) >= _MIN_PARALLEL_SECONDS:
            yield Absence(missing, usual)


def find_closed_feeds(entry: Service) -> list[Feed]:
    return [
        feed
        for feed in entry.feeds
        if (others := _list_other_feeds(entry, feed))
        and _find_delay(feed, others) > _find_grace_period(feed)
    ]


def blank_absences(snapshot: Snapshot, service: str, grid: Grid, step_seconds: int) -> None:
    """Blank an absent feed's steps, in each zone that usually has over 5% of its day from them."""
    entry = snapshot.catalog.services[service]

    @cache
    def read_month(month: str) -> dict[str, Counts]:
        content = snapshot.read_optional(paths.monthly(paths.FACTS, service, month))
        return unpack_blocks(content, Counts) if content else {}

    def read_days(days: list[Span], block: str | None = None) -> Counts:
        months = map(read_month, spans.list_months(days))
        parts = [rows for month in months for name, rows in month.items() if block in (None, name)]
        facts = concatenate_counts(parts).keep_zones(grid.zones)
        return facts.select(spans.contain(days, facts.times))

    for feed in entry.feeds:
        for absence in find_absences(entry, feed):
            own = read_days(absence.usual_days, name_block(feed.number))
            everyone = read_days(absence.usual_days)
            usual = np.bincount(everyone.zone_codes, everyone.pickups, len(grid.zones))
            clocks = own.times % DAY_SECONDS
            for day, (start, end) in spans.split_days(absence.missing):
                is_missed = spans.contain([(start, end)], day * DAY_SECONDS + clocks)
                missed = np.bincount(own.zone_codes, own.pickups * is_missed, len(grid.zones))
                steps = slice(*np.searchsorted(grid.seconds, [start - step_seconds + 1, end]))
                grid.pickups[steps, missed > _SIGNIFICANT_SHARE * usual] = np.nan


def _list_other_feeds(entry: Service, feed: Feed) -> list[Feed]:
    """Those to compare it with. Feeds with no data take no part."""
    return [other for other in entry.feeds if feed.seen and other.seen and other is not feed]


def _find_delay(feed: Feed, others: list[Feed]) -> int:
    """How far the others run past it. One that goes on under a new name has no delay."""
    end = feed.seen[-1][1]
    has_successor = any(abs(other.seen[0][0] - end) < _MIN_PARALLEL_SECONDS for other in others)
    return 0 if has_successor and not feed.is_named else max(o.seen[-1][1] for o in others) - end


def _find_grace_period(feed: Feed) -> int:
    return int(np.clip(2 * feed.longest_wait / DAY_SECONDS, *_CLOSED_AFTER_DAYS) * DAY_SECONDS)


# Rule 3: the newest steps

_ARRIVED_SHARE = 0.95
_SAMPLED_SECONDS = 2 * DAY_SECONDS
_MIN_RUNNING_TRIPS = 3
_SAMPLED_PICKUPS, _LULL_GAPS = 20, 5  # five usual gaps between the last 20 pickups may be chance


def find_complete_until(snapshot: Snapshot, service: str) -> int:
    """The time before which nearly all trips have arrived, in every feed that is up to date."""
    entry = snapshot.catalog.services[service]
    latest = max(end for _, end in entry.list_seen())
    if any(load.end == latest for load in entry.loads):
        return latest
    # A feed that is further behind is absent, and leaves only its own zones unknown.
    feeds = [f for f in entry.feeds if f.seen and f.seen[-1][1] > latest - LONGEST_TRIP_SECONDS]
    ends = {feed.number: feed.seen[-1][1] for feed in feeds}
    of_trips = [feed.number for feed in feeds if feed.kind == "trips"]
    recent = [(latest - _SAMPLED_SECONDS, latest)]
    if of_trips and (parts := list(read_records(snapshot, service, recent))):
        rows = concatenate(parts)
        for number in of_trips:
            trips = rows.select((rows.feed == number) & (rows.state == State.SERVED))
            ends[number] = _find_complete_end(trips, ends[number])
    return min(ends.values(), default=latest)


def _find_complete_end(trips: LiveRecords, end: int) -> int:
    """Of a feed whose last pickup is at `end`."""
    if len(trips) < 2:
        return end
    # How long before the end of an export lay the pickups that only a later one brought.
    exports = np.unique(trips.arrived_by)
    previous = np.r_[0, exports][np.searchsorted(exports, trips.arrived_by)]
    lag = np.quantile(np.maximum(previous - trips.times, 0), _ARRIVED_SHARE)
    if timed := trips.select(trips.durations >= 0):
        # An export of finished trips lacks those under way, and so has no late drop-offs.
        overhang = timed.dropoff_times.max() - end
        is_running = timed.dropoff_times > end
        if is_running.sum() < _MIN_RUNNING_TRIPS or overhang <= np.median(timed.durations):
            lag = max(lag, np.quantile(timed.durations, _ARRIVED_SHARE) - overhang)
    if lag > 0:
        return end - int(min(lag, LONGEST_TRIP_SECONDS))
    # The last pickup falls a little short of the moment when the export was cut.
    gaps = np.diff(np.unique(trips.times)[-_SAMPLED_PICKUPS:])
    return end + min(SLOT_SECONDS, int(_LULL_GAPS * gaps.sum() / max(1, len(gaps))))
