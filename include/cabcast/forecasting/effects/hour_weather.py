"""Weather by the hour as inputs: for the hours of a day, and for the day's total."""

import numpy as np

from cabcast.core.clock import list_hours
from cabcast.core.conditions import FALLS, WEATHER_FIELDS, Weather, look_up_days
from cabcast.core.history import Covariate

# Each input is a mean over these hours before its own. People see rain coming, and roads stay wet.
# Sources also differ in whether an hour's rain fell before its time or after.
_RAIN_LAGS = ((-6, -3), (-2, -2), (-1, -1), (0, 0), (1, 1), (2, 4), (5, 12))
_SNOW_LAGS = ((-2, -1), (0, 0), (1, 6))
_SNOW_MM = 10  # of snow, which is about 1 mm of rain
_SCALES = {"tmax_c": 5, "wind_ms": 5}
_DRIZZLE_MM = 0.1  # in an hour; over a day, how long it rains matters more than how hard
_DAYTIME = slice(7, 22)
_TIMING = " rain timing"  # No column's name begins with a space.


def list_hour_inputs(weather: Weather, dates: np.ndarray) -> list[np.ndarray]:
    """For each field that changes within days, inputs × dates × 24. Unknown hours are ordinary."""
    if not weather.hours:
        return []
    hours = _read_hours(weather, dates)
    rain, snow = (_fill_falls(weather, dates, hours, field) for field in FALLS)
    groups = [_lag(np.log1p(rain), _RAIN_LAGS), _lag(np.log1p(snow / _SNOW_MM), _SNOW_LAGS)]
    groups += [_depart(hours[..., WEATHER_FIELDS.index(f)])[None] / s for f, s in _SCALES.items()]
    return [group.astype(np.float32) for group in groups if np.ptp(group, axis=2).any()]


def measure_rain_timing(weather: Weather, dates: np.ndarray, known_days: int) -> Covariate | None:
    """How much wetter each daytime is than its day's sum suggests; 0 where unknown.

    The daily model sees only the sum, and so cannot tell a wet night from a wet noon.
    """
    if not weather.hours:
        return None
    hours = _read_hours(weather, dates)
    rain = _fill_falls(weather, dates, hours, FALLS[0])
    is_timed = np.isfinite(hours[..., FALLS[0]]).any(axis=1)
    stated = look_up_days(dates, weather.dates, weather.values[:, FALLS[0]], np.nan)
    amount = np.sqrt(np.where(np.isnan(stated), rain.sum(axis=1), stated)) * is_timed
    wetness = np.log1p(rain[:, _DAYTIME] / _DRIZZLE_MM).mean(axis=1) * is_timed
    [usual] = np.linalg.lstsq(amount[:known_days, None], wetness[:known_days])[0]
    return Covariate(_TIMING, dates, None, wetness - usual * amount)


def _read_hours(weather: Weather, dates: np.ndarray) -> np.ndarray:
    assert weather.hours
    hours = look_up_days(list_hours(dates), weather.hours.dates, weather.hours.values, np.nan)
    return hours.reshape(len(dates), 24, -1)


def _fill_falls(weather: Weather, dates: np.ndarray, hours: np.ndarray, field: int) -> np.ndarray:
    """A day's unknown hours share the rest of its total. A day with no known hour is dry."""
    given = hours[..., field]
    unknown = np.isnan(given).sum(axis=1)
    left = look_up_days(dates, weather.dates, weather.values[:, field], 0) - np.nansum(given, 1)
    even = np.fmax(left, 0) / np.maximum(unknown, 1) * (unknown < 24)
    return np.where(np.isnan(given), even[:, None], given)


def _lag(by_hour: np.ndarray, spans: tuple[tuple[int, int], ...]) -> np.ndarray:
    padded = np.pad(by_hour.ravel(), 24)
    means = [np.mean([np.roll(padded, k) for k in range(a, b + 1)], axis=0) for a, b in spans]
    return np.array(means)[:, 24:-24].reshape(-1, *by_hour.shape)


def _depart(by_hour: np.ndarray) -> np.ndarray:
    """The residuals, less each hour's mean and then each day's."""
    for axis in (0, 1):
        counts = np.isfinite(by_hour).sum(axis=axis, keepdims=True)
        by_hour = by_hour - np.nansum(by_hour, axis=axis, keepdims=True) / np.maximum(counts, 1)
    return np.nan_to_num(by_hour)
