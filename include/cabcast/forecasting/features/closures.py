"""The chance that a zone is open on a coming day.

Its closed days say when it will be closed again: on that weekday, on that holiday, or at that time
of year.
"""

import numpy as np

from cabcast.core.blocks import split_blocks
from cabcast.core.clock import YEAR_DAYS
from cabcast.forecasting.features.calendar import Calendar, find_latest_weekday
from cabcast.store.coverage.closures import (
    CLOSED_DAY,
    CLOSED_SPELL,
    HOLIDAYS_FOR_A_RULE,
    OPEN,
    UNKNOWN,
    UNOPENED,
    Closures,
)

_YEARS_BACK = 5
_TEMPORARY_DAYS = 14  # a zone that has been closed this long is as likely as not closed for good
_OPEN_IN_A_LIKELY_CLOSURE = 0.03
_OPEN_IN_A_SECOND_SEASON = 0.3


def find_open_chance(
    closures: Closures, calendar: Calendar, origins: np.ndarray, days: np.ndarray
) -> np.ndarray:
    """For each day, from what was known at its origin: days × zones."""
    has_opened = np.logical_or.accumulate(closures.is_open)[origins]
    chance = has_opened.astype(np.float32)
    zones = np.flatnonzero((closures.status > OPEN).any(axis=0))
    for block in split_blocks(len(zones), len(days) * _YEARS_BACK):
        chance[:, zones[block]] *= _judge(closures.select(zones[block]), calendar, origins, days)
    return chance


def _judge(
    closures: Closures, calendar: Calendar, origins: np.ndarray, days: np.ndarray
) -> np.ndarray:
    years = np.ceil((days - origins) / YEAR_DAYS) + np.arange(_YEARS_BACK)[:, None]
    same_dates = _read(closures, calendar.go_back(days, years.astype(int)), origins)
    last_year, year_before = _take_latest(same_dates, (UNOPENED, OPEN, CLOSED_DAY, CLOSED_SPELL))

    # The longer a zone has been closed, the later it reopens, if at all.
    overdue, leads = np.maximum(closures.overdue[origins] - 1.0, 0), (days - origins)[:, None]
    chance = leads / (leads + overdue) / (1 + (overdue / _TEMPORARY_DAYS) ** 2)
    year_ago = _read(closures, origins - round(YEAR_DAYS), origins)
    may_be_seasonal = (last_year == OPEN) & (year_ago != OPEN)
    chance = np.maximum(chance, _OPEN_IN_A_SECOND_SEASON * may_be_seasonal)

    # Once is not a season. The second time may be an earlier year, or the present spell.
    is_in_spell = closures.status[origins] == CLOSED_SPELL
    is_again = (year_before > OPEN) | (year_before == UNOPENED) | is_in_spell
    is_closed = (last_year > OPEN) & is_again
    latest = find_latest_weekday(days, origins)
    is_closed |= closures.shuts_weekday[np.maximum(latest, 0)] & (latest >= 0)[:, None]
    for row in np.flatnonzero(calendar.offset[days] == 0):
        chance[row] *= _judge_holiday(closures, calendar, origins[row], days[row])
    return np.where(is_closed, 0, chance)


def _judge_holiday(closures: Closures, calendar: Calendar, origin: int, day: int) -> np.ndarray:
    """Each of its last two dates is a sign, and so is a closure on all the latest holidays."""
    holidays = np.flatnonzero(calendar.offset[: origin + 1] == 0)[::-1]
    own = holidays[calendar.holiday[holidays] == calendar.holiday[day]]
    last, before = _take_latest(closures.status[own], (OPEN, CLOSED_DAY))
    others = _take_latest(closures.status[holidays], (OPEN, CLOSED_DAY), HOLIDAYS_FOR_A_RULE)
    signs = np.sum([last == CLOSED_DAY, before == CLOSED_DAY, (others == CLOSED_DAY).all(0)], 0)
    return np.where(last == OPEN, 1, np.array([1, _OPEN_IN_A_LIKELY_CLOSURE, 0, 0])[signs])


def _read(closures: Closures, days: np.ndarray, origins: np.ndarray) -> np.ndarray:
    is_past = (days >= 0) & (days <= origins)
    return np.where(is_past[..., None], closures.status[days * is_past], UNKNOWN)


def _take_latest(statuses: np.ndarray, wanted: tuple[int, ...], count: int = 2) -> np.ndarray:
    """The first `count` along the first axis that are `wanted`; UNKNOWN where there are fewer."""
    is_wanted = np.isin(statuses, wanted)
    ranks = is_wanted.cumsum(axis=0, dtype=np.int16) * is_wanted
    return np.array([(statuses * (ranks == rank + 1)).sum(axis=0) for rank in range(count)])
