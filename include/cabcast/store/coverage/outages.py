"""Outages: days on which a log kept only a few of its rows, and after which it was whole again."""

from functools import partial

import numpy as np

from cabcast.core.conditions import Holidays
from cabcast.core.history import Event
from cabcast.core.running import along_weekdays, average_earlier
from cabcast.store import spans
from cabcast.store.catalog import Span
from cabcast.store.demand import Grid

_THIN_SHARE, _WHOLE_SHARE = 0.15, 0.5  # of the weekday's usual pickups
_FEWEST_PICKUPS = 20  # on a usual day; a smaller fleet has thin days by chance
# One thin day may be a storm, and moves no forecast far. Many are a lockdown.
_SHORTEST_DAYS, _LONGEST_DAYS = 2, 7
_USUAL_WEEKS = 4


def find_outages(
    daily: Grid, unseen: list[Span], holidays: Holidays, events: tuple[Event, ...]
) -> list[Span]:
    """Those of the days' pickups that no holiday or citywide event explains."""
    dates = daily.times.astype("datetime64[D]")
    totals = np.where(np.isnan(daily.pickups).all(1), np.nan, np.nansum(daily.pickups, axis=1))
    usual = along_weekdays(partial(average_earlier, days=_USUAL_WEEKS), totals[:, None])[:, 0]
    shares = totals / np.where(usual >= _FEWEST_PICKUPS, usual, np.nan)
    # A day that is not yet over shows the log's return by outdoing the whole day before.
    is_partial = np.isin(dates.view(np.int64), spans.list_days(unseen))
    has_returned = is_partial & (shares > 2 * np.r_[np.nan, shares[:-1]])
    whole = np.flatnonzero((shares >= _WHOLE_SHARE) | has_returned)

    is_explained = np.isin(dates, holidays.dates)
    for event in events:
        if event.zone is None:
            first, last = np.array([event.start, event.end], "datetime64[D]")
            is_explained |= (dates >= first) & (dates <= last)
    is_outage, is_thin = np.zeros(len(dates), bool), (shares > 0) & (shares < _THIN_SHARE)
    for place in np.flatnonzero((np.diff(whole) > 1) & (np.diff(whole) <= _LONGEST_DAYS + 1)):
        days = slice(whole[place] + 1, whole[place + 1])
        is_outage[days] = is_thin[days].sum() >= _SHORTEST_DAYS and not is_explained[days].any()
    return spans.span_days(dates[is_outage].view(np.int64))
