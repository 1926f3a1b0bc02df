"""A history laid out by day number, ready for inputs to be read from it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from cabcast.core.closures import OPEN, Closures, find_closures
from cabcast.core.history import History
from cabcast.forecasting.features.calendar import Calendar, build_calendar, expect_holidays
from cabcast.forecasting.features.closures import find_retired
from cabcast.forecasting.features.levels import Levels, add_up_city, rescale, summarise_demand
from cabcast.forecasting.features.weather import expect_snow, measure_departures, measure_seasons

# The uncertainty of the level after an excluded span, in log pickups. A day's strike changes
# nothing; three months may triple demand, or more.
_STD_PER_DAY, _LARGEST_STD = 0.012, 1.2


@dataclass(frozen=True)
class CityTimeline:
    """What all zones share. `calendar` and `weather` run on to the last day to be forecast."""

    calendar: Calendar
    weather: np.ndarray  # departures from normal, 0 where unknown
    normals: np.ndarray
    closures: Closures
    daily: np.ndarray
    zones: np.ndarray  # their ids
    excluded_days: dict[str | None, np.ndarray]  # see `_accumulate_exclusions`
    city_pickups: np.ndarray
    known_days: np.ndarray
    prior_weight: float  # of the holiday and snow priors

    @cached_property
    def open_days(self) -> np.ndarray:
        """The known days, less those on which the service is closed."""
        return np.flatnonzero(np.isfinite(self.city_pickups))

    @cached_property
    def full_weather(self) -> np.ndarray:
        """Departures plus seasons, so that a young fleet learns about winter from a cold day."""
        return self.weather + measure_seasons(self.calendar.dates, self.normals)

    @cached_property
    def holiday_prior(self) -> np.ndarray:
        return expect_holidays(self.calendar)

    @cached_property
    def prior_mean(self) -> np.ndarray:
        """Each day's change in log pickups, as it is expected before any demand is seen."""
        snow = expect_snow(self.full_weather, self.normals)
        return self.prior_weight * (self.holiday_prior + snow)

    @cached_property
    def is_retired(self) -> np.ndarray:
        return find_retired(self.daily)

    def without(self, causes: tuple[str, ...]) -> Self:
        """As if there were no `holiday`, or normal `weather`."""
        calendar = self.calendar.without_holidays() if "holiday" in causes else self.calendar
        return replace(self, calendar=calendar, weather=self.weather * ("weather" not in causes))

    def select(self, zones: np.ndarray) -> "Timeline":
        """Only these zones, with their levels."""
        closures, daily = self.closures.select(zones), self.daily.take(zones, axis=1)
        pickups = np.where(closures.is_open, daily.astype(np.float32), np.nan)
        is_holiday = self.calendar.offset[: len(daily)] == 0
        levels = summarise_demand(np.column_stack([pickups, self.city_pickups]), is_holiday)
        shared = {each.name: getattr(self, each.name) for each in fields(CityTimeline)}
        own = {"closures": closures, "daily": daily, "zones": self.zones[zones], "levels": levels}
        return Timeline(**shared | own)

    def find_origins(self, limits: np.ndarray) -> np.ndarray:
        """The last known day up to each limit."""
        return self.known_days[np.searchsorted(self.known_days, limits, side="right") - 1]

    def count_excluded(self, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The excluded days since the demand was last known, as days × (zones and the city)."""
        counts = np.tile(self.count_city_excluded(origins, days)[:, None], len(self.zones) + 1)
        for column, zone in enumerate(self.zones):
            if zone in self.excluded_days:
                known = np.flatnonzero(np.isfinite(self.daily[:, column]))
                counts[:, column] = _count_since(self.excluded_days[zone], known, origins, days)
        return counts

    def count_city_excluded(self, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
        return _count_since(self.excluded_days[None], self.known_days, origins, days)


@dataclass(frozen=True)
class Timeline(CityTimeline):
    levels: Levels

    @property
    def city(self) -> int:
        """The city's column in `levels`."""
        return len(self.zones)

    def remove_prior_mean(self, zones: slice) -> np.ndarray:
        """The log pickups that are left for the process to explain."""
        return rescale(self.levels.actual[:, zones], -self.prior_mean[: len(self.daily), None])


@dataclass(frozen=True)
class Rows:
    """Groups of rows. A group asks about one day, in some zones, from the demand up to `origin`."""

    origins: np.ndarray
    days: np.ndarray
    zones: np.ndarray  # groups × zones in a group

    @classmethod
    def of(cls, origins: np.ndarray, days: np.ndarray, zones: np.ndarray) -> Self:
        """With the same zones in every group."""
        return cls(origins, days, np.broadcast_to(zones, (len(days), len(zones))))

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, groups: slice | np.ndarray) -> "Rows":
        return Rows(self.origins[groups], self.days[groups], self.zones[groups])

    @property
    def leads(self) -> np.ndarray:
        return self.days - self.origins


def build_timeline(history: History, normals: np.ndarray, days_ahead: int = 0) -> Timeline:
    return build_city_timeline(history, normals, days_ahead).select(np.arange(len(history.zones)))


def build_city_timeline(
    history: History, normals: np.ndarray, days_ahead: int = 0, trained_days: int | None = None
) -> CityTimeline:
    """`trained_days` are those of the model that will read it: by default, all."""
    calendar = build_calendar(history.days[0], len(history.days) + days_ahead, history.holidays)
    closures = find_closures(history.daily, calendar.offset[: len(history.days)] == 0)
    known_days = np.flatnonzero((closures.status >= OPEN).any(axis=1))
    return CityTimeline(
        calendar,
        np.nan_to_num(measure_departures(calendar.dates, history.weather, normals)),
        normals,
        closures,
        history.daily,
        np.array(history.zones),
        _accumulate_exclusions(history, calendar.dates),
        add_up_city(history.daily, closures.is_open),
        known_days,
        # The priors count in full for a year. After two, a fleet has seen each holiday twice.
        min(max(2 - (trained_days or len(known_days)) / 365, 0), 1),
    )


def _accumulate_exclusions(history: History, dates: np.ndarray) -> dict[str | None, np.ndarray]:
    """Running counts of excluded days: of the city under None, and of each zone with its own."""
    masks: dict[str | None, np.ndarray] = {None: np.zeros(len(dates), bool)}
    for event in history.events:
        if event.exclude:
            is_inside = (dates >= np.datetime64(event.start)) & (dates <= np.datetime64(event.end))
            masks[event.zone] = is_inside | masks.get(event.zone, False)
    return {zone: (mask | masks[None]).cumsum(dtype=np.float32) for zone, mask in masks.items()}


def _count_since(
    running: np.ndarray, known: np.ndarray, origins: np.ndarray, days: np.ndarray
) -> np.ndarray:
    """How far a running count rose from the last known day up to each origin, to each day."""
    when_known = np.insert(running[known], 0, 0)
    return running[days] - when_known[np.searchsorted(known, origins.clip(0), "right")]


def find_level_variance(excluded_days: np.ndarray) -> np.ndarray:
    return np.minimum(_STD_PER_DAY * excluded_days, _LARGEST_STD) ** 2


def read_cells(table: np.ndarray, days: np.ndarray, zones: np.ndarray) -> np.ndarray:
    """`table[day, zone]` for groups of zones; NaN for a day outside the table."""
    cells = table.take(days[:, None] * table.shape[1] + zones, mode="clip")
    cells[(days < 0) | (days >= len(table))] = np.nan
    return cells
