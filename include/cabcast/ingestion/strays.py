"""Rows whose dates lie far from the rest of their file: a wrong clock, a typing slip."""

import numpy as np

# A few days count as strays if they lie more than so many days from the others and are thinner
# than this share of a typical day. The farther off they are, the less thin they need be.
_THIN_BEYOND = ((365, np.inf), (30, 0.5), (7, 0.1))
_MOST_STRAY_DAYS = 3
_MOST_STRAY_SHARE = 0.05
_FEW_ROWS = 2
_SCATTER_RATIO = 100  # any number of days are strays if a typical day has so many times their rows


def find_stray_days(days: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which of the ascending day numbers are strays, given how many rows each has."""
    stray = np.zeros(len(days), bool)
    typical = _find_typical_day(rows)
    most_rows = max(_MOST_STRAY_SHARE * rows.sum(), _FEW_ROWS)
    for gap_days, thin_share in _THIN_BEYOND:
        left = np.flatnonzero(~stray)
        groups = np.split(left, np.flatnonzero(np.diff(days[left]) > gap_days) + 1)
        largest = max(rows[group].sum() for group in groups)
        for group in groups:
            total, busiest = rows[group].sum(), rows[group].max()
            is_small = len(group) <= _MOST_STRAY_DAYS and total <= most_rows and total < largest
            is_scatter = busiest * _SCATTER_RATIO < typical and total <= most_rows
            stray[group] = (is_small and busiest < thin_share * typical) or is_scatter
    return stray


def _find_typical_day(rows: np.ndarray) -> float:
    """The size of the day that the median row lies in, which strays cannot drag down."""
    sizes = np.sort(rows)
    return float(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)])
