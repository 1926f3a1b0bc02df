"""When a zone was closed, and the chance that it is open on a coming day.

A day without pickups is chance until so many usual pickups have failed to come that it cannot be.
Closed days say nothing about the level of demand, so the models skip them. They say when the zone
will be closed again: on that weekday, on that holiday, or at that time of year.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.forecasting.features.calendar import YEAR_DAYS, Calendar, find_latest_weekday
from cabcast.forecasting.features.running import (
    along_weekdays,
    average_trailing,
    carry_forward,
    sum_since,
)

# What a zone-day showed. The kinds of closed day come last.
UNKNOWN, UNOPENED, OPEN, CLOSED_WEEKDAY, CLOSED_DAY, CLOSED_SPELL = range(6)

_MISSED_PICKUPS = 12  # by chance, about as likely as a day in a few years
_USUAL_WEEKS = 4
_WEEKS_FOR_A_RULE = 3  # two could be Christmas and New Year
_HOLIDAYS_FOR_A_RULE = 3
_YEARS_BACK = 5
_TEMPORARY_DAYS = 14  # a zone that has been closed this long is as likely as not closed for good
_OPEN_IN_A_LIKELY_CLOSURE = 0.03
_OPEN_IN_A_SECOND_SEASON = 0.3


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

    def find_open_chance(
        self, calendar: Calendar, origins: np.ndarray, days: np.ndarray
    ) -> np.ndarray:
        """For each day, from what was known at its origin: days × zones."""
        has_opened = np.logical_or.accumulate(self.is_open)[origins]
        chance = has_opened.astype(np.float32)
        zones = np.flatnonzero((self.status > OPEN).any(axis=0))
        for block in split_blocks(len(zones), len(days) * _YEARS_BACK):
            chance[:, zones[block]] *= self.select(zones[block])._judge(calendar, origins, days)
        return chance

    def _judge(self, calendar: Calendar, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        years = np.ceil((days - origins) / YEAR_DAYS) + np.arange(_YEARS_BACK)[:, None]
        same_dates = self._read(calendar.go_back(days, years.astype(int)), origins)
        last_year, year_before = _take_latest(
            same_dates, (UNOPENED, OPEN, CLOSED_DAY, CLOSED_SPELL)
        )

        # The longer a zone has been closed, the later it reopens, if at all.
        overdue, leads = np.maximum(self.overdue[origins] - 1.0, 0), (days - origins)[:, None]
        chance = leads / (leads + overdue) / (1 + (overdue / _TEMPORARY_DAYS) ** 2)
        year_ago = self._read(origins - round(YEAR_DAYS), origins)
        may_be_seasonal = (last_year == OPEN) & (year_ago != OPEN)
        chance = np.maximum(chance, _OPEN_IN_A_SECOND_SEASON * may_be_seasonal)

        # Once is not a season. The second time may be an earlier year, or the present spell.
        is_in_spell = self.status[origins] == CLOSED_SPELL
        is_again = (year_before > OPEN) | (year_before == UNOPENED) | is_in_spell
        is_closed = (last_year > OPEN) & is_again
        latest = find_latest_weekday(days, origins)
        is_closed |= self.shuts_weekday[np.maximum(latest, 0)] & (latest >= 0)[:, None]
        for row in np.flatnonzero(calendar.offset[days] == 0):
            chance[row] *= self._judge_holiday(calendar, origins[row], days[row])
        return np.where(is_closed, 0, chance)

    def _judge_holiday(self, calendar: Calendar, origin: int, day: int) -> np.ndarray:
        """Each of its last two dates is a sign, and so is a closure on all the latest holidays."""
        holidays = np.flatnonzero(calendar.offset[: origin + 1] == 0)[::-1]
        own = holidays[calendar.holiday[holidays] == calendar.holiday[day]]
        last, before = _take_latest(self.status[own], (OPEN, CLOSED_DAY))
        others = _take_latest(self.status[holidays], (OPEN, CLOSED_DAY), _HOLIDAYS_FOR_A_RULE)
        signs = np.sum([last == CLOSED_DAY, before == CLOSED_DAY, (others == CLOSED_DAY).all(0)], 0)
        return np.where(last == OPEN, 1, np.array([1, _OPEN_IN_A_LIKELY_CLOSURE, 0, 0])[signs])

    def _read(self, days: np.ndarray, origins: np.ndarray) -> np.ndarray:
        is_past = (days >= 0) & (days <= origins)
        return np.where(is_past[..., None], self.status[days * is_past], UNKNOWN)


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
        before = np.pad(average_trailing(counts, days), ((1, 0), (0, 0)))[:-1]
        return carry_forward(np.where(has_pickups, before, np.nan))

    of_weekday = along_weekdays(partial(follow, _USUAL_WEEKS), daily, has_pickups)
    return np.fmin(follow(7 * _USUAL_WEEKS, daily, has_pickups), of_weekday)


def _take_latest(statuses: np.ndarray, telling: tuple[int, ...], count: int = 2) -> np.ndarray:
    """The first `count` along the first axis that are `telling`; UNKNOWN where there are fewer."""
    tells = np.isin(statuses, telling)
    ranks = tells.cumsum(axis=0, dtype=np.int16) * tells
    return np.array([(statuses * (ranks == rank + 1)).sum(axis=0) for rank in range(count)])
