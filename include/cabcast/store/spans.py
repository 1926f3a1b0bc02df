"""Sets of time, as sorted spans of seconds on the local clock."""

import calendar
import datetime as dt
import zoneinfo
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cabcast.core.clock import DAY_SECONDS, FOREVER, HOUR_SECONDS
from cabcast.store.catalog import Span

_EPOCH = dt.datetime(1970, 1, 1)


def unite(spans: Iterable[Span]) -> list[Span]:
    united: list[Span] = []
    for start, end in sorted(spans):
        if united and start <= united[-1][1]:
            united[-1] = (united[-1][0], max(end, united[-1][1]))
        else:
            united.append((start, end))
    return united


def clip(spans: Iterable[Span], window: Span) -> list[Span]:
    clipped = ((max(start, window[0]), min(end, window[1])) for start, end in spans)
    return [(start, end) for start, end in clipped if start < end]


def until(spans: Iterable[Span], end: int) -> list[Span]:
    return clip(spans, (-FOREVER, end))


def intersect(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    """Both are in order, and free of overlaps."""
    ends = [end for _, end in first]
    return [
        piece
        for start, end in second
        for piece in clip(first[bisect(ends, start) : bisect(ends, end) + 1], (start, end))
    ]


def subtract(spans: Sequence[Span], others: Iterable[Span]) -> list[Span]:
    return intersect(spans, find_gaps([(-FOREVER, -FOREVER), *unite(others), (FOREVER, FOREVER)]))


def measure(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)


def round_to_steps(spans: Iterable[Span], step: int, margin: int = 0) -> list[Span]:
    """The whole steps that the spans touch, with so many more on each side."""
    steps = ((start // step, -(-end // step)) for start, end in spans)
    return unite(((first - margin) * step, (after + margin) * step) for first, after in steps)


def round_to_days(spans: Iterable[Span], margin_days: int = 0) -> list[Span]:
    return round_to_steps(spans, DAY_SECONDS, margin_days)


def find_gaps(spans: Sequence[Span]) -> list[Span]:
    return [(spans[place - 1][1], spans[place][0]) for place in range(1, len(spans))]


def contain(spans: Sequence[Span], times: np.ndarray) -> np.ndarray:
    """Which of the times lie in the spans."""
    if len(spans) == 1:
        return (times >= spans[0][0]) & (times < spans[0][1])
    return np.searchsorted(np.ravel(spans), times, side="right") % 2 == 1


def list_days(spans: Iterable[Span]) -> np.ndarray:
    """The numbers, counted from 1970, of the days that the spans touch."""
    ranges = [np.arange(a // DAY_SECONDS, b // DAY_SECONDS) for a, b in round_to_days(spans)]
    return np.concatenate(ranges) if ranges else np.empty(0, np.int64)


def split_days(spans: Sequence[Span]) -> Iterator[tuple[int, Span]]:
    """The spans cut at each midnight, with the number of each part's day."""
    for day in list_days(spans).tolist():
        for part in clip(spans, (day * DAY_SECONDS, (day + 1) * DAY_SECONDS)):
            yield day, part


def span_days(days: np.ndarray | Sequence[int]) -> list[Span]:
    """The reverse of `list_days`."""
    return unite((day * DAY_SECONDS, (day + 1) * DAY_SECONDS) for day in np.unique(days).tolist())


def list_months(spans: Iterable[Span]) -> list[str]:
    months = list_days(spans).astype("datetime64[D]").astype("datetime64[M]")
    return [str(month) for month in np.unique(months)]


def to_seconds(moment: dt.date) -> int:
    return calendar.timegm(moment.timetuple())


def to_datetime(seconds: int) -> dt.datetime:
    return _EPOCH + dt.timedelta(seconds=seconds)


def of_dates(first: dt.date, last: dt.date) -> Span:
    return to_seconds(first), to_seconds(last) + DAY_SECONDS


def to_dates(span: Span) -> tuple[dt.date, dt.date]:
    """The first and the last day of a span."""
    return to_datetime(span[0]).date(), to_datetime(span[1] - 1).date()


def describe_days(span: Span) -> str:
    first, last = to_dates(span)
    return str(first) if first == last else f"{first} to {last}"


def find_clock_changes(timezone: str, span: Span) -> list[Span]:
    """The hours that the local clock skips or repeats."""
    zone = zoneinfo.ZoneInfo(timezone)

    def offset(seconds: int, fold: int = 0) -> dt.timedelta | None:
        return to_datetime(seconds).replace(tzinfo=zone, fold=fold).utcoffset()

    return unite(
        (hour, hour + HOUR_SECONDS)
        for day in range(span[0] // DAY_SECONDS * DAY_SECONDS, span[1], DAY_SECONDS)
        if offset(day) != offset(day + DAY_SECONDS, fold=1)
        for hour in range(day, day + DAY_SECONDS, HOUR_SECONDS)
        if any(offset(moment) != offset(moment, fold=1) for moment in (hour, hour + 1800))
    )
