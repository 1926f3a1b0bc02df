"""Whether a zone's first pickups show that it has opened, or only that it is very quiet."""

import numpy as np

from cabcast.forecasting.features.levels import QUARTER_WEEKS

_MEMORY_DAYS = 7 * QUARTER_WEEKS
_QUIET_ODDS = 200  # against an opening on the very day of the first pickup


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
