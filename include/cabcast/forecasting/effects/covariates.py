"""Covariates as the model reads them: a value for every day, with a stand-in for each blank."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import list_hours
from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.core.history import Covariate, History
from cabcast.core.running import carry_forward
from cabcast.forecasting.features.levels import follow_weekdays

_MEDIAN_WEEKS = 7
_TRIAL_LEAD = 14


@dataclass(frozen=True)
class Regressor:
    """Days × zones, or days × 1 for the whole city. A zone that has no value at all has zeros."""

    name: str
    values: np.ndarray
    is_missing: np.ndarray
    stand_in: str
    by_hour: np.ndarray | None = None  # days × 24 × zones (or 1), of which `values` are the means


def list_weather(history: History) -> tuple[Covariate, ...]:
    """The weather's fields, as the covariates of the whole city that they are."""
    weather = history.weather
    return tuple(
        Covariate(field, weather.dates, None, readings)
        for field, readings in zip(WEATHER_FIELDS, weather.values.T, strict=True)
        if np.isfinite(readings).any()
    )


def lay_out(covariate: Covariate, history: History, length: int, known_days: int) -> Regressor:
    """For `length` days from the history's first. The first `known_days` choose the stand-in."""
    zones = history.zones if covariate.zones else history.zones[:1]
    dates = history.days[0] + np.arange(length)
    given = covariate.align(list_hours(dates) if covariate.is_hourly else dates, zones)
    given = given.astype(np.float32).reshape(length, -1, len(zones))
    has_values = np.isfinite(given).any(axis=(0, 1))
    filled = given[..., has_values].reshape(length, -1)  # Each hour of a zone is a series of days.
    stand_in, guesses = _choose_stand_in(filled, known_days)
    # The days before its first value are like the first that it has a guess for.
    filled = carry_forward(np.where(np.isnan(filled), guesses, filled)[::-1])[::-1]
    values = np.zeros_like(given)
    values[..., has_values] = np.nan_to_num(filled).reshape(
        length, given.shape[1], has_values.sum()
    )
    is_missing = np.asarray(np.isnan(given).any(axis=1) & has_values)
    by_hour = values if covariate.is_hourly else None
    return Regressor(covariate.name, values.mean(axis=1), is_missing, stand_in, by_hour)


def _choose_stand_in(given: np.ndarray, known_days: int) -> tuple[str, np.ndarray]:
    """A fare stays as it is, while a promotion ends: whichever guess has done better so far."""
    past = given[:known_days]
    values = past[np.isfinite(past)]
    # A table may list a promotion's days alone. With one value throughout there is no other sense.
    if (
        len(values)
        and np.ptp(values) == 0
        and np.isnan(past[np.isfinite(past).argmax(0).min() :]).mean() > 0.5
    ):
        return "0", np.zeros_like(given)
    last = carry_forward(given)
    median = follow_weekdays(given, _MEDIAN_WEEKS, trim=0.49)
    guesses = {
        "its last value": last,
        "its usual value on that weekday": np.where(np.isnan(median), last, median),
    }

    def measure_error(guess: tuple[str, np.ndarray]) -> float:
        return np.nansum(np.abs(past[_TRIAL_LEAD:] - guess[1][: len(past)][:-_TRIAL_LEAD]))

    return min(guesses.items(), key=measure_error)
