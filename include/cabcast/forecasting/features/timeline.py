"""A history laid out by day number, ready for inputs to be read from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cabcast.core.closures import OPEN, Closures, find_closures
from cabcast.core.history import History
from cabcast.core.running import carry_forward
from cabcast.forecasting.features.calendar import (
    Calendar,
    build_calendar,
    expect_holidays,
    expect_snow,
    rescale,
    weigh_priors,
)
from cabcast.forecasting.features.closures import find_retired
from cabcast.forecasting.features.levels import Levels, add_up_city, summarise_demand
from cabcast.forecasting.features.weather import measure_departures, measure_seasons, restore_snow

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


@dataclass(frozen=True)
class CityTimeline:
    """What all zones share. `calendar` and `weather` run on to the last day to be forecast."""

    calendar: Calendar
    weather: np.ndarray  # departures from normal, 0 where unknown
    normals: np.ndarray
    closures: Closures
    exclusions: Exclusions
    daily: np.ndarray
    city_pickups: np.ndarray
    known_days: np.ndarray
    prior_weight: float  # of what other fleets have shown

    @cached_property
    def open_days(self) -> np.ndarray:
        """The known days, less those on which the service is closed."""
        return np.flatnonzero(np.isfinite(self.city_pickups))

    @cached_property
    def full_weather(self) -> np.ndarray:
        """With its season, so that what a cold day does tells a young fleet what winter will."""
        return self.weather + measure_seasons(self.calendar.dates, self.normals)

    @cached_property
    def holiday_prior(self) -> np.ndarray:
        return expect_holidays(self.calendar)

    @cached_property
    def prior_mean(self) -> np.ndarray:
        """Each day's change in log pickups, as it is expected before any demand is seen."""
        snow = restore_snow(self.full_weather, self.normals)
        return self.prior_weight * (self.holiday_prior + expect_snow(snow))

    def without(self, causes: tuple[str, ...]) -> Self:
        """As if there were no `holiday`, or normal `weather`."""
        calendar = self.calendar.without_holidays() if "holiday" in causes else self.calendar
        return replace(self, calendar=calendar, weather=self.weather * ("weather" not in causes))

    @cached_property
    def is_retired(self) -> np.ndarray:
        return find_retired(self.daily)

    def select(self, zones: np.ndarray) -> "Timeline":
        """Only these zones, with their levels."""
        closures, daily = self.closures.select(zones), self.daily.take(zones, axis=1)
        pickups = np.where(closures.is_open, daily.astype(np.float32), np.nan)
        is_holiday = self.calendar.offset[: len(daily)] == 0
        return Timeline(
            self.calendar,
            self.weather,
            self.normals,
            closures,
            self.exclusions.select(zones),
            daily,
            self.city_pickups,
            self.known_days,
            self.prior_weight,
            summarise_demand(np.column_stack([pickups, self.city_pickups]), is_holiday),
        )

    def find_origins(self, limits: np.ndarray) -> np.ndarray:
        """The last known day up to each limit."""
        known = self.known_days
        return known[np.searchsorted(known, limits, side="right") - 1]


@dataclass(frozen=True)
class Timeline(CityTimeline):
    levels: Levels

    @property
    def city(self) -> int:
        return self.levels.actual.shape[1] - 1

    def remove_prior_mean(self, zones: slice) -> np.ndarray:
        """The log pickups that are left for the process to explain."""
        return rescale(self.levels.actual[:, zones], -self.prior_mean[: len(self.daily), None])


@dataclass(frozen=True)
class Rows:
    """Groups of rows. A group asks about one day, in some zones, from the demand up to `origin`."""

    origins: np.ndarray
    days: np.ndarray
    zones: np.ndarray  # groups × zones in a group

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, groups: slice | np.ndarray) -> "Rows":
        return Rows(self.origins[groups], self.days[groups], self.zones[groups])

    def with_zone(self, zone: int) -> "Rows":
        return Rows(
            self.origins, self.days, np.column_stack([self.zones, np.full(len(self), zone)])
        )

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
    is_holiday = calendar.offset[: len(history.days)] == 0
    closures = find_closures(history.daily, is_holiday)
    known_days = np.flatnonzero((closures.status >= OPEN).any(axis=1))
    return CityTimeline(
        calendar,
        np.nan_to_num(measure_departures(calendar.dates, history.weather, normals)),
        normals,
        closures,
        find_exclusions(history, len(calendar.dates)),
        history.daily,
        add_up_city(history.daily, closures.is_open),
        known_days,
        weigh_priors(trained_days or len(known_days)),
    )


def read_cells(table: np.ndarray, days: np.ndarray, zones: np.ndarray) -> np.ndarray:
    """`table[day, zone]` for groups of zones; NaN for a day outside the table."""
    cells = table.take(days[:, None] * table.shape[1] + zones, mode="clip")
    cells[(days < 0) | (days >= len(table))] = np.nan
    return cells
