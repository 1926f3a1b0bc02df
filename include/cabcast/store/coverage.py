"""Which time is known, closed or unknown.

1. A day with rows is known, and a zone with no rows on it had zero.
2. An empty day inside an export is zero if the fleet is so small that chance explains it.
3. A weekday, season or public holiday that is empty time after time is closed, and zero.
4. Any other empty day is unknown.
5. A day whose data starts, stops or breaks off in usually busy hours is partial, and not learnt.
6. Two to seven days under 15% of the usual, between normal ones, are an outage, and not learnt.

`delays.py` has the rules for a feed that is late.
Days are numbered from 1970, and arrays of them are ascending.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, SLOT_SECONDS, YEAR_DAYS, span_month
from cabcast.core.closures import HOLIDAYS_FOR_A_RULE, USUAL_WEEKS, WEEKS_FOR_A_RULE
from cabcast.core.conditions import Holidays
from cabcast.core.counts import Counts, Grid
from cabcast.core.history import Event
from cabcast.core.running import along_weekdays, average_earlier
from cabcast.store import side_tables, spans
from cabcast.store.catalog import Service, Span
from cabcast.store.snapshot import Snapshot

# Rules 1 to 4: known and closed days

_NEARBY_DAYS = 28  # on each side of a day, from which its usual pickups are taken
_SIGNIFICANT_PICKUPS = 7  # expected; chance gives none less than once in a thousand times
_CLOSED_SHARE = 0.8  # of a weekday's occurrences


def update_coverage(
    entry: Service, touched: list[Span], daily: Counts, read_totals: Callable[[str], Counts]
) -> None:
    """Recompute `covered` and `unseen` after a change to the time `touched`.

    `read_totals` gives a month's citywide counts by five minutes.
    """
    days = spans.list_days(entry.list_seen())
    if not len(days):
        entry.covered, entry.unseen = [], []
        return
    # A user who loads one TLC month of each year has not found a seasonal closure.
    seasons = days[:0] if any(load.month for load in entry.loads) else find_closed_seasons(days)
    quiet = _find_quiet_days(days, entry.exported, daily)
    entry.covered = spans.span_days(np.r_[days, quiet, find_closed_weekdays(days), seasons])
    _update_unseen(entry, touched, read_totals)


def read_covered(snapshot: Snapshot, service: str) -> list[Span]:
    """The covered days with the closed holidays, which depend on the city's present calendar."""
    entry = snapshot.catalog.services[service]
    if len(entry.covered) < 2:
        return entry.covered
    return add_closed_holidays(entry, side_tables.read_holidays(snapshot))


def add_closed_holidays(entry: Service, holidays: Holidays) -> list[Span]:
    """The covered days, and the empty days of those holidays that were never served."""
    days = spans.list_days(entry.list_seen())
    served = set(days.tolist())
    empty = set(np.setdiff1d(_list_short_breaks(days), find_closed_weekdays(days)).tolist())
    by_name = defaultdict(set)
    for day, name in zip(holidays.dates.astype(int).tolist(), holidays.names, strict=True):
        by_name[name].add(day)
    never_served = [own & empty for own in by_name.values() if own & empty and not own & served]
    # One empty holiday may be a lost file. Several different ones are a habit.
    is_habit = len(never_served) >= HOLIDAYS_FOR_A_RULE
    closed = [day for own in never_served if len(own) > 1 or is_habit for day in own]
    return spans.unite([*entry.covered, *spans.span_days(closed)])


def _find_quiet_days(days: np.ndarray, exported: list[Span], daily: Counts) -> np.ndarray:
    """The empty days inside an export that chance explains."""
    gaps = spans.intersect(spans.find_gaps(spans.span_days(days)), exported)
    if not (gaps and daily):
        return days[:0]
    totals, reach = daily.sum_zones(DAY_SECONDS), _NEARBY_DAYS * DAY_SECONDS

    def is_chance(start: int, end: int) -> bool:
        nearby = spans.clip(exported, (start - reach, end + reach))
        pickups = totals.pickups[spans.contain(nearby, totals.times)]
        others = max(spans.measure(nearby) - (end - start), DAY_SECONDS) / DAY_SECONDS
        # Closed days lower the mean. A Poisson rate is at least its nonzero days' mean, less one.
        rate = max(pickups.sum() / others, pickups.sum() / max(len(pickups), 1) - 1)
        return rate * (end - start) / DAY_SECONDS < _SIGNIFICANT_PICKUPS

    return spans.list_days(gap for gap in gaps if is_chance(*gap))


def find_closed_weekdays(days: np.ndarray) -> np.ndarray:
    """The missing days whose weekday is empty week after week."""
    empty = _list_short_breaks(days)
    closed = [days[:0]]
    for weekday in range(7):
        shut, served = empty[empty % 7 == weekday], days[days % 7 == weekday]
        nearly_always = len(shut) >= _CLOSED_SHARE * (len(shut) + len(served))
        breaks = np.flatnonzero(np.diff(np.searchsorted(served, shut))) + 1
        runs = [shut] if nearly_always else np.split(shut, breaks)
        closed += [run for run in runs if len(run) >= WEEKS_FOR_A_RULE]
    return np.concatenate(closed)


def find_closed_seasons(days: np.ndarray) -> np.ndarray:
    """The gaps whose dates are mostly empty in every other year too, if there is another."""
    weekly = find_closed_weekdays(days)
    served, shut = days.astype("M8[D]"), weekly.astype("M8[D]")
    years = int((days[-1] - days[0]) / YEAR_DAYS) + 1
    shifts = np.delete(np.arange(-years, years + 1), years)[:, None].astype("m8[Y]")
    closed = [days[:0]]
    for span in spans.find_gaps(spans.span_days(days)):
        gap = np.setdiff1d(spans.list_days([span]), weekly)
        if not len(gap):
            continue
        dates = gap.astype("M8[D]")
        months = dates.astype("M8[M]")
        others = (months + shifts).astype("M8[D]") + (dates - months)  # years × dates
        is_comparable = (others > served[0]) & (others < served[-1]) & ~np.isin(others, shut)
        is_in_data = 2 * is_comparable.sum(axis=1) > len(gap)
        is_open = 2 * np.isin(others, served).sum(axis=1) > is_comparable.sum(axis=1)
        if is_in_data.any() and not is_open[is_in_data].any():
            closed.append(gap)
    return np.concatenate(closed)


def _list_short_breaks(days: np.ndarray) -> np.ndarray:
    """The missing days, in runs of under a week."""
    gaps = spans.find_gaps(spans.span_days(days))
    return spans.list_days((start, end) for start, end in gaps if end - start < 7 * DAY_SECONDS)


# Rule 5: partial days

_SLOTS_PER_DAY = DAY_SECONDS // SLOT_SECONDS
_REVIEWED_DAYS = 7  # a load may change the verdict on days this near to it
_MIN_SAME_WEEKDAYS = 3
_MISSED_SHARE = 0.02  # of a usual day; a gap that holds less is never missing data
_SIGNIFICANT_BETWEEN_LOADS = 12  # pickups; a lull between two loads is nearly always chance
_SMALL_FLEET_SHARE, _SMALL_FLEET_PICKUPS = 0.4, 4  # enough where a day has too few to test
_THIN_DAY_SHARE = 0.05
# Inside an export nothing else hints at a loss, and the clock itself may skip an hour.
_MIN_HOLE_SLOTS, _SIGNIFICANT_IN_A_HOLE = 2 * HOUR_SECONDS // SLOT_SECONDS, 20


class _DayProfiles:
    """The city's pickups in each five minutes of the logged `days`, read as they are needed."""

    def __init__(self, days: np.ndarray, read_totals: Callable[[str], Counts]) -> None:
        self._days, self._read_totals = days, read_totals
        self._read_month = cache(self._lay_out_month)
        self.find_usual = cache(self._average_nearby)

    def read(self, day: int) -> np.ndarray:
        date = np.datetime64(day, "D").item()
        return self._read_month(f"{date.year:04}-{date.month:02}")[date.day - 1]

    def _average_nearby(self, day: int) -> np.ndarray:
        distance = np.abs(self._days - day)
        nearby = self._days[(distance > 0) & (distance <= _NEARBY_DAYS)]
        alike = nearby[nearby % 7 == day % 7]
        chosen = alike if len(alike) >= _MIN_SAME_WEEKDAYS else nearby
        if not len(chosen):
            return np.zeros(_SLOTS_PER_DAY)
        return np.mean([self.read(each) for each in chosen.tolist()], axis=0)

    def _lay_out_month(self, month: str) -> np.ndarray:
        start, end = span_month(month)
        grid = self._read_totals(month).to_grid(start, (end - start) // SLOT_SECONDS, SLOT_SECONDS)
        return grid.sum(axis=1).reshape(-1, _SLOTS_PER_DAY)


def _update_unseen(
    entry: Service, touched: list[Span], read_totals: Callable[[str], Counts]
) -> None:
    """Only the days near those `touched` are reviewed, which bounds a load's work."""
    seen, by_day = spans.unite(entry.list_seen()), entry.steps.get(DAY_SECONDS, [])
    months = [span for load in entry.loads if load.month for span in load.spans]
    logged = np.setdiff1d(spans.list_days(seen), spans.list_days([*months, *by_day]))
    reviewed = spans.round_to_days(touched, _REVIEWED_DAYS)
    days = set(logged[spans.contain(reviewed, logged * DAY_SECONDS)].tolist())
    unseen = _find_unseen(days, seen, entry.covered, _DayProfiles(logged, read_totals))
    # A daily count has no hours to go by. It is partial if it was loaded before midnight.
    unfinished = spans.subtract(spans.intersect(spans.round_to_days(seen), by_day), seen)
    entry.unseen = spans.unite([*spans.subtract(entry.unseen, reviewed), *unseen, *unfinished])
    for feed in entry.feeds:
        # Old gaps in which nothing was missed are forgotten, to keep the catalog small.
        lulls = [
            (start, end)
            for start, end in spans.find_gaps(feed.seen)
            if end < feed.seen[-1][1] - _REVIEWED_DAYS * DAY_SECONDS
            and end - start < DAY_SECONDS
            and not spans.clip(entry.unseen, (start, end))
        ]
        feed.seen = spans.unite([*feed.seen, *lulls])


def _find_unseen(
    days: set[int], seen: list[Span], covered: list[Span], profiles: _DayProfiles
) -> list[Span]:
    """The missing parts of `days`."""

    def is_thin(day: int) -> bool:
        return day in days and (
            profiles.read(day).sum() < _THIN_DAY_SHARE * profiles.find_usual(day).sum()
        )

    # Where the data starts or stops, a day with only a few stray trips does not count as seen.
    trimmed = []
    for start, end in covered:
        while start < end and is_thin(start // DAY_SECONDS):
            start += DAY_SECONDS
        while start < end and is_thin(end // DAY_SECONDS - 1):
            end -= DAY_SECONDS
        trimmed += spans.clip(seen, (start, end))

    unseen = [hole for day in days for hole in _find_holes(day, trimmed, profiles)]
    for gap in spans.subtract([(covered[0][0], covered[-1][1])], trimmed):
        is_between_loads = any(start < gap[0] and gap[1] < end for start, end in covered)
        for day, part in spans.split_days([gap]):
            if day in days and _is_usually_busy(part, profiles.find_usual(day), is_between_loads):
                unseen.append(part)
    return unseen


def _is_usually_busy(part: Span, usual: np.ndarray, is_between_loads: bool) -> bool:
    """Whether so many pickups usually fall in this part of a day that some must be missing."""
    start = part[0] % DAY_SECONDS
    end = start + part[1] - part[0]
    # Only whole slots count: a log with rounded times has all of a slot at its start.
    missed = usual[-(-start // SLOT_SECONDS) : end // SLOT_SECONDS].sum()
    of_small_fleet = max(_SMALL_FLEET_PICKUPS, _SMALL_FLEET_SHARE * usual.sum())
    at_an_end = min(_SIGNIFICANT_PICKUPS, of_small_fleet)
    significant = _SIGNIFICANT_BETWEEN_LOADS if is_between_loads else at_an_end
    return bool(missed >= max(significant, _MISSED_SHARE * usual.sum()))


def _find_holes(day: int, seen: list[Span], profiles: _DayProfiles) -> Iterator[Span]:
    """Hours inside the data with no pickup, though the rest of the day says they were busy."""
    slots, midnight = profiles.read(day), day * DAY_SECONDS
    empty_runs = np.flatnonzero(np.diff(np.r_[False, slots == 0, False])).reshape(-1, 2)
    for start, end in empty_runs[np.diff(empty_runs)[:, 0] >= _MIN_HOLE_SLOTS].tolist():
        # Hours that are empty on both neighbouring days too are the fleet's new opening hours.
        beside = max(profiles.read(day + side)[start:end].sum() for side in (-1, 1))
        if beside < _SIGNIFICANT_IN_A_HOLE:
            continue
        times = midnight + SLOT_SECONDS * np.arange(_SLOTS_PER_DAY)
        usual = profiles.find_usual(day) * spans.contain(seen, times)
        missed = usual[start:end].sum()
        level = min(slots.sum() / max(usual.sum() - missed, 1), 1)
        if level * missed >= _SIGNIFICANT_IN_A_HOLE:
            yield midnight + start * SLOT_SECONDS, midnight + end * SLOT_SECONDS


# Rule 6: outages

_OUTAGE_SHARE, _NORMAL_SHARE = 0.15, 0.5  # of the weekday's usual pickups
_MIN_USUAL_PICKUPS = 20  # a smaller fleet has such days by chance
_MIN_OUTAGE_DAYS, _MAX_OUTAGE_DAYS = 2, 7  # fewer may be a storm, and more a lockdown


def find_outages(
    daily: Grid, unseen: list[Span], holidays: Holidays, events: tuple[Event, ...]
) -> list[Span]:
    """The dips in the daily pickups that no holiday or citywide event explains."""
    dates = daily.times.astype("datetime64[D]")
    totals = np.where(np.isnan(daily.pickups).all(1), np.nan, np.nansum(daily.pickups, axis=1))
    usual = along_weekdays(partial(average_earlier, days=USUAL_WEEKS), totals[:, None])[:, 0]
    shares = totals / np.where(usual >= _MIN_USUAL_PICKUPS, usual, np.nan)
    # A partial day ends an outage once it has twice the share of the whole day before.
    is_partial = np.isin(dates.view(np.int64), spans.list_days(unseen))
    has_recovered = is_partial & (shares > 2 * np.r_[np.nan, shares[:-1]])
    normal = np.flatnonzero((shares >= _NORMAL_SHARE) | has_recovered)

    citywide = spans.unite(spans.of_dates(e.start, e.end) for e in events if e.zone is None)
    is_explained = np.isin(dates, holidays.dates) | spans.contain(citywide, daily.seconds)
    is_outage, is_low = np.zeros(len(dates), bool), (shares > 0) & (shares < _OUTAGE_SHARE)
    for place in np.flatnonzero((np.diff(normal) > 1) & (np.diff(normal) <= _MAX_OUTAGE_DAYS + 1)):
        days = slice(normal[place] + 1, normal[place + 1])
        is_outage[days] = is_low[days].sum() >= _MIN_OUTAGE_DAYS and not is_explained[days].any()
    return spans.span_days(dates[is_outage].view(np.int64))
