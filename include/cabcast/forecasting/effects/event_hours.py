"""In which hours an event's pickups come: those that its earlier dates show, or else its own."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.history import normalise_name
from cabcast.forecasting.effects.events import average_weeks_around
from cabcast.forecasting.effects.occurrences import Occurrence
from cabcast.forecasting.effects.shrinkage import discount_noise

_LONGEST_DAYS = 2  # a longer event of whole days has the shape of any other day
_REACH_HOURS = 3  # a crowd may come or leave this long before or after the stated hours
_HOUR_NOISE = 0.15  # beside that of counting
_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class _Excess:
    """An earlier date's pickups in each hour of the clock, above the usual ones."""

    occurrence: Occurrence
    pickups: np.ndarray
    variance: np.ndarray


def has_own_shape(occurrence: Occurrence) -> bool:
    return occurrence.has_hours or occurrence.duration <= 24 * _LONGEST_DAYS


class EventHours:
    def __init__(self, hourly: np.ndarray, occurrences: list[Occurrence]) -> None:
        """`hourly` holds the days to learn from."""
        self._excesses: dict[str, list[_Excess]] = {}
        tables: dict[str | None, tuple[np.ndarray, np.ndarray]] = {}
        for past in (each for each in occurrences if each.days[-1] < len(hourly)):
            if (place := past.event.zone) not in tables:
                actual = _add_up_known(hourly) if place is None else hourly[..., past.zones[0]]
                here = [each for each in occurrences if each.event.zone in (None, place)]
                tables[place] = actual, average_weeks_around(_blank_days(actual, here))
            actual, usual = (table[past.days] for table in tables[place])
            counts = np.isfinite(actual - usual) * _find_reach(past)
            pickups = np.nansum((actual - usual) * counts, axis=0)
            variance = np.nansum((1 + usual + (_HOUR_NOISE * usual) ** 2) * counts, axis=0)
            self._excesses.setdefault(past.key, []).append(_Excess(past, pickups, variance))

    def find_shares(self, occurrence: Occurrence, sign: float) -> np.ndarray:
        """Its days × 24, each summing to 1, or to 0 where the day's usual shape should serve."""
        like = normalise_name(occurrence.event.like or "")
        pickups, variance = np.zeros(24), np.full(24, 1e-9)
        for past in self._excesses.get(like) or self._excesses.get(occurrence.key, []):
            later = 0
            if occurrence.has_hours and past.occurrence.has_hours:
                later = occurrence.event.span[0].hour - past.occurrence.event.span[0].hour
            pickups += np.roll(past.pickups, later)
            variance += np.roll(past.variance, later)
        proven = discount_noise(sign * pickups, _STANDARD_ERRORS**2 * variance).clip(min=0)
        shares = proven * _find_reach(occurrence) + 1e-6 * occurrence.hours * occurrence.has_hours
        return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)


def _add_up_known(hourly: np.ndarray) -> np.ndarray:
    """Days × 24, and NaN where no zone is known."""
    return np.array(
        [np.where(np.isnan(day).all(axis=1), np.nan, np.nansum(day, axis=1)) for day in hourly]
    )


def _blank_days(by_hour: np.ndarray, occurrences: list[Occurrence]) -> np.ndarray:
    days = np.concatenate([occurrence.days for occurrence in occurrences])
    return np.where(np.isin(np.arange(len(by_hour)), days)[:, None], np.nan, by_hour)


def _find_reach(occurrence: Occurrence) -> np.ndarray:
    near = np.convolve(occurrence.hours.ravel(), np.ones(2 * _REACH_HOURS + 1), "same")
    return near.reshape(-1, 24) > 0
