"""Covariates as the model reads them: a value for every day, with a stand-in for each blank."""

from dataclasses import dataclass

import numpy as np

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
    given = covariate.align(history.days[0] + np.arange(length), zones).astype(np.float32)
    has_values = np.isfinite(given).any(axis=0)
    stand_in, guesses = _choose_stand_in(given[:, has_values], known_days)
    values = np.zeros_like(given)
    values[:, has_values] = np.where(np.isnan(given[:, has_values]), guesses, given[:, has_values])
    # The days before its first value are like the first that it has a guess for.
    values = carry_forward(values[::-1])[::-1]
    return Regressor(covariate.name, values, np.isnan(given) & has_values, stand_in)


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
