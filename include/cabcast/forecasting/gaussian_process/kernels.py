"""The covariance of two days' log demand, as a sum of named kernels, each with its own variance.

A kernel is stationary (trend, drift, season), linear in some basis functions (weekday, holidays,
weather), or white noise. The variances are the hyperparameters.
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from cabcast.core.clock import YEAR_DAYS, find_weekday
from cabcast.forecasting.features.calendar import Calendar, expect_sundays, find_year_angle
from cabcast.forecasting.features.timeline import CityTimeline

Hyperparameters = dict[str, float]
Basis = list[tuple[str, np.ndarray]]

# The starting values, which a short history mostly keeps. Only their ratios matter.
INITIAL_HYPERPARAMETERS: Hyperparameters = {
    "weekday": 60,
    "trend": 30,
    "months": 0.1,
    "swings": 0.1,
    "days": 0.07,
    "day": 0.45,
    "weekday_drift": 0.02,
    "neighbour_drift": 0.02,
    "weekend_drift": 0.1,
    "weekend_days": 0.1,
    "season": 1.5,
    "season_weeks": 0.03,
    "season_weekend": 0.1,
    "season_weekday": 0.1,
    "season_same_day": 0.05,
    "season_same_date": 0.02,
    "day_of_month": 0.003,
    "holiday_prior": 5,
    "holiday_workday": 1,
    "holiday_offset": 0.1,
    "holiday_bridge": 0.3,
    "holiday_own_day": 0.5,
    "holiday_own_workday": 2,
    "holiday_own_offset": 0.05,
    "holiday_own_spell": 3,
    "holiday_own_weekend": 0.3,
    "holiday_own_sides": 0.3,
    "holiday_own_weeks": 0.1,
    "weather_temperature": 0.015,
    "weather_temperature_by_season": 0.02,
    "weather_rain": 0.01,
    "weather_snow": 0.03,
    "weather_wind": 0.01,
    "weather_weekend": 0.01,
    "weather_day_before": 0.01,
    "noise": 0.15,
    "noise_weekend": 0.2,
    "noise_holiday": 0.1,
    "noise_snow": 0.3,
    "noise_rain": 0.03,
}
_ANY_LEVEL = 100.0  # a zone's level is free, whatever is learnt
_LEAST_NOISE = 1e-3


@dataclass(frozen=True)
class Kernels:
    """The kernels on some days, by name."""

    pairs: np.ndarray  # days × days: the kind of each pair, as a place in a stationary kernel
    stationary: dict[str, np.ndarray]
    noises: dict[str, np.ndarray]
    basis: np.ndarray  # days × basis functions
    basis_names: list[str]  # the kernel that each function belongs to
    is_used: np.ndarray  # of all basis functions: the weekdays, and those that are not all zero

    def scale_basis(self, hyperparameters: Hyperparameters) -> np.ndarray:
        """A model that was trained before a kernel existed goes without it."""
        return self.basis * np.sqrt([hyperparameters.get(name, 0) for name in self.basis_names])

    def rebuild_basis(self, timeline: CityTimeline, days: np.ndarray) -> Self:
        """The same functions, on the same days of another timeline."""
        functions = np.array([function for _, function in _build_basis(timeline, days)], float)
        return replace(self, basis=functions[self.is_used].T)

    def evaluate(self, hyperparameters: Hyperparameters) -> np.ndarray:
        """The covariance, days × days."""
        basis = self.scale_basis(hyperparameters)
        covariance = basis @ basis.T
        covariance += (add_kernels(self.stationary, hyperparameters) + _ANY_LEVEL).take(self.pairs)
        noise = add_kernels(self.noises, hyperparameters) + _LEAST_NOISE
        covariance[np.diag_indices_from(covariance)] += noise
        return covariance

    def differentiate(self, matrix: np.ndarray) -> np.ndarray:
        """For each of INITIAL_HYPERPARAMETERS, the derivative of ⟨covariance, matrix⟩."""
        by_pair = np.bincount(self.pairs.ravel(), matrix.ravel())
        basis = self.basis.astype(matrix.dtype)
        sums = [
            _stack(self.stationary)[:, : len(by_pair)] @ by_pair,
            np.einsum("dt,dt->t", basis, matrix @ basis),
            _stack(self.noises) @ matrix.diagonal(),
        ]
        order = list(INITIAL_HYPERPARAMETERS)
        places = [order.index(name) for name in (*self.stationary, *self.basis_names, *self.noises)]
        return np.bincount(places, np.concatenate(sums), len(order))


def add_kernels(kernels: dict[str, np.ndarray], hyperparameters: Hyperparameters) -> np.ndarray:
    return np.array([hyperparameters[name] for name in kernels]) @ _stack(kernels)


def _stack(kernels: dict[str, np.ndarray]) -> np.ndarray:
    return np.array(list(kernels.values()), float)


def build_kernels(timeline: CityTimeline, days: np.ndarray) -> Kernels:
    basis, dates = _build_basis(timeline, days), timeline.calendar.dates[days]
    is_used = np.array([name == "weekday" or function.any() for name, function in basis])
    names, functions = zip(*compress(basis, is_used), strict=True)
    _, _, rain, snow, _ = timeline.weather[days].T
    noises = {
        "noise": np.ones(len(days)),
        "noise_weekend": find_weekday(dates) >= 5,
        "noise_holiday": 1 / (1 + np.abs(timeline.calendar.offset[days])),
        "noise_snow": np.maximum(snow - 0.5, 0) ** 2,
        "noise_rain": np.maximum(rain, 0) ** 2,
    }
    pairs, stationary = build_stationary_kernels(dates, dates)
    return Kernels(pairs, stationary, noises, np.array(functions, float).T, list(names), is_used)


def build_stationary_kernels(
    dates: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The kind of each pair of dates, and each kernel's value for each kind.

    A kind is a lag, and whether the two are in the same part of the week: workdays or weekend.
    """
    pairs = np.abs(dates.view(np.int64)[:, None] - others.view(np.int64))
    count = pairs.max() + 1
    pairs += count * ((find_weekday(dates)[:, None] >= 5) == (find_weekday(others) >= 5))
    same_part, lag = np.divmod(np.arange(2 * count), count)
    same_weekday = lag % 7 == 0
    near_weekday = np.exp(-np.minimum(lag % 7, -lag % 7) / 2)
    phase = np.abs(lag - YEAR_DAYS * np.rint(lag / YEAR_DAYS))

    def fade(days: float) -> np.ndarray:
        return np.exp(-lag / days)

    def recur(days: float) -> np.ndarray:
        return np.exp(-phase / days) * fade(10_000)

    return pairs, {
        "trend": (1 + lag / 700) * fade(700),  # smooth, so a slope carries on and dies away
        "months": fade(200),
        "swings": (1 + lag / 20) * fade(20),
        "days": fade(4),
        "day": fade(1.2),
        "weekday_drift": same_weekday * fade(200),
        "neighbour_drift": near_weekday * fade(100),
        "weekend_drift": same_part * fade(200),
        "weekend_days": same_part * fade(2),
        "season": (1 + phase / 20) * recur(20),
        "season_weeks": recur(10),
        "season_weekend": same_part * recur(30),
        "season_weekday": near_weekday * recur(25),
        "season_same_day": same_weekday * recur(4),
        "season_same_date": recur(0.5),
    }


def _build_basis(timeline: CityTimeline, days: np.ndarray) -> Basis:
    calendar = timeline.calendar
    sunday, dates = timeline.prior_weight * expect_sundays(calendar)[days], calendar.dates[days]
    weekdays = np.eye(7)[calendar.weekday[days]] * (1 - sunday[:, None])
    weekdays[:, 6] += sunday
    index = pd.DatetimeIndex(dates)
    day_of_month = np.where(index.is_month_end, 31, index.day)
    return [
        *[("weekday", function) for function in weekdays.T],
        *[("day_of_month", day_of_month == day) for day in range(1, 32)],
        ("holiday_prior", timeline.holiday_prior[days]),
        *_build_holiday_basis(calendar, days),
        *_build_weather_basis(timeline, days),
    ]


def _build_holiday_basis(calendar: Calendar, days: np.ndarray) -> Basis:
    """What all holidays share, then what is each one's own."""
    weekday, nearest = calendar.weekday[days], calendar.offset[days]
    is_workday = weekday < 5
    parts = is_workday, ~is_workday
    basis = [
        ("holiday_workday", (nearest == 0) * is_workday),
        ("holiday_bridge", ((nearest == 1) & (weekday == 4)) | ((nearest == -1) & (weekday == 0))),
        *[("holiday_offset", (nearest == day) * part) for day in range(-3, 4) for part in parts],
    ]
    for name in calendar.occurrences:
        offset = calendar.count_days_since(name, days)
        spell = _bump(offset, 0, width=2, power=1)
        basis += [
            ("holiday_own_day", offset == 0),
            ("holiday_own_workday", (offset == 0) * is_workday),
            ("holiday_own_spell", spell),
            *[("holiday_own_offset", offset == day) for day in (-2, -1, 1, 2)],
            *[("holiday_own_weekend", spell * part) for part in parts],
            *[("holiday_own_sides", _bump(offset, day, width=2.5)) for day in (-2.5, 2.5)],
            *[("holiday_own_weeks", _bump(offset, day, width=4)) for day in (-7, 7)],
        ]
    return basis


def _bump(offset: np.ndarray, centre: float, width: float, power: int = 2) -> np.ndarray:
    fall = np.abs((offset - centre) / width) ** power
    return np.where(fall < 8, np.exp(-np.minimum(fall, 8)), 0)


def _build_weather_basis(timeline: CityTimeline, days: np.ndarray) -> Basis:
    tmax, tmin, rain, snow, wind = timeline.full_weather[days].T
    _, _, rain_before, snow_before, _ = timeline.full_weather[np.maximum(days - 1, 0)].T
    angle = find_year_angle(timeline.calendar.dates[days])
    is_weekend = timeline.calendar.weekday[days] >= 5
    return [
        ("weather_temperature", tmax),
        ("weather_temperature", tmin),
        ("weather_temperature_by_season", timeline.weather[days, 0] * np.sin(angle)),
        ("weather_temperature_by_season", timeline.weather[days, 0] * np.cos(angle)),
        ("weather_rain", rain),
        ("weather_rain", rain * np.cos(angle)),
        ("weather_snow", snow),
        ("weather_wind", wind),
        ("weather_weekend", tmax * is_weekend),
        ("weather_weekend", rain * is_weekend),
        ("weather_day_before", rain_before),
        ("weather_day_before", snow_before),
    ]
