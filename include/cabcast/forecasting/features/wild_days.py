"""Days with a count so far above any at its time of day that their shape says nothing of others."""

import numpy as np

# A day comes near a count if so many times its own, and a few pickups more, reach it.
_RATIO, _PICKUPS = 3, 10
_REACH_DAYS = 28


def find_wild_days(hourly: np.ndarray, first_origin: int) -> np.ndarray:
    """Of days × steps × zones, as days × 1 × zones. Fewer than two days around come near a wild
    count; of under twenty days, none.

    Those may be later days only up to the first origin, so that no forecast sees past its own.
    """
    cells = np.array(np.nonzero(hourly > _PICKUPS))
    peers, seen = np.zeros((2, cells.shape[1]), np.int8)
    lags = range(-_REACH_DAYS, _REACH_DAYS + 1)
    # The same weekdays go first, which leaves few cells to look at.
    for lag in sorted(filter(None, lags), key=lambda lag: (lag % 7 > 0, abs(lag))):
        days, steps, zones = cells
        is_visible = (days + lag >= 0) & (days + lag <= np.maximum(days, first_origin))
        other = np.where(is_visible, hourly[(days + lag) * is_visible, steps, zones], np.nan)
        peers += _RATIO * other + _PICKUPS >= hourly[days, steps, zones]
        seen += np.isfinite(other)
        cells, seen, peers = cells[:, peers < 2], seen[peers < 2], peers[peers < 2]
    days, _, zones = cells[:, peers < np.minimum(seen // 10, 2)]
    is_wild = np.zeros((len(hourly), 1, hourly.shape[2]), bool)
    is_wild[days, 0, zones] = True
    return is_wild
