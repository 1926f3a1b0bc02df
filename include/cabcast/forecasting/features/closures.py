"""The chance that a zone is open on a coming day, and what a new zone's first pickups mean.

Past closures predict future ones: on that weekday, on that holiday, or at that time of year.
"""

import numpy as np

from cabcast.core.blocks import split_blocks
from cabcast.core.clock import YEAR_DAYS
from cabcast.core.closures import (
    CLOSED_DAY,
    CLOSED_SPELL,
    HOLIDAYS_FOR_A_RULE,
    OPEN,
    UNKNOWN,
    UNOPENED,
    Closures,
)
from cabcast.core.running import sum_since
from cabcast.forecasting.features.calendar import Calendar, find_latest_weekday
from cabcast.forecasting.features.levels import QUARTER_WEEKS

_YEARS_BACK = 5
_TEMPORARY_DAYS = 14  # a zone that has been closed this long is as likely as not closed for good
_OPEN_IN_A_LIKELY_CLOSURE = 0.03
_OPEN_IN_A_SECOND_SEASON = 0.3

_MEMORY_DAYS = 7 * QUARTER_WEEKS
_QUIET_ODDS = 200  # prior odds that a zone was open but quiet before its first pickup
_NEW_SHARE, _NEW_PICKUPS = 0.2, 12  # the least of a day in new zones that suggests a renumbering


def find_open_chance(
    closures: Closures, calendar: Calendar, origins: np.ndarray, days: np.ndarray
) -> np.ndarray:
    """For each day, from what was known at its origin: days × zones."""
    has_opened = np.logical_or.accumulate(closures.is_open)[origins]
    chance = has_opened.astype(np.float32)
    zones = np.flatnonzero((closures.status > OPEN).any(axis=0))
    for block in split_blocks(len(zones), len(days) * _YEARS_BACK):
        own = closures.select(zones[block])
        chance[:, zones[block]] *= _find_chance(own, calendar, origins, days)
    return chance


def _find_chance(
    closures: Closures, calendar: Calendar, origins: np.ndarray, days: np.ndarray
) -> np.ndarray:
    years = np.ceil((days - origins) / YEAR_DAYS) + np.arange(_YEARS_BACK)[:, None]
    months = calendar.dates[days].astype("M8[M]")
    dates = (months - 12 * years.astype(int)).astype("M8[D]") + (calendar.dates[days] - months)
    same_dates = _read(closures, (dates - calendar.dates[0]).astype(int), origins)
    last_year, year_before = _take_latest(same_dates, (UNOPENED, OPEN, CLOSED_DAY, CLOSED_SPELL))

    # The longer a zone has been closed, the later it reopens, if at all.
    overdue, leads = np.maximum(closures.overdue[origins] - 1.0, 0), (days - origins)[:, None]
    chance = leads / (leads + overdue) / (1 + (overdue / _TEMPORARY_DAYS) ** 2)
    year_ago = _read(closures, origins - round(YEAR_DAYS), origins)
    may_be_seasonal = (last_year == OPEN) & (year_ago != OPEN)
    chance = np.maximum(chance, _OPEN_IN_A_SECOND_SEASON * may_be_seasonal)

    # A seasonal closure needs a second sign beside last year: an earlier year, or a closure now.
    is_in_spell = closures.status[origins] == CLOSED_SPELL
    is_again = (year_before > OPEN) | (year_before == UNOPENED) | is_in_spell
    is_closed = (last_year > OPEN) & is_again
    latest = find_latest_weekday(days, origins)
    is_closed |= closures.shuts_weekday[np.maximum(latest, 0)] & (latest >= 0)[:, None]
    for row in np.flatnonzero(calendar.offset[days] == 0):
        chance[row] *= _find_holiday_chance(closures, calendar, origins[row], days[row])
    return np.where(is_closed, 0, chance)


def _find_holiday_chance(
    closures: Closures, calendar: Calendar, origin: int, day: int
) -> np.ndarray:
    """The signs are a closure on each of its last two dates, and on all the latest holidays."""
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


def discount_first_pickups(daily: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """The factor on each zone's level at each origin.

    A level is learnt from the first pickup on. That is too high if the zone was open and just as
    quiet before, so the empty days are counted in by the posterior chance of that.
    """
    known = np.isfinite(daily).cumsum(axis=0)
    firsts = (daily > 0).argmax(axis=0)
    days = np.clip(known[origins], 1, _MEMORY_DAYS)
    since_first = known[origins] - known[firsts, np.arange(daily.shape[1])] + 1
    share = np.clip(since_first / days, 1 / _MEMORY_DAYS, 1)
    pickups = np.nancumsum(daily, axis=0)[origins]
    odds = _QUIET_ODDS * share ** np.maximum(pickups - 1, 0)
    return 1 - (1 - share) * odds / (1 + odds)


def find_retired(daily: np.ndarray) -> np.ndarray:
    """Days × zones: whether a zone has had no pickup since its demand passed to new zones.

    That is when new zones hold much of a day's pickups, and the city has gained under half of it.
    """
    has_pickups, totals = daily > 0, np.nansum(daily, axis=1)
    firsts = np.where(has_pickups.any(axis=0), has_pickups.argmax(axis=0), len(daily))
    retires = np.zeros(daily.shape, bool)
    openings = np.unique(firsts[firsts >= firsts.min() + 7])
    for day in np.intersect1d(openings[:, None] + np.arange(7), np.flatnonzero(totals)):
        gained = np.nansum(daily[day, (firsts > day - 7) & (firsts <= day)])
        before = totals[day % 7 : day : 7][-4:]
        is_significant = gained >= max(_NEW_SHARE * totals[day], _NEW_PICKUPS)
        if is_significant and before.any() and totals[day] - before[before > 0].mean() < gained / 2:
            retires[day] = (daily[day] == 0) & (firsts <= day - 7)
    return sum_since(retires, has_pickups) > 0 if retires.any() else retires
