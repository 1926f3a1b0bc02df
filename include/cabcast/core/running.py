"""Running totals down the rows of an array. Row t of each depends on rows up to t alone."""

from collections.abc import Callable

import numpy as np


def average_trailing(values: np.ndarray, days: int) -> np.ndarray:
    """The mean of the known values in each row and the `days` − 1 before it."""
    known = ~np.isnan(values)
    sums = np.cumsum(np.where(known, values, 0), axis=0, dtype=float)
    counts = np.cumsum(known, axis=0, dtype=np.int32)
    sums[days:] -= sums[:-days].copy()
    counts[days:] -= counts[:-days].copy()
    return (sums / np.where(counts, counts, np.nan)).astype(np.float32)


def average_earlier(values: np.ndarray, days: int) -> np.ndarray:
    """As `average_trailing`, of the `days` rows before each. The first row has 0."""
    return np.pad(average_trailing(values, days), ((1, 0), (0, 0)))[:-1]


def carry_forward(values: np.ndarray) -> np.ndarray:
    """Each NaN becomes the last known value above it."""
    rows = np.arange(len(values), dtype=np.int32)[:, None]
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, rows))
    return np.take_along_axis(values, latest, axis=0)


def sum_since(values: np.ndarray, restarts: np.ndarray) -> np.ndarray:
    """The sum of the values, none negative, after the last row where `restarts` is set."""
    sums = np.cumsum(values, axis=0, dtype=np.int32 if values.dtype == bool else float)
    return sums - np.maximum.accumulate(sums * restarts)


def along_weekdays(follow: Callable[..., np.ndarray], *tables: np.ndarray) -> np.ndarray:
    """`follow` applied to each weekday separately, so that one row up means one week before."""
    days, zones = tables[0].shape
    by_week = (np.pad(t, ((0, -days % 7), (0, 0))).reshape(-1, 7 * zones) for t in tables)
    return follow(*by_week).reshape(-1, zones)[:days]
