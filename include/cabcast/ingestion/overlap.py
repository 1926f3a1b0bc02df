"""Whether two loads tell of the same time, or only touch where their late trips lie."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS
from cabcast.core.counts import Counts
from cabcast.store import spans
from cabcast.store.catalog import Load, Span

_TAIL_SECONDS = 3600
_TAIL_SHARE_OF_SPAN = 0.1
_THIN_SHARE = 0.05
# An edge ends where the load holds this much of the other's rows, however thin it is on average.
_DENSE_SHARE = 0.5
# In so short a time, chance alone can put this many late trips above the 5%.
_BRIEF_SECONDS = 3 * 3600
_FEW_TRIPS = 3
_SAME_SHARE = 0.8
_TELLING_TRIPS, _TELLING_SLOTS = 5, 3


@dataclass(frozen=True)
class LoadTotals:
    """A load with its citywide pickups by time."""

    load: Load
    totals: Counts


def measure_tail(load: Load) -> int:
    """The seconds at each edge that are tail, whatever other loads hold."""
    if load.is_count_table or load.month:
        return 0
    return int(min(_TAIL_SECONDS, _TAIL_SHARE_OF_SPAN * _measure_span(load)))


def may_overlap(first: Load, second: Load) -> bool:
    """A quick test that needs no rows: False is certain."""
    if first.source == second.source:
        return first.start < second.end and second.start < first.end
    start, end = _intersect(_trim_tail(first), _trim_tail(second))
    return start < end or _lies_within(first, second) or _lies_within(second, first)


def overlap(first: LoadTotals, second: LoadTotals) -> bool:
    for inner, outer in ((first, second), (second, first)):
        if _lies_within(inner.load, outer.load) and not _is_late_batch(inner, outer):
            return True
    if first.load.source == second.load.source and _repeat_each_other(first, second):
        return True
    window = _intersect(find_bulk(first, second), find_bulk(second, first))
    if window[0] >= window[1] or _holds_only_stragglers(first, second, window):
        return False
    shared = np.intersect1d(
        _list_held_days(first, second, window), _list_held_days(second, first, window)
    )
    return len(shared) > 0 or _hold_same_trips(first, second)


def find_bulk(own: LoadTotals, other: LoadTotals) -> Span:
    """The span of a load less its tail, which depends on what the other load holds."""
    start, end = _trim_tail(own.load)
    if own.load.is_count_table or own.load.month:
        return start, end
    step = max(own.load.step_seconds, other.load.step_seconds)
    ours, theirs = own.totals.sum_by(step), other.totals.sum_by(step)
    times = np.union1d(ours.times, theirs.times)
    times = times[(times + step > own.load.start) & (times < own.load.end)]
    mine, others = _spread(ours, times), _spread(theirs, times)
    if leading := _count_thin_steps(mine, others):
        start = max(start, int(times[leading - 1]) + step)
    if trailing := _count_thin_steps(mine[::-1], others[::-1]):
        end = min(end, int(times[-trailing]))
    return start, end


def _hold_same_trips(first: LoadTotals, second: LoadTotals) -> bool:
    """A tiny fleet's exports may share a day whose only trips lie in their tails."""
    loads = (first.load, second.load)
    both = max(load.start for load in loads), min(load.end for load in loads)
    mine, others = _count_slots(first, both), _count_slots(second, both)
    return bool(mine.any() and np.array_equal(mine, others))


def _repeat_each_other(first: LoadTotals, second: LoadTotals) -> bool:
    """Whether the same trips fill the time that two exports share, even if it is all tail."""
    both = _intersect((first.load.start, first.load.end), (second.load.start, second.load.end))
    mine, others = (_count_slots(log, both)[1:-1] for log in (first, second))
    # An even flow could be equal by design; an uneven one of this size is not equal by chance.
    is_telling = mine.sum() >= _TELLING_TRIPS and len(mine) >= _TELLING_SLOTS and np.ptp(mine) > 0
    return bool(is_telling and np.array_equal(mine, others))


def _is_late_batch(inner: LoadTotals, outer: LoadTotals) -> bool:
    """Whether a log that lies at the very edge of another holds trips that the other lacks."""
    reach = min(_BRIEF_SECONDS, _measure_span(outer.load) // 2)
    if not measure_tail(outer.load) or inner.load.step_seconds != outer.load.step_seconds:
        return False
    if inner.load.is_count_table or inner.load.month:
        return False
    is_at_start = inner.load.end <= outer.load.start + reach
    if not is_at_start and inner.load.start < outer.load.end - reach:
        return False
    mine, others = (_count_slots(log, (inner.load.start, inner.load.end)) for log in (inner, outer))
    shared = np.minimum(mine, others).sum()
    if is_at_start:
        # A growing export starts with the same trips, and more of them as they finish.
        return bool(shared < _SAME_SHARE * mine.sum())
    return bool(2 * shared <= max(mine.sum(), others.sum()))


def _holds_only_stragglers(first: LoadTotals, second: LoadTotals, window: Span) -> bool:
    """Whether two logs meet just briefly, where one has late trips that the other lacks."""
    length, loads = window[1] - window[0], (first.load, second.load)
    if length > _BRIEF_SECONDS or not all(map(measure_tail, loads)):
        return False
    if 2 * length > min(map(_measure_span, loads)):
        return False
    counts = np.array([_count_slots(log, window) for log in (first, second)])
    fewer, more = sorted(counts.sum(axis=1))
    # An export of a few hours has a tail that is shorter than its longest trips.
    is_next_export = first.load.source == second.load.source and length <= _TAIL_SECONDS
    are_late = is_next_export or fewer <= _FEW_TRIPS + _THIN_SHARE * more
    return bool(are_late and counts.min(axis=0).sum() < _SAME_SHARE * more)


def _count_thin_steps(mine: np.ndarray, others: np.ndarray) -> int:
    """The length of the longest opening stretch that holds under 5% of the other load's rows."""
    mine, others = mine.cumsum(), others.cumsum()
    thin = np.flatnonzero(mine < _THIN_SHARE * others)
    if not len(thin):
        return 0
    last = min(thin[-1], np.argmax(_DENSE_SHARE * others - mine))
    # A load that is thin throughout is a small depot or a sample, not a tail.
    return int(last) + 1 if 2 * mine[last] < mine[-1] else 0


def _list_held_days(own: LoadTotals, other: LoadTotals, window: Span) -> np.ndarray:
    """The days in the window on which a load holds more than a few late trips."""
    days = spans.list_days(spans.clip(own.load.spans, window))
    if own.load.is_count_table or not len(own.totals):
        return days
    mine, others = (_spread(_sum_days(each, window), days * DAY_SECONDS) for each in (own, other))
    typical = np.median(own.totals.sum_by(DAY_SECONDS).pickups)
    return days[(mine > 0) & (mine >= _THIN_SHARE * np.minimum(others, typical))]


def _sum_days(timeline: LoadTotals, window: Span) -> Counts:
    times = timeline.totals.times
    inside = (times + timeline.load.step_seconds > window[0]) & (times < window[1])
    return timeline.totals.select(inside).sum_by(DAY_SECONDS)


def _count_slots(timeline: LoadTotals, window: Span) -> np.ndarray:
    start = window[0] // SLOT_SECONDS * SLOT_SECONDS
    return _spread(timeline.totals, np.arange(start, window[1], SLOT_SECONDS))


def _spread(totals: Counts, times: np.ndarray) -> np.ndarray:
    spread = np.zeros(len(times), np.int64)
    spread[np.isin(times, totals.times)] = totals.pickups[np.isin(totals.times, times)]
    return spread


def _measure_span(load: Load) -> int:
    return load.end - load.start


def _trim_tail(load: Load) -> Span:
    tail = measure_tail(load)
    return load.start + tail, load.end - tail


def _lies_within(inner: Load, outer: Load) -> bool:
    return any(start <= inner.start and inner.end <= end for start, end in outer.spans)


def _intersect(first: Span, second: Span) -> Span:
    return max(first[0], second[0]), min(first[1], second[1])
