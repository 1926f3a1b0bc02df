"""Where each day stands in the week, in the year and among the holidays."""

from dataclasses import dataclass

import numpy as np
from dateutil.easter import easter

from cabcast.conditions import Holidays

HOLIDAY_REACH = 4  # days either side on which a holiday is taken to matter
FAR = 99  # the offset of a day that is near no holiday
YEAR_DAYS = 365.25


@dataclass(frozen=True)
class Calendar:
    """Consecutive days, numbered from 0."""

    dates: np.ndarray
    holiday: np.ndarray  # the name of the nearest holiday within reach, or ""
    offset: np.ndarray  # days since that holiday (negative before it), or FAR
    occurrences: dict[str, np.ndarray]  # each holiday's day numbers, which may lie outside

    @property
    def weekday(self) -> np.ndarray:
        return find_weekday(self.dates)

    def match_days(self, days: np.ndarray, years: np.ndarray) -> np.ndarray:
        """The same date so many years earlier; near a holiday, the same distance from it."""
        matched = days - np.rint(years * YEAR_DAYS).astype(int)
        near = np.flatnonzero(self.offset[days] != FAR)
        names = self.holiday[days[near]]
        for name in np.unique(names):
            rows = near[names == name]
            candidates = self.occurrences[name] + self.offset[days[rows], None]
            misses = np.abs(candidates - matched[rows, None])
            nearest = candidates[np.arange(len(rows)), misses.argmin(axis=1)]
            # A lunar holiday drifts by eleven days a year, and Easter by up to five weeks.
            matched[rows] = np.where(misses.min(axis=1) <= 45, nearest, matched[rows])
        return matched


def find_weekday(dates: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (dates.astype(int) + 3) % 7


def find_year_angle(dates: np.ndarray) -> np.ndarray:
    return dates.astype(int) * (2 * np.pi / YEAR_DAYS)


def count_whole_weeks(years: np.ndarray | int) -> np.ndarray:
    """So many years in days, rounded to keep the weekday."""
    return 7 * np.rint(np.multiply(years, YEAR_DAYS / 7)).astype(int)


def build_calendar(first: np.datetime64, length: int, holidays: Holidays) -> Calendar:
    dates, names = _add_easter(holidays)
    numbers = (dates - first).astype(int)
    holiday = np.full(length, "", names.dtype)
    offset = np.full(length, FAR)
    for distance in sorted(range(-HOLIDAY_REACH, HOLIDAY_REACH + 1), key=abs, reverse=True):
        inside = (numbers + distance >= 0) & (numbers + distance < length)
        holiday[numbers[inside] + distance] = names[inside]
        offset[numbers[inside] + distance] = distance
    occurrences = {name: numbers[names == name] for name in np.unique(names)}
    return Calendar(first + np.arange(length), holiday, offset, occurrences)


def _add_easter(holidays: Holidays) -> tuple[np.ndarray, np.ndarray]:
    """Easter moves school breaks and travel even where it is no public holiday."""
    years = np.unique(holidays.dates.astype("datetime64[Y]").astype(int)) + 1970
    sundays = np.array([easter(year) for year in years.tolist()], "datetime64[D]")
    sundays = sundays[~np.isin(sundays, holidays.dates)]
    names = np.array([*holidays.names, *["Easter Sunday"] * len(sundays)], str)
    return np.concatenate([holidays.dates, sundays]), names
