"""What an excluded span leaves unknown: the level of demand after it, until new days show it."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.history import History
from cabcast.core.running import carry_forward

# In log pickups. A day's strike changes nothing; three months may triple demand, or more.
_STD_PER_DAY = 0.012
_LARGEST_STD = 1.2


@dataclass(frozen=True)
class Exclusions:
    """Counts of excluded days: a column for each zone that has its own, and one for the rest."""

    columns: np.ndarray  # of each zone, and then of the city
    so_far: np.ndarray  # days × columns, on past the demand
    when_last_known: np.ndarray  # the same, as of the last day with demand

    @property
    def of_city(self) -> "Exclusions":
        return self.select(np.empty(0, int))

    def select(self, zones: np.ndarray) -> "Exclusions":
        return Exclusions(self.columns[np.append(zones, -1)], self.so_far, self.when_last_known)

    def count_unseen(self, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The excluded days since the demand was last known, as days × (zones and the city)."""
        return (self.so_far[days] - self.when_last_known[np.maximum(origins, 0)])[:, self.columns]

    def find_level_variance(self, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        return np.minimum(_STD_PER_DAY * self.count_unseen(origins, days), _LARGEST_STD) ** 2


def find_exclusions(history: History, length: int) -> Exclusions:
    spans = [event for event in history.events if event.exclude]
    named = {event.zone for event in spans}
    own = [zone for zone in history.zones if zone in named]
    places = {zone: place for place, zone in enumerate(own)}
    dates = history.days[0] + np.arange(length)
    is_excluded = np.zeros((length, len(own) + 1), bool)
    for event in spans:
        if event.zone is None or event.zone in places:
            rows = (dates >= np.datetime64(event.start)) & (dates <= np.datetime64(event.end))
            is_excluded[rows, places.get(event.zone or "", slice(None))] = True
    columns = np.array([places.get(zone, len(own)) for zone in history.zones] + [len(own)])
    is_known = np.isfinite(history.daily[:, columns[:-1] < len(own)])
    is_known = np.column_stack([is_known, history.is_known])
    so_far = is_excluded.cumsum(axis=0, dtype=np.float32)
    when_last_known = carry_forward(np.where(is_known, so_far[: len(is_known)], np.nan))
    return Exclusions(columns, so_far, np.nan_to_num(when_last_known))
