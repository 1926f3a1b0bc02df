"""Events as cells of a history: which days, hours and zones each covers."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.history import Event, History, normalise_name


@dataclass(frozen=True)
class Occurrence:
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
