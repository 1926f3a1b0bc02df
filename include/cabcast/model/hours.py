"""A day's forecast shared among its hours, in the shape of earlier days that were like it."""

import numpy as np

from cabcast.errors import CabcastError
from cabcast.history import History
from cabcast.model.calendar import Calendar
from cabcast.model.totals import NORMAL_REACH, Estimate

HALF_LIFE_DAYS = 42


def get_hourly(history: History) -> np.ndarray:
    if history.hourly is None or not np.isfinite(history.hourly).any():
        raise CabcastError(
            f"The {history.service} demand is stored by the day, so it says nothing about hours. "
            "Ingest trips or hourly counts, or use --every day."
        )
    return history.hourly


def split_into_hours(
    by_day: Estimate,
    hourly: np.ndarray,
    calendar: Calendar,
    origins: np.ndarray,
    days: np.ndarray,
    learnt_until: int,
) -> Estimate:
    """Hours × zones, 24 for each day in turn."""
    counts = np.nan_to_num(hourly * np.isfinite(hourly).all(axis=1, keepdims=True)).astype(
        np.float32
    )
    past = np.arange(len(counts))
    age = origins[:, None] - past
    weights = np.where(age >= 0, 0.5 ** (np.abs(age) / HALF_LIFE_DAYS), 0) * np.where(
        (days[:, None] - past) % 7 == 0, 1, 0.01
    )
    sums = np.tensordot(weights.astype(np.float32), counts, 1).astype(float) + 1e-9
    shares = sums / sums.sum(axis=1, keepdims=True)
    centre = shares * by_day.centre[:, None]
    variance = centre + (0.1 * centre) ** 2
    reach = np.hypot(
        shares[..., None] * by_day.reach[:, None], np.sqrt(variance)[..., None] * NORMAL_REACH
    )
    return Estimate(centre.reshape(-1, centre.shape[2]), reach.reshape(-1, centre.shape[2], 2))
