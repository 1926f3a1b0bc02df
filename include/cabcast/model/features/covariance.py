"""How the log demand of any two days goes together, as a weighted sum of named patterns.

A pattern is a function of the days between two dates (trend, weekday, season), a set of terms with
unknown coefficients (holidays, weather), or noise on single days.
"""

from dataclasses import dataclass

import numpy as np

from cabcast.model.features.calendar import YEAR_DAYS, Calendar, find_year_angle
from cabcast.model.features.timeline import Timeline

Weights = dict[str, float]
Terms = list[tuple[str, np.ndarray]]

# Where learning starts, and so what a short history mostly keeps. Only the ratios matter.
FIRST_WEIGHTS: Weights = {
    "weekday": 20,
    "trend": 10,
    "months": 0.1,
    "swings": 0.1,
    "days": 0.2,
    "day": 0.15,
    "weekday_drift": 0.02,
    "neighbour_drift": 0.02,
    "weekend_drift": 0.1,
    "weekend_days": 0.1,
    "season": 0.5,
    "season_weeks": 0.1,
    "season_weekend": 0.1,
    "season_weekday": 0.1,
    "season_same_day": 0.05,
    "season_same_date": 0.02,
    "holiday_workday": 3,
    "holiday_offset": 0.1,
    "holiday_bridge": 0.3,
    "holiday_own_day": 0.5,
    "holiday_own_workday": 2,
    "holiday_own_offset": 0.05,
    "holiday_own_spell": 3,
    "holiday_own_weekend": 0.3,
    "holiday_own_sides": 0.3,
    "holiday_own_weeks": 0.1,
    "weather_temperature": 0.005,
    "weather_temperature_by_season": 0.02,
    "weather_rain": 0.01,
    "weather_snow": 0.1,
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
class Patterns:
    """The patterns on some days. Each `*_names` says which pattern a row or column belongs to."""

    pairs: np.ndarray  # days × days: a column of `profiles`
    profiles: np.ndarray  # patterns × kinds of pair
    terms: np.ndarray  # days × terms
    noises: np.ndarray  # patterns × days
    profile_names: list[str]
    term_names: list[str]
    noise_names: list[str]

    def weigh_terms(self, weights: Weights) -> np.ndarray:
        return self.terms * np.sqrt([weights[name] for name in self.term_names])

    def add_up(self, weights: Weights) -> np.ndarray:
        """The covariance, days × days."""
        profile = np.array([weights[name] for name in self.profile_names]) @ self.profiles
        noise = np.array([weights[name] for name in self.noise_names]) @ self.noises
        terms = self.weigh_terms(weights)
        covariance = terms @ terms.T
        covariance += (profile + _ANY_LEVEL).take(self.pairs)
        covariance[np.diag_indices_from(covariance)] += noise + _LEAST_NOISE
        return covariance

    def project(self, matrix: np.ndarray) -> np.ndarray:
        """For each of FIRST_WEIGHTS, the sum over all cells of its pattern times the matrix."""
        by_pair = np.bincount(self.pairs.ravel(), matrix.ravel(), self.profiles.shape[1])
        terms = self.terms.astype(matrix.dtype)
        sums = [
            self.profiles @ by_pair,
            np.einsum("dt,dt->t", terms, matrix @ terms),
            self.noises @ matrix.diagonal(),
        ]
        order = {name: place for place, name in enumerate(FIRST_WEIGHTS)}
        places = [order[name] for name in self.profile_names + self.term_names + self.noise_names]
        return np.bincount(places, np.concatenate(sums), len(order))


def draw_patterns(timeline: Timeline, days: np.ndarray) -> Patterns:
    calendar = timeline.calendar
    is_weekend = calendar.weekday[days] >= 5
    lags = np.arange(days[-1] - days[0] + 1)
    pairs = np.abs(days[:, None] - days)
    pairs += len(lags) * (is_weekend[:, None] == is_weekend)
    profiles = _draw_profiles(np.tile(lags, 2), np.repeat([0, 1], len(lags)))
    terms = _draw_holiday_terms(calendar, days) + _draw_weather_terms(timeline, days)
    _, _, rain, snow, _ = timeline.weather[days].T
    noises = {
        "noise": np.ones(len(days)),
        "noise_weekend": is_weekend,
        "noise_holiday": 1 / (1 + np.abs(calendar.offset[days])),
        "noise_snow": np.maximum(snow - 0.5, 0) ** 2,
        "noise_rain": np.maximum(rain, 0) ** 2,
    }
    return Patterns(
        pairs,
        np.array(list(profiles.values()), float),
        np.array([term for _, term in terms], float).T,
        np.array(list(noises.values()), float),
        list(profiles),
        [name for name, _ in terms],
        list(noises),
    )


def _draw_profiles(lag: np.ndarray, same_part: np.ndarray) -> dict[str, np.ndarray]:
    """`same_part` of the week is 1 for two workdays, or two days of the weekend."""
    same_weekday = lag % 7 == 0
    near_weekday = np.exp(-np.minimum(lag % 7, -lag % 7) / 2)
    phase = np.abs(lag - YEAR_DAYS * np.rint(lag / YEAR_DAYS))

    def fade(days: float) -> np.ndarray:
        return np.exp(-lag / days)

    def recur(days: float) -> np.ndarray:
        return np.exp(-phase / days) * fade(10_000)

    return {
        "weekday": same_weekday,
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


def _draw_holiday_terms(calendar: Calendar, days: np.ndarray) -> Terms:
    """What all holidays share, then what is each one's own."""
    weekday, nearest = calendar.weekday[days], calendar.offset[days]
    is_workday = weekday < 5
    parts = is_workday, ~is_workday
    terms = [
        ("holiday_workday", (nearest == 0) * is_workday),
        ("holiday_bridge", ((nearest == 1) & (weekday == 4)) | ((nearest == -1) & (weekday == 0))),
        *[("holiday_offset", (nearest == day) * part) for day in range(-3, 4) for part in parts],
    ]
    for name in calendar.occurrences:
        offset = calendar.count_days_since(name, days)
        spell = _draw_hump(offset, 0, width=2, power=1)
        terms += [
            ("holiday_own_day", offset == 0),
            ("holiday_own_workday", (offset == 0) * is_workday),
            ("holiday_own_spell", spell),
            *[("holiday_own_offset", offset == day) for day in (-2, -1, 1, 2)],
            *[("holiday_own_weekend", spell * part) for part in parts],
            *[("holiday_own_sides", _draw_hump(offset, day, width=2.5)) for day in (-2.5, 2.5)],
            *[("holiday_own_weeks", _draw_hump(offset, day, width=4)) for day in (-7, 7)],
        ]
    return [(name, term) for name, term in terms if term.any()]


def _draw_hump(offset: np.ndarray, centre: float, width: float, power: int = 2) -> np.ndarray:
    fall = np.abs((offset - centre) / width) ** power
    return np.where(fall < 8, np.exp(-np.minimum(fall, 8)), 0)


def _draw_weather_terms(timeline: Timeline, days: np.ndarray) -> Terms:
    tmax, tmin, rain, snow, wind = timeline.weather[days].T
    _, _, rain_before, snow_before, _ = timeline.weather[np.maximum(days - 1, 0)].T
    angle = find_year_angle(timeline.calendar.dates[days])
    is_weekend = timeline.calendar.weekday[days] >= 5
    return [
        ("weather_temperature", tmax),
        ("weather_temperature", tmin),
        ("weather_temperature_by_season", tmax * np.sin(angle)),
        ("weather_temperature_by_season", tmax * np.cos(angle)),
        ("weather_rain", rain),
        ("weather_rain", rain * np.cos(angle)),
        ("weather_snow", snow),
        ("weather_wind", wind),
        ("weather_weekend", tmax * is_weekend),
        ("weather_weekend", rain * is_weekend),
        ("weather_day_before", rain_before),
        ("weather_day_before", snow_before),
    ]
