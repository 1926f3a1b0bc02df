"""Whether a zone's zeros are chance or a closure, as far as that could be told on each day.

Zeros are chance until twelve of the usual pickups have failed to come. The zone is then closed, and
those days say nothing of its level of demand.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.core.blocks import join_blocks
from cabcast.core.clock import YEAR_DAYS
from cabcast.core.running import along_weekdays, average_earlier, carry_forward, sum_since

# What a zone-day showed. The kinds of closed day come last.
UNKNOWN, UNOPENED, OPEN, CLOSED_WEEKDAY, CLOSED_DAY, CLOSED_SPELL = range(6)
HOLIDAYS_FOR_A_RULE = 3
WEEKS_FOR_A_RULE = 3  # two could be Christmas and New Year
_MISSED_PICKUPS = 12  # expected; chance gives none about once in a few years of days
USUAL_WEEKS = 4


@dataclass(frozen=True)
class Closures:
    """Days × zones. Row t depends on the days up to t alone."""

    status: np.ndarray
    shuts_weekday: np.ndarray  # whether the zone is, by now, always closed on this row's weekday
    overdue: np.ndarray  # closed days since the last pickup that the calendar does not explain

    @property
    def is_open(self) -> np.ndarray:
        return self.status == OPEN

    def select(self, zones: np.ndarray) -> "Closures":
        return Closures(*(table.take(zones, axis=1) for table in vars(self).values()))


def find_closures(daily: np.ndarray, is_holiday: np.ndarray) -> Closures:
    """When the whole city is closed, so is each zone, however few pickups it usually has."""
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
    shuts_weekday = (weeks >= WEEKS_FOR_A_RULE) & is_proven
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

    of_weekday = along_weekdays(partial(follow, USUAL_WEEKS), daily, has_pickups)
    return np.fmin(follow(7 * USUAL_WEEKS, daily, has_pickups), of_weekday)
