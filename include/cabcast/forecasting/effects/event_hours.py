"""Events by the hour: when their extra pickups come, and the pickups that the user states."""

from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.history import History, normalise_name
from cabcast.forecasting.effects.events import (
    Occurrence,
    average_weeks_around,
    discount_noise,
    locate_events,
)
from cabcast.forecasting.features.levels import add_up_known

_LONGEST_DAYS = 2  # a longer event of whole days has the shape of any other day
_REACH_HOURS = 3  # a crowd may come or leave this long before or after the stated hours
_HOUR_NOISE = 0.15  # beside that of counting
_STANDARD_ERRORS = 2
_RECENT_DAYS = 91

# An earlier date, its pickups above the usual ones in each hour of the clock, and their variance.
Excess = tuple[Occurrence, np.ndarray, np.ndarray]


def has_own_shape(occurrence: Occurrence) -> bool:
    return occurrence.has_hours or occurrence.duration <= 24 * _LONGEST_DAYS


def measure_excesses(hourly: np.ndarray, occurrences: list[Occurrence]) -> dict[str, list[Excess]]:
    """By event, for its dates that lie within `hourly`."""
    excesses: dict[str, list[Excess]] = {}
    tables: dict[str | None, tuple[np.ndarray, np.ndarray]] = {}  # by zone: actual and usual
    for past in (each for each in occurrences if each.days[-1] < len(hourly)):
        if (zone := past.event.zone) not in tables:
            actual = add_up_known(hourly) if zone is None else hourly[..., past.zones[0]]
            days = [each.days for each in occurrences if each.event.zone in (None, zone)]
            has_event = np.isin(np.arange(len(actual)), np.concatenate(days))[:, None]
            tables[zone] = actual, average_weeks_around(np.where(has_event, np.nan, actual))
        actual, usual = (table[past.days] for table in tables[zone])
        counts = np.isfinite(actual - usual) * _find_reach(past)
        pickups = np.nansum((actual - usual) * counts, axis=0)
        variance = np.nansum((1 + usual + (_HOUR_NOISE * usual) ** 2) * counts, axis=0)
        excesses.setdefault(past.key, []).append((past, pickups, variance))
    return excesses


def share_excess(date: Occurrence, excesses: dict[str, list[Excess]], sign: float) -> np.ndarray:
    """Days × 24: the hours in which its earlier dates had their excess, or else its own hours.

    Each day sums to 1, or to 0 where the day's usual shape should serve.
    """
    earlier = excesses.get(normalise_name(date.event.like or "")) or excesses.get(date.key, [])
    pickups, variance = np.zeros(24), np.full(24, 1e-9)
    for past, own_pickups, own_variance in earlier:
        later = date.event.span[0].hour - past.event.span[0].hour
        later *= date.has_hours and past.has_hours
        pickups += np.roll(own_pickups, later)
        variance += np.roll(own_variance, later)
    proven = discount_noise(sign * pickups, _STANDARD_ERRORS**2 * variance).clip(min=0)
    shares = proven * _find_reach(date) + 1e-6 * date.hours * date.has_hours
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)


def _find_reach(occurrence: Occurrence) -> np.ndarray:
    near = np.convolve(occurrence.hours.ravel(), np.ones(2 * _REACH_HOURS + 1), "same")
    return near.reshape(-1, 24) > 0


@dataclass(frozen=True)
class StatedHours:
    """What events with `pickups` put in place of the forecast, as days × 24 × zones."""

    cover: np.ndarray  # how much of each hour is overridden
    replaced: np.ndarray  # the share of an ordinary day's pickups that this takes away
    pickups: np.ndarray

    @property
    def is_overridden(self) -> np.ndarray:
        """For each day and zone, whether any of its hours is."""
        return self.cover.sum(axis=1) > 0

    def reshape(self, shares: np.ndarray, by_day: np.ndarray) -> np.ndarray:
        """Each hour's share of `by_day`. The hours that are not stated share what is left."""
        free = shares * (1 - self.cover)
        left = np.maximum(by_day - self.pickups.sum(axis=1), 0) / free.sum(axis=1).clip(1e-12)
        hours = self.pickups + free * left[:, None] + 1e-12 * shares
        stated = hours / hours.sum(axis=1, keepdims=True)
        return np.where(self.is_overridden[:, None], stated, shares)


@dataclass(frozen=True)
class Override:
    """An event with `pickups`, which are shared among its hours and zones as demand usually is."""

    occurrence: Occurrence
    usual: np.ndarray  # pickups as 7 × 24 × all zones; a day's row is its number modulo 7

    def lay_out(self, days: np.ndarray, zones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much of each hour it covers, and its pickups there, as days × 24 × zones."""
        own, stated = self.occurrence, self.occurrence.event.pickups or 0
        whole = (own.hours * self.usual[..., own.zones].sum(axis=2)[own.days % 7]).sum()
        hours = (days[:, None] == own.days) @ own.hours
        cover = hours[..., None] * np.isin(zones, own.zones)
        return cover, stated / whole * cover * self.usual[..., zones][days % 7]


def list_overrides(past: History) -> list[Override]:
    """Those still to end, the broadest first. One that is over is learnt like any other event."""
    events = tuple(event for event in past.events if event.pickups is not None)
    if not events:
        return []
    length = (max(event.end for event in events) - past.days[0].item()).days + 1
    occurrences = locate_events(replace(past, events=events), length)
    occurrences.sort(key=lambda each: (-len(each.zones), -each.duration))
    usual = _average_week(past)
    return [Override(each, usual) for each in occurrences if each.days[-1] >= len(past.days)]


def state_hours(
    overrides: list[Override], days: np.ndarray, zones: np.ndarray
) -> StatedHours | None:
    """None if no override touches these days. Where two overlap, the later in the list wins."""
    overrides = [each for each in overrides if np.isin(each.occurrence.days, days).any()]
    if not overrides:
        return None
    cover, pickups = np.zeros((2, len(days), 24, len(zones)))
    for override in overrides:
        own_cover, own_pickups = override.lay_out(days, zones)
        overlap = np.maximum(cover + own_cover - 1, 0)
        pickups = pickups * (1 - overlap / cover.clip(1e-12)) + own_pickups
        cover += own_cover - overlap
    usual = overrides[0].usual[..., zones]
    return StatedHours(cover, cover * (usual / usual.sum(axis=1, keepdims=True))[days % 7], pickups)


def _average_week(past: History) -> np.ndarray:
    """Mean pickups as 7 × 24 × zones, all above zero so that any hour can be given pickups."""
    recent = np.flatnonzero(past.is_known)[-_RECENT_DAYS:]
    usual = np.ones((7, 24, len(past.zones)))
    for weekday, hours in enumerate(usual):
        rows = recent[recent % 7 == weekday]
        if past.hourly is not None:
            hours += np.nansum(past.hourly[rows], axis=0)
        days = np.isfinite(past.daily[rows]).sum(axis=0).clip(1)
        hours *= (np.nansum(past.daily[rows], axis=0) / days + 1e-6) / hours.sum(axis=0)
    return usual
