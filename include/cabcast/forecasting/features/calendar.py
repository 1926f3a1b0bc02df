"""Where each day stands in the week, in the year and among the holidays, and the holiday priors.

The priors say what holidays do to demand until a fleet's own days show otherwise. They were learnt
from Manhattan's 2017, 2019 and 2021, green taxis, and two bike systems.
"""

import re
from dataclasses import dataclass

import numpy as np
from dateutil.easter import easter

from cabcast.core.clock import YEAR_DAYS, find_weekday
from cabcast.core.conditions import Holidays

HOLIDAY_REACH = 4  # days either side on which a holiday counts as near
FAR = 99  # the offset of a day that is near no holiday

# How strongly each holiday interrupts the working week.
_WEIGHTS = {
    "Christmas Day": 1.3,
    "Thanksgiving Day": 1.3,
    "New Year's Day": 1.1,
    "Independence Day": 1.0,
    "Memorial Day": 1.0,
    "Labor Day": 0.8,
    "Martin Luther King Jr. Day": 0.5,
    "Washington's Birthday": 0.5,
    "Easter Sunday": 0.4,
    "Columbus Day": 0.3,
    "Juneteenth National Independence Day": 0.1,
    "Veterans Day": 0.1,
    "Election Day": 0.0,
    "Lincoln's Birthday": 0.0,
    "Susan B. Anthony Day": 0.0,
}
_OTHER_WEIGHT = 0.7
_LIKE_SUNDAY = 0.8  # the weight of Sunday's level on a holiday, against its own weekday's
# Falls in log pickups, for a weight of 1: on a workday, and on the days that people are away.
_ON_THE_DAY, _WHILE_AWAY, _AT_YEARS_END = 0.1, 0.15, 0.1
_REACH_DAYS = 6
# The share that is away decays exponentially: by this on a workday, and this for each day's lag.
_AT_WORK, _PER_DAY = 0.7, 0.15


@dataclass(frozen=True)
class Calendar:
    """Consecutive days, numbered from 0."""

    dates: np.ndarray
    holiday: np.ndarray  # the name of the nearest holiday within reach, or ""
    offset: np.ndarray  # days since that holiday (negative before it), or FAR
    occurrences: dict[str, np.ndarray]  # each holiday's day numbers, which may lie outside

    @property
    def weekday(self) -> np.ndarray:
        """Monday is 0."""
        return find_weekday(self.dates)

    def without_holidays(self) -> "Calendar":
        """Each holiday keeps its name, but has one date, too long ago to matter."""
        gone = {name: np.array([-FAR]) for name in self.occurrences}
        return Calendar(self.dates, self.holiday, np.full(len(self.dates), FAR), gone)

    def count_days_since(self, holiday: str, days: np.ndarray) -> np.ndarray:
        """The days since the holiday's nearest date; negative before it."""
        offsets = days[:, None] - self.occurrences[holiday]
        return offsets[np.arange(len(days)), np.abs(offsets).argmin(axis=1)]


def find_latest_weekday(days: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The last day, up to each limit, that falls on the same weekday as each day."""
    return limits - (limits - days) % 7


def find_year_angle(dates: np.ndarray) -> np.ndarray:
    return dates.astype(int) * (2 * np.pi / YEAR_DAYS)


def build_calendar(first: np.datetime64, length: int, holidays: Holidays) -> Calendar:
    dates, names = _add_easter(holidays)
    numbers = (dates - first).astype(int)
    holiday = np.full(length, "", names.dtype)
    offset = np.full(length, FAR)
    for distance in sorted(range(-HOLIDAY_REACH, HOLIDAY_REACH + 1), key=abs, reverse=True):
        inside = (numbers + distance >= 0) & (numbers + distance < length)
        holiday[numbers[inside] + distance] = names[inside]
        offset[numbers[inside] + distance] = distance
    occurrences = {name: numbers[names == name] for name in np.unique(names).tolist()}
    return Calendar(first + np.arange(length), holiday, offset, occurrences)


def _add_easter(holidays: Holidays) -> tuple[np.ndarray, np.ndarray]:
    """Easter moves school breaks and travel even where it is no public holiday."""
    years = np.unique(holidays.dates.astype("datetime64[Y]").astype(int)) + 1970
    sundays = np.array([easter(year) for year in years.tolist()], "datetime64[D]")
    sundays = sundays[~np.isin(sundays, holidays.dates)]
    # "Christmas Day (observed)" is too rare to be learnt apart from Christmas Day.
    names = [re.sub(r"(?<=\S) \([^()]*\)$", "", name) for name in holidays.names.tolist()]
    names += ["Easter Sunday"] * len(sundays)
    return np.concatenate([holidays.dates, sundays]), np.array(names, str)


def expect_sundays(calendar: Calendar) -> np.ndarray:
    """Each day's prior weight on Sunday's level, in place of its own weekday's."""
    return _LIKE_SUNDAY * np.minimum(_weigh_workdays(calendar), 1)


def expect_holidays(calendar: Calendar) -> np.ndarray:
    """Each day's prior change in log pickups beyond `expect_sundays`, long weekends included."""
    away, is_workday = np.zeros(len(calendar.dates)), calendar.weekday < 5
    offsets = np.arange(-_REACH_DAYS, _REACH_DAYS + 1)
    for name, own in calendar.occurrences.items():
        holidays, days = np.broadcast_arrays(own[:, None], own[:, None] + offsets)
        is_inside = (days >= 0) & (days < len(away))
        holidays, days = holidays[is_inside], days[is_inside]
        first, last = calendar.dates[0] + np.sort([holidays, days], axis=0)
        workdays_between = np.busday_count(np.minimum(first + np.timedelta64(1, "D"), last), last)
        distance = workdays_between + _PER_DAY * np.abs(days - holidays)
        distance += _AT_WORK * (is_workday[days] & (days != holidays))
        np.maximum.at(away, days, _weigh(name) ** 2 * np.exp(-distance))
    christmases = calendar.occurrences.get("Christmas Day", np.empty(0, int))
    is_years_end = np.isin(np.arange(len(away)), christmases[:, None] + np.arange(-1, 7))
    fall = _ON_THE_DAY * _weigh_workdays(calendar) + _AT_YEARS_END * is_years_end * is_workday
    return -fall - _WHILE_AWAY * away


def _weigh(name: str) -> float:
    return max(_WEIGHTS.get(each, _OTHER_WEIGHT) for each in name.split("; "))


def _weigh_workdays(calendar: Calendar) -> np.ndarray:
    weights, days = np.zeros(len(calendar.dates)), np.flatnonzero(calendar.offset == 0)
    weights[days] = [_weigh(name) for name in calendar.holiday[days].tolist()]
    return weights * (calendar.weekday < 5)
