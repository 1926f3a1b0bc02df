"""Whether two loads tell of the same time, or only touch where their late trips lie."""

from dataclasses import dataclass

import numpy as np

from cabcast.merging.counted import DAY_SECONDS
from cabcast.store import spans
from cabcast.store.catalog import Load, Span
from cabcast.store.facts import Facts

_TAIL_SECONDS = 3600
_TAIL_SHARE_OF_SPAN = 0.1
_THIN_SHARE = 0.05
# An edge ends where the load holds this much of the other's rows, however thin it is on average.
_DENSE_SHARE = 0.5


@dataclass(frozen=True)
class Timeline:
    """A load with its citywide pickups by time."""

    load: Load
    totals: Facts


def measure_tail(load: Load) -> int:
    """The seconds at each edge that are tail, whatever other loads hold."""
    if load.is_count_table or load.month:
        return 0
    return int(min(_TAIL_SECONDS, _TAIL_SHARE_OF_SPAN * (load.end - load.start)))


def may_overlap(first: Load, second: Load) -> bool:
    """A quick test that needs no rows: False is certain."""
    start, end = _intersect(_trim_tail(first), _trim_tail(second))
    return start < end or _lies_within(first, second) or _lies_within(second, first)


def overlap(first: Timeline, second: Timeline) -> bool:
    # A short load inside a longer one's tail is how a growing export looks.
    if _lies_within(first.load, second.load) or _lies_within(second.load, first.load):
        return True
    window = _intersect(find_bulk(first, second), find_bulk(second, first))
    if window[0] >= window[1]:
        return False
    shared = np.intersect1d(
        _list_held_days(first, second, window), _list_held_days(second, first, window)
    )
    return len(shared) > 0


def find_bulk(own: Timeline, other: Timeline) -> Span:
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


def _count_thin_steps(mine: np.ndarray, others: np.ndarray) -> int:
    """The length of the longest opening stretch that holds under 5% of the other load's rows."""
    mine, others = mine.cumsum(), others.cumsum()
    thin = np.flatnonzero(mine < _THIN_SHARE * others)
    if not len(thin):
        return 0
    last = min(thin[-1], np.argmax(_DENSE_SHARE * others - mine))
    # A load that is thin throughout is a small depot or a sample, not a tail.
    return int(last) + 1 if 2 * mine[last] < mine[-1] else 0


def _list_held_days(own: Timeline, other: Timeline, window: Span) -> np.ndarray:
    """The days in the window on which a load holds more than a few late trips."""
    days = spans.list_days(spans.clip(own.load.spans, window))
    if own.load.is_count_table or not len(own.totals):
        return days
    mine, others = (_spread(_sum_days(each, window), days * DAY_SECONDS) for each in (own, other))
    typical = np.median(own.totals.sum_by(DAY_SECONDS).pickups)
    return days[(mine > 0) & (mine >= _THIN_SHARE * np.minimum(others, typical))]


def _sum_days(timeline: Timeline, window: Span) -> Facts:
    times = timeline.totals.times
    inside = (times + timeline.load.step_seconds > window[0]) & (times < window[1])
    return timeline.totals.select(inside).sum_by(DAY_SECONDS)


def _spread(totals: Facts, times: np.ndarray) -> np.ndarray:
    spread = np.zeros(len(times), np.int64)
    spread[np.isin(times, totals.times)] = totals.pickups[np.isin(totals.times, times)]
    return spread


def _trim_tail(load: Load) -> Span:
    tail = measure_tail(load)
    return load.start + tail, load.end - tail


def _lies_within(inner: Load, outer: Load) -> bool:
    return any(start <= inner.start and inner.end <= end for start, end in outer.spans)


def _intersect(first: Span, second: Span) -> Span:
    return max(first[0], second[0]), min(first[1], second[1])
