"""What a zone's first pickups show: an opening, a very quiet zone, or an old zone's new id."""

import numpy as np

from cabcast.core.running import sum_since
from cabcast.forecasting.features.levels import QUARTER_WEEKS

_MEMORY_DAYS = 7 * QUARTER_WEEKS
_QUIET_ODDS = 200  # against an opening on the very day of the first pickup
_NEW_SHARE, _NEW_PICKUPS = 0.2, 12  # of a day, in new zones, before they may be old ones renumbered


def discount_first_pickups(daily: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """The factor on each zone's level at each origin, which is learnt from its first pickup on.

    If it was as quiet before, the empty days count too, and its pickups fell so late by chance.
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

    That is so when new zones have much of a day's pickups, and the city has gained far fewer.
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
