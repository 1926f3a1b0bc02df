"""Events whose `pickups` take the place of the forecast in their hours and zones."""

from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.history import History
from cabcast.forecasting.effects.occurrences import Occurrence, locate_events

_RECENT_DAYS = 91


@dataclass(frozen=True)
class StatedHours:
    """As days × 24 × zones."""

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
    """Its pickups are shared among its days, hours and zones as demand usually is."""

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
    """Those still to end, the broadest first. One that is over is learnt like any event."""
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
    """None if none touches these days. Where two overlap, the later of the list holds."""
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
    """Never quite zero, so that pickups can be put in a zone or an hour that has had none."""
    recent = np.flatnonzero(past.is_known)[-_RECENT_DAYS:]
    usual = np.ones((7, 24, len(past.zones)))
    for weekday, hours in enumerate(usual):
        rows = recent[recent % 7 == weekday]
        if past.hourly is not None:
            hours += np.nansum(past.hourly[rows], axis=0)
        days = np.isfinite(past.daily[rows]).sum(axis=0).clip(1)
        hours *= (np.nansum(past.daily[rows], axis=0) / days + 1e-6) / hours.sum(axis=0)
    return usual
