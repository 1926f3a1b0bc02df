"""Days whose data starts, stops or breaks off in hours that are usually busy."""

from collections.abc import Callable
from functools import cache

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.counts import Counts
from cabcast.store import spans
from cabcast.store.catalog import Service, Span

_SLOTS_PER_DAY = DAY_SECONDS // SLOT_SECONDS
NEARBY_DAYS = 28
_OPEN_DAYS = 7  # a load may change the verdict on days this near to it
_ENOUGH_SAME_WEEKDAYS = 3
# A stretch with no rows is missing data if it usually holds this share of a day, and so many
# pickups that chance leaves it empty less than once in a thousand times.
_MISSED_SHARE = 0.02
MISSED_PICKUPS = 7
# Where one load takes over from another, the lull between them is nearly always chance.
_MISSED_PICKUPS_AT_A_SEAM = 12
# A small fleet's day has too few pickups for that, so where its data ends a large share will do.
_LARGE_SHARE, _FEW_PICKUPS = 0.4, 4
_THIN_SHARE = 0.05
# Inside an export nothing else hints at a loss. The clock itself may skip an hour.
_SHORTEST_HOLE, _MISSED_PICKUPS_IN_A_HOLE = 2 * HOUR_SECONDS // SLOT_SECONDS, 20


def update_unseen(
    entry: Service, touched: list[Span], read_totals: Callable[[str], Counts]
) -> None:
    """Only the days near those `touched` are judged again, so a load's work has a bound."""
    seen = spans.unite(entry.list_seen())
    days = spans.list_days(seen)
    months = [span for load in entry.loads if load.month for span in load.spans]
    by_day = entry.steps.get(DAY_SECONDS, [])
    logged = np.setdiff1d(days, spans.list_days([*months, *by_day]))
    judged = spans.round_to_days(touched, _OPEN_DAYS)
    unseen = _find_unseen(seen, entry.covered, _Profiles(logged, judged, read_totals))
    # A count by the day has no hours to go by: one that was taken before midnight is partial.
    unfinished = spans.subtract(spans.intersect(spans.round_to_days(seen), by_day), seen)
    entry.unseen = spans.unite([*spans.subtract(entry.unseen, judged), *unseen, *unfinished])
    for feed in entry.feeds:
        feed.seen = _close_lulls(feed.seen, entry.unseen)


def _close_lulls(seen: list[Span], unseen: list[Span]) -> list[Span]:
    """Forgets the old gaps between exports in which nothing was missed."""
    lulls = [
        gap
        for gap in spans.find_gaps(seen)
        if gap[1] < seen[-1][1] - _OPEN_DAYS * DAY_SECONDS
        and gap[1] - gap[0] < DAY_SECONDS
        and not spans.clip(unseen, gap)
    ]
    return spans.unite([*seen, *lulls])


def _find_unseen(seen: list[Span], covered: list[Span], profiles: "_Profiles") -> list[Span]:
    seen = _trim_thin_edges(seen, covered, profiles)
    breaks = [(covered[0][0], covered[0][0]), *seen, (covered[-1][1], covered[-1][1])]
    holes = [hole for day in profiles.judged_days for hole in profiles.find_holes(day, seen)]
    return holes + [
        stretch
        for gap in spans.find_gaps(breaks)
        for day in range(gap[0] // DAY_SECONDS, -(-gap[1] // DAY_SECONDS))
        if day in profiles.judged_days
        for stretch in spans.clip([gap], (day * DAY_SECONDS, (day + 1) * DAY_SECONDS))
        if profiles.is_usually_busy(stretch, at_seam=_is_seam(gap, covered))
    ]


def _is_seam(gap: Span, covered: list[Span]) -> bool:
    return any(start < gap[0] and gap[1] < end for start, end in covered)


class _Profiles:
    """The city's pickups in each five minutes of the days that logs cover."""

    def __init__(
        self, days: np.ndarray, judged: list[Span], read_totals: Callable[[str], Counts]
    ) -> None:
        self.judged_days = set(days[spans.contain(judged, days * DAY_SECONDS)].tolist())
        self._days = days
        self._read_totals = read_totals
        self._read_month = cache(self._lay_out_month)
        self._find_usual = cache(self._average_nearby)

    def is_usually_busy(self, stretch: Span, at_seam: bool) -> bool:
        day = stretch[0] // DAY_SECONDS
        usual = self._find_usual(day)
        start, end = (edge - day * DAY_SECONDS for edge in stretch)
        # Only whole slots were missed: a log with rounded times has all of a slot at its start.
        missed = usual[-(-start // SLOT_SECONDS) : end // SLOT_SECONDS].sum()
        at_an_end = min(MISSED_PICKUPS, max(_FEW_PICKUPS, _LARGE_SHARE * usual.sum()))
        least = _MISSED_PICKUPS_AT_A_SEAM if at_seam else at_an_end
        return bool(missed >= max(least, _MISSED_SHARE * usual.sum()))

    def find_holes(self, day: int, seen: list[Span]) -> list[Span]:
        """Hours inside the data with no pickup, though the rest of the day says they were busy."""
        slots, midnight = self._read_day(day), day * DAY_SECONDS
        edges = np.flatnonzero(np.diff(np.r_[False, slots == 0, False])).reshape(-1, 2)
        holes = []
        for start, end in edges[np.diff(edges)[:, 0] >= _SHORTEST_HOLE].tolist():
            # Hours that are empty on the days around it too are the fleet's new opening hours.
            beside = max(self._read_day(day + side)[start:end].sum() for side in (-1, 1))
            if beside < _MISSED_PICKUPS_IN_A_HOLE:
                continue
            times = midnight + SLOT_SECONDS * np.arange(_SLOTS_PER_DAY)
            usual = self._find_usual(day) * spans.contain(seen, times)
            missed = usual[start:end].sum()
            level = min(slots.sum() / max(usual.sum() - missed, 1), 1)
            if level * missed >= _MISSED_PICKUPS_IN_A_HOLE:
                holes.append((midnight + start * SLOT_SECONDS, midnight + end * SLOT_SECONDS))
        return holes

    def is_thin(self, day: int) -> bool:
        return day in self.judged_days and (
            self._read_day(day).sum() < _THIN_SHARE * self._find_usual(day).sum()
        )

    def _average_nearby(self, day: int) -> np.ndarray:
        distance = np.abs(self._days - day)
        nearby = self._days[(distance > 0) & (distance <= NEARBY_DAYS)]
        alike = nearby[nearby % 7 == day % 7]
        chosen = alike if len(alike) >= _ENOUGH_SAME_WEEKDAYS else nearby
        if not len(chosen):
            return np.zeros(_SLOTS_PER_DAY)
        return np.mean([self._read_day(each) for each in chosen.tolist()], axis=0)

    def _read_day(self, day: int) -> np.ndarray:
        date = np.datetime64(day, "D").item()
        return self._read_month(f"{date.year:04}-{date.month:02}")[date.day - 1]

    def _lay_out_month(self, month: str) -> np.ndarray:
        start, end = span_month(month)
        grid = self._read_totals(month).to_grid(start, (end - start) // SLOT_SECONDS, SLOT_SECONDS)
        return grid.sum(axis=1).reshape(-1, _SLOTS_PER_DAY)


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
