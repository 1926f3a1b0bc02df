"""When the fleet or a zone was closed: on a weekday, on a holiday, or for a season.

Of a day with no rows at all, the store judges with hindsight whether it is closed or unknown. Of a
zone's zeros, the forecaster must know what could be told at the time.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.core.blocks import join_blocks
from cabcast.core.clock import DAY_SECONDS, YEAR_DAYS
from cabcast.core.running import along_weekdays, average_earlier, carry_forward, sum_since
from cabcast.store import spans

# What a zone-day showed. The kinds of closed day come last.
UNKNOWN, UNOPENED, OPEN, CLOSED_WEEKDAY, CLOSED_DAY, CLOSED_SPELL = range(6)
HOLIDAYS_FOR_A_RULE = 3

_WEEKS_FOR_A_RULE = 3  # two could be Christmas and New Year
_CLOSED_SHARE = 0.8
_MISSED_PICKUPS = 12  # by chance, about as likely as a day in a few years
_USUAL_WEEKS = 4


@dataclass(frozen=True)
class Closures:
    """Days × zones. Row t depends on the days up to t alone."""

    status: np.ndarray
    shuts_weekday: np.ndarray  # whether the zone is, by now, always closed on this row's weekday
    overdue: np.ndarray  # days closed since the last pickup, for no reason that the calendar gives

    @property
    def is_open(self) -> np.ndarray:
        return self.status == OPEN

    def select(self, zones: np.ndarray) -> "Closures":
        return Closures(*(table.take(zones, axis=1) for table in vars(self).values()))


def find_closed_weekdays(days: np.ndarray) -> np.ndarray:
    """The days missing from these ascending ones whose weekday is empty week after week."""
    empty = _list_short_breaks(days)
    closed = [np.empty(0, np.int64)]
    for weekday in range(7):
        shut, served = empty[empty % 7 == weekday], days[days % 7 == weekday]
        nearly_always = len(shut) >= _CLOSED_SHARE * (len(shut) + len(served))
        breaks = np.flatnonzero(np.diff(np.searchsorted(served, shut))) + 1
        runs = [shut] if nearly_always else np.split(shut, breaks)
        closed += [run for run in runs if len(run) >= _WEEKS_FOR_A_RULE]
    return np.concatenate(closed)


def find_closed_seasons(days: np.ndarray) -> np.ndarray:
    """The breaks whose dates are mostly empty in each other year too. There must be another."""
    weekly = find_closed_weekdays(days)
    served, shut = days.astype("M8[D]"), weekly.astype("M8[D]")
    years = int((days[-1] - days[0]) / YEAR_DAYS) + 1
    shifts = np.delete(np.arange(-years, years + 1), years)[:, None] * 12
    closed = [np.empty(0, np.int64)]
    for start, end in spans.find_gaps(spans.span_days(days)):
        gap = np.setdiff1d(np.arange(start // DAY_SECONDS, end // DAY_SECONDS), weekly)
        if not len(gap):
            continue
        dates = gap.astype("M8[D]")
        months = dates.astype("M8[M]")
        others = (months + shifts).astype("M8[D]") + (dates - months)
        is_comparable = (others > served[0]) & (others < served[-1]) & ~np.isin(others, shut)
        is_met = 2 * is_comparable.sum(axis=1) > len(gap)
        is_open = 2 * np.isin(others, served).sum(axis=1) > is_comparable.sum(axis=1)
        if is_met.any() and not is_open[is_met].any():
            closed.append(gap)
    return np.concatenate(closed)


def find_closed_holidays(days: np.ndarray, holidays: Mapping[int, str]) -> list[int]:
    """The empty days of those holidays that were never served. `holidays` has each day's name."""
    served = set(days.tolist())
    empty = set(np.setdiff1d(_list_short_breaks(days), find_closed_weekdays(days)).tolist())
    by_name = defaultdict(list)
    for day, name in holidays.items():
        by_name[name].append(day)
    never_served = [
        shut
        for dates in by_name.values()
        if served.isdisjoint(dates) and (shut := empty.intersection(dates))
    ]
    # One empty holiday may be a lost file. Several different ones are a habit.
    is_habit = len(never_served) >= HOLIDAYS_FOR_A_RULE
    return [day for shut in never_served if len(shut) > 1 or is_habit for day in shut]


def find_closures(daily: np.ndarray, is_holiday: np.ndarray) -> Closures:
    """A day on which the whole city is closed is so for each zone, however quiet."""
    of_city = _classify(daily.sum(axis=1, keepdims=True), is_holiday, None)

    def classify(zones: slice) -> dict[str, np.ndarray]:
        return vars(_classify(daily[:, zones], is_holiday, of_city))

    return Closures(**join_blocks(classify, daily.shape[1], len(daily)))


def _classify(daily: np.ndarray, is_holiday: np.ndarray, city: Closures | None) -> Closures:
    has_pickups = daily > 0
    has_opened = np.logical_or.accumulate(has_pickups)
    is_empty = (daily == 0) & has_opened
    missed = np.nan_to_num(_find_usual(daily, has_pickups)) * is_empty
    is_closed = is_empty & (sum_since(missed, has_pickups) >= _MISSED_PICKUPS)
    if city:
        is_closed |= is_empty & (city.status > OPEN)
    in_spell = is_closed & (sum_since(is_empty, has_pickups) >= 7)

    is_ordinary = is_empty & ~in_spell & ~is_holiday[:, None]
    weeks = along_weekdays(sum_since, is_ordinary, has_pickups)
    is_proven = along_weekdays(sum_since, missed * is_ordinary, has_pickups) >= _MISSED_PICKUPS
    shuts_weekday = (weeks >= _WEEKS_FOR_A_RULE) & is_proven
    if city:
        shuts_weekday |= city.shuts_weekday
    status = np.select(
        [np.isnan(daily), ~has_opened, in_spell, is_empty & shuts_weekday, is_closed],
        [UNKNOWN, UNOPENED, CLOSED_SPELL, CLOSED_WEEKDAY, CLOSED_DAY],
        OPEN,
    ).astype(np.int8)

    in_season = np.zeros_like(in_spell)
    in_season[round(YEAR_DAYS) :] = status[: -round(YEAR_DAYS)] > CLOSED_WEEKDAY
    is_unexplained = (status > CLOSED_WEEKDAY) & ~is_holiday[:, None]
    overdue = sum_since(is_unexplained, has_pickups | in_season).astype(np.int16)
    return Closures(status, shuts_weekday, overdue)


def _find_usual(daily: np.ndarray, has_pickups: np.ndarray) -> np.ndarray:
    """The average pickups before the last day that had some, or the weekday's own if lower."""

    def follow(days: int, counts: np.ndarray, has_pickups: np.ndarray) -> np.ndarray:
        return carry_forward(np.where(has_pickups, average_earlier(counts, days), np.nan))

    of_weekday = along_weekdays(partial(follow, _USUAL_WEEKS), daily, has_pickups)
    return np.fmin(follow(7 * _USUAL_WEEKS, daily, has_pickups), of_weekday)


def _list_short_breaks(days: np.ndarray) -> np.ndarray:
    short = np.flatnonzero((np.diff(days) > 1) & (np.diff(days) <= 7))
    return spans.list_days(
        (int(days[place] + 1) * DAY_SECONDS, int(days[place + 1]) * DAY_SECONDS) for place in short
    )
