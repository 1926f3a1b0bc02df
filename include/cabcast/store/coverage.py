"""Which days a service's loads cover, which days are closed, and which were seen only in part."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS
from cabcast.core.counts import Counts
from cabcast.store import spans
from cabcast.store.catalog import Load, Span

_SLOTS_PER_DAY = DAY_SECONDS // SLOT_SECONDS
_CLOSED_WEEKS = 3
_CLOSED_SHARE = 0.8
_NEARBY_DAYS = 28
_ENOUGH_SAME_WEEKDAYS = 3
# A stretch with no rows is missing data if it usually holds this share of a day, and so many
# pickups that chance leaves it empty less than once in a thousand times.
_MISSED_SHARE = 0.02
_MISSED_PICKUPS = 7
# Where one load takes over from another, the lull between them is nearly always chance.
_MISSED_PICKUPS_AT_A_SEAM = 12
# A small fleet's day has too few pickups for that, so where its data ends a large share will do.
_LARGE_SHARE, _FEW_PICKUPS = 0.4, 4
_THIN_SHARE = 0.05


def find_coverage(
    loads: Sequence[Load], read_month: Callable[[str], Counts]
) -> tuple[list[Span], list[Span]]:
    """The covered days, and the stretches of them that the data did not see."""
    if not loads:
        return [], []
    seen = spans.unite(span for load in loads for span in load.spans)
    days = spans.list_days(seen)
    covered = spans.span_days(np.union1d(days, find_closed_days(days)))
    whole = [load for load in loads if load.month or load.step_seconds == DAY_SECONDS]
    logged = np.setdiff1d(days, spans.list_days(span for load in whole for span in load.spans))
    profiles = _Profiles(logged, read_month)
    seen = _trim_thin_edges(seen, covered, profiles)
    breaks = [(covered[0][0], covered[0][0]), *seen, (covered[-1][1], covered[-1][1])]
    unseen = [
        stretch
        for gap in spans.find_gaps(breaks)
        for day in np.intersect1d(spans.list_days([gap]), logged).tolist()
        for stretch in spans.clip([gap], (day * DAY_SECONDS, (day + 1) * DAY_SECONDS))
        if profiles.is_usually_busy(stretch, at_seam=_is_seam(gap, covered))
    ]
    return covered, spans.unite(unseen)


def find_closed_days(days: np.ndarray) -> np.ndarray:
    """The days missing from these ascending ones whose weekday is empty week after week."""
    short = np.flatnonzero(np.diff(days) <= 7)
    empty = spans.list_days(
        ((days[place] + 1) * DAY_SECONDS, days[place + 1] * DAY_SECONDS) for place in short
    )
    closed = [np.empty(0, np.int64)]
    for weekday in range(7):
        shut, served = empty[empty % 7 == weekday], days[days % 7 == weekday]
        nearly_always = len(shut) >= _CLOSED_SHARE * (len(shut) + len(served))
        breaks = np.flatnonzero(np.diff(np.searchsorted(served, shut))) + 1
        runs = [shut] if nearly_always else np.split(shut, breaks)
        closed += [run for run in runs if len(run) >= _CLOSED_WEEKS]
    return np.concatenate(closed)


def _is_seam(gap: Span, covered: list[Span]) -> bool:
    return any(start < gap[0] and gap[1] < end for start, end in covered)


class _Profiles:
    """The city's pickups in each five minutes of the days that logs cover."""

    def __init__(self, days: np.ndarray, read_month: Callable[[str], Counts]) -> None:
        self._days = days
        self._total_month = cache(lambda month: read_month(month).sum_zones(SLOT_SECONDS))
        self._read_day = cache(self._read_slots)

    def is_usually_busy(self, stretch: Span, at_seam: bool) -> bool:
        day = stretch[0] // DAY_SECONDS
        usual = self._find_usual(day)
        start, end = (edge - day * DAY_SECONDS for edge in stretch)
        # Only whole slots were missed: a log with rounded times has all of a slot at its start.
        missed = usual[-(-start // SLOT_SECONDS) : end // SLOT_SECONDS].sum()
        telling = min(_MISSED_PICKUPS, max(_FEW_PICKUPS, _LARGE_SHARE * usual.sum()))
        least = _MISSED_PICKUPS_AT_A_SEAM if at_seam else telling
        return bool(missed >= max(least, _MISSED_SHARE * usual.sum()))

    def is_thin(self, day: int) -> bool:
        return day in self._days and (
            self._read_day(day).sum() < _THIN_SHARE * self._find_usual(day).sum()
        )

    def _find_usual(self, day: int) -> np.ndarray:
        distance = np.abs(self._days - day)
        nearby = self._days[(distance > 0) & (distance <= _NEARBY_DAYS)]
        alike = nearby[nearby % 7 == day % 7]
        chosen = alike if len(alike) >= _ENOUGH_SAME_WEEKDAYS else nearby
        if not len(chosen):
            return np.zeros(_SLOTS_PER_DAY)
        return np.mean([self._read_day(each) for each in chosen.tolist()], axis=0)

    def _read_slots(self, day: int) -> np.ndarray:
        totals = self._total_month(str(np.datetime64(day, "D").astype("datetime64[M]")))
        return totals.to_grid(day * DAY_SECONDS, _SLOTS_PER_DAY, SLOT_SECONDS).sum(axis=1)


def _trim_thin_edges(seen: list[Span], covered: list[Span], profiles: _Profiles) -> list[Span]:
    """Where the data starts or stops, a day with only a few late trips was not really seen."""
    trimmed = []
    for start, end in covered:
        while start < end and profiles.is_thin(start // DAY_SECONDS):
            start += DAY_SECONDS
        while start < end and profiles.is_thin(end // DAY_SECONDS - 1):
            end -= DAY_SECONDS
        trimmed += spans.clip(seen, (start, end))
    return trimmed
