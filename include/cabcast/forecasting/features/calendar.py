"""Where each day stands in the week, in the year and among the holidays."""

import re
from dataclasses import dataclass

import numpy as np
from dateutil.easter import easter

from cabcast.core.clock import YEAR_DAYS, find_weekday
from cabcast.core.conditions import Holidays

HOLIDAY_REACH = 4  # days either side on which a holiday counts as near
FAR = 99  # the offset of a day that is near no holiday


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
        """The names stay, with dates that lie long before the first day."""
        gone = {name: np.array([-FAR]) for name in self.occurrences}
        return Calendar(self.dates, self.holiday, np.full(len(self.dates), FAR), gone)

    def go_back(self, days: np.ndarray, years: np.ndarray) -> np.ndarray:
        """The same date so many years before each day, which may lie before the first."""
        months = self.dates[days].astype("datetime64[M]")
        dates = (months - 12 * years).astype("datetime64[D]") + (self.dates[days] - months)
        return (dates - self.dates[0]).astype(int)

    def count_days_since(self, holiday: str, days: np.ndarray) -> np.ndarray:
        """From the holiday's nearest date; negative before it."""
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
