"""What each named event does to demand: as learnt from its earlier dates, or as the user says.

An event of whole days changes demand by a share. One with hours is a crowd, which adds the same
pickups on a quiet day as on a busy one.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from cabcast.core.history import Event, History, Uplift, normalise_name
from cabcast.core.running import average_trailing
from cabcast.forecasting.features.levels import LOG_OFFSET, to_log, to_pickups

_WEEKS_AROUND = 3
_NOISE_DAYS = 56
_RECENT_DAYS = 91


@dataclass(frozen=True)
class Occurrence:
    """One date of an event, as the days, hours and zones of a history that it covers."""

    event: Event
    days: np.ndarray
    zones: np.ndarray
    hours: np.ndarray  # days × 24: how much of each hour it covers
    duration: float  # in hours, those outside `days` included

    @property
    def key(self) -> str:
        return normalise_name(self.event.name)

    @property
    def cells(self) -> tuple[np.ndarray, ...]:
        return np.ix_(self.days, self.zones)

    @property
    def has_hours(self) -> bool:
        return self.duration % 24 > 0 or bool((self.hours < 1).any())

    @property
    def day_shares(self) -> np.ndarray:
        """How much of the whole event falls on each day, as a column."""
        return self.hours.sum(axis=1, keepdims=True) / self.duration


def locate_events(history: History, length: int) -> list[Occurrence]:
    """Those in `length` days from the history's first, by name. A repeated row counts once."""
    columns = {zone: np.array([column]) for column, zone in enumerate(history.zones)}
    every_zone, found = np.arange(len(history.zones)), {}
    for event in history.events:
        start, end = (np.array(event.span, "datetime64[m]") - history.days[0]).astype(int) / 60
        days = np.arange(max(start // 24, 0), min(-(-end // 24), length), dtype=int)
        zones = every_zone if event.zone is None else columns.get(event.zone)
        if not event.exclude and end > start and len(days) and zones is not None:
            clock = 24 * days[:, None] + np.arange(24)
            hours = (np.minimum(clock + 1, end) - np.maximum(clock, start)).clip(min=0)
            occurrence = Occurrence(event, days, zones, hours, end - start)
            found[occurrence.key, start, end, event.zone or ""] = occurrence
    return [found[key] for key in sorted(found)]


def blank_events(daily: np.ndarray, occurrences: list[Occurrence]) -> np.ndarray:
    """A copy with NaN in their cells."""
    ordinary = daily.astype(float)
    for occurrence in occurrences:
        ordinary[occurrence.cells] = np.nan
    return ordinary


@dataclass(frozen=True)
class Effect:
    """A change in log pickups, followed by a number of added pickups."""

    scale: np.ndarray
    added: np.ndarray

    def apply(self, pickups: np.ndarray) -> np.ndarray:
        extra = (pickups + LOG_OFFSET) * np.expm1(self.scale, dtype=float) + self.added
        return np.maximum(pickups + extra, 0)

    def remove(self, pickups: np.ndarray) -> np.ndarray:
        """The inverse of `apply`. Zero stays zero, or a closed day would seem open."""
        is_changed = ((self.scale != 0) | (self.added != 0)) & (pickups > 0)
        without = to_pickups(to_log(np.maximum(pickups - self.added, 0)) - self.scale)
        return np.where(is_changed, np.maximum(without, np.minimum(pickups, 0.5)), pickups)


@dataclass(frozen=True)
class EventEffects:
    """What is known from the days of `past`."""

    past: History
    learnt: dict[str, Effect]  # by zone, for one whole occurrence of each name

    def find(self, occurrence: Occurrence) -> Effect | None:
        """As its days × its zones. What the user stated holds until the event has taken place."""
        event = occurrence.event
        names = [occurrence.key]
        if occurrence.days[-1] >= len(self.past.days):
            if event.pickups is not None:  # `state_hours` puts them in
                return self._convert_uplift(occurrence, Uplift(0))
            if event.uplift:
                return self._convert_uplift(occurrence, event.uplift)
            names.insert(0, normalise_name(event.like or ""))
        effect = next((self.learnt[name] for name in names if name in self.learnt), None)
        if effect is None:
            return self._borrow_uplift(occurrence)
        added = effect.added[occurrence.zones]
        if np.isnan(added).all():  # the crowd has moved to another zone
            added = np.nansum(effect.added) * self._share_among(occurrence.zones)
        scale = np.tile(effect.scale[occurrence.zones], (len(occurrence.days), 1))
        return Effect(scale, np.nan_to_num(added) * occurrence.day_shares)

    def _borrow_uplift(self, occurrence: Occurrence) -> Effect | None:
        """The uplift of the event that it is like, if that has no earlier date either."""
        like = normalise_name(occurrence.event.like or "")
        stated = (e.uplift for e in self.past.events if normalise_name(e.name) == like)
        uplift = next(filter(None, stated), None)
        return self._convert_uplift(occurrence, uplift) if uplift else None

    def _convert_uplift(self, occurrence: Occurrence, uplift: Uplift) -> Effect:
        if not uplift.is_share:
            added = uplift.amount * occurrence.day_shares * self._share_among(occurrence.zones)
            return Effect(np.zeros_like(added), added)
        by_hour = np.ones((24, len(occurrence.zones)))
        if occurrence.has_hours and self.past.hourly is not None:
            by_hour += np.nansum(self.past.hourly[-_RECENT_DAYS:, :, occurrence.zones], axis=0)
        share = np.maximum(uplift.amount * occurrence.hours @ by_hour / by_hour.sum(0), -0.999)
        return Effect(np.log1p(share), -LOG_OFFSET * share)

    def _share_among(self, zones: np.ndarray) -> np.ndarray:
        sizes = np.nansum(self.past.daily[-_RECENT_DAYS:, zones], axis=0) + 1e-9
        return sizes / sizes.sum()


def needs_hours(events: Iterable[Event]) -> bool:
    """Whether even a daily forecast needs the hourly demand, to take a share of some hours."""
    timed = (event for event in events if event.start_time or event.end_time)
    return any(e.pickups is not None or (e.uplift and e.uplift.is_share) for e in timed)


def learn_events(history: History) -> EventEffects:
    """An event's days against the same weekdays in the weeks around them."""
    occurrences = locate_events(history, len(history.days))
    if not occurrences:
        return EventEffects(history, {})
    logs = to_log(blank_events(history.daily, occurrences))
    usual = average_weeks_around(logs)
    actual = to_log(history.daily)
    actual[(history.daily == 0) & (to_pickups(usual) < 1e-6)] = np.nan  # closed, or not yet begun
    misses = average_trailing(np.abs(logs - usual), _NOISE_DAYS)
    stds = 1.5 * np.nan_to_num(misses, nan=0.2) + 0.005
    effects = EventEffects(history, {})
    for name, group in groupby(occurrences, lambda occurrence: occurrence.key):
        dates = list(group)
        learn = _learn_crowd if all(date.has_hours for date in dates) else _learn_scale
        if effect := learn(dates, actual, usual, stds):
            effects.learnt[name] = effect
            for date in dates:  # so two events on one day share it
                if own := effects.find(date):
                    actual[date.cells] = to_log(own.remove(to_pickups(actual[date.cells])))
    return effects


def average_weeks_around(values: np.ndarray) -> np.ndarray:
    """The mean of the other known same weekdays nearby; NaN deep inside a long event."""
    reach = 7 * _WEEKS_AROUND
    padded = np.pad(values, ((reach, reach), (0, 0)), constant_values=np.nan)
    sums, counts = np.zeros((2, *values.shape))
    for first in {*range(0, 2 * reach + 1, 7)} - {reach}:
        other = padded[first : first + len(values)]
        sums += np.nan_to_num(other)
        counts += np.isfinite(other)
    return sums / np.where(counts, counts, np.nan)


def _learn_scale(
    dates: list[Occurrence], actual: np.ndarray, usual: np.ndarray, stds: np.ndarray
) -> Effect | None:
    sums, precisions = np.zeros((2, actual.shape[1]))
    for date in dates:
        excess = actual[date.cells] - usual[date.cells]
        weights = np.isfinite(excess) / stds[date.cells] ** 2
        sums[date.zones] += np.nansum(excess * weights, axis=0)
        precisions[date.zones] += weights.sum(axis=0)
    return Effect(pool_zones(sums, precisions), np.zeros(len(sums))) if precisions.any() else None


def _learn_crowd(
    dates: list[Occurrence], actual: np.ndarray, usual: np.ndarray, stds: np.ndarray
) -> Effect | None:
    """NaN in the zones that it has never been to."""
    sums, precisions, sizes = np.zeros((3, actual.shape[1]))
    for date in dates:
        expected = np.exp(usual[date.cells])
        excess = (np.exp(actual[date.cells]) - expected).sum(axis=0) / date.day_shares.sum()
        variance = np.square(expected * stds[date.cells]).sum(axis=0)
        weights = np.where(np.isfinite(excess), 1 / variance, 0)
        sums[date.zones] += np.nan_to_num(excess) * weights
        precisions[date.zones] += weights
        sizes[date.zones] = np.fmax(sizes[date.zones], expected[0])
    added = sizes * pool_zones(sums * sizes, precisions * sizes**2)  # pooled as shares
    seen = precisions > 0
    return Effect(np.zeros(len(sums)), np.where(seen, added, np.nan)) if seen.any() else None


def pool_zones(sums: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Each zone's effect, shrunk towards the overall effect, which a zone with no data gets.

    A zone's own estimate is its sum over its precision.
    """
    seen = precisions > 0
    if not seen.any():
        return np.zeros(len(sums))
    # Zones' errors are correlated, so the mean is taken to be as precise as the best zone.
    overall = discount_noise(sums.sum() / precisions.sum(), 1 / precisions.max())
    effects = np.full(len(sums), overall)
    effects[seen] += discount_noise(sums[seen] / precisions[seen] - overall, 1 / precisions[seen])
    return effects


def discount_noise(estimate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Positive-part James–Stein shrinkage: 0 within the noise, and nearly all far outside it."""
    return estimate * (1 - variance / np.maximum(estimate**2, variance))
