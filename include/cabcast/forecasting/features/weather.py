"""Weather as the model sees it: each day's departure from the seasonal normal."""

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS, Weather, look_up_days
from cabcast.forecasting.features.calendar import find_year_angle

_FALLS = [WEATHER_FIELDS.index("rain_mm"), WEATHER_FIELDS.index("snow_mm")]
_MONTHS_FOR_A_WAVE = 8
_SNOW_SLOPE, _HARMLESS_SNOW = 0.04, 5  # the prior, on the square root of the millimetres


def learn_normals(weather: Weather) -> np.ndarray:
    """For each field: a mean, a yearly sine and cosine, and the residuals' standard deviation.

    All are NaN for a field that is always blank.
    """
    normals = np.zeros((4, len(WEATHER_FIELDS)))
    for normal, readings in zip(normals.T, _compress_falls(weather.values).T, strict=True):
        dates, values = weather.dates[np.isfinite(readings)], readings[np.isfinite(readings)]
        if not len(values):
            normal[:] = np.nan
            continue
        months = np.unique(dates.astype("datetime64[M]").astype(int) % 12)
        waves = _build_harmonics(dates)[:, : 3 if len(months) >= _MONTHS_FOR_A_WAVE else 1]
        normal[: waves.shape[1]] = fit = np.linalg.lstsq(waves, values)[0]
        normal[3] = max(np.std(values - waves @ fit), 1)
    return normals


def measure_departures(dates: np.ndarray, weather: Weather, normals: np.ndarray) -> np.ndarray:
    """Days × fields, in standard deviations; NaN where the weather is unknown."""
    readings = _compress_falls(look_up_days(dates, weather.dates, weather.values, np.nan))
    return ((readings - _build_harmonics(dates) @ normals[:3]) / normals[3]).astype(np.float32)


def measure_seasons(dates: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Days × fields: the seasonal normal less the year's mean, in standard deviations."""
    return np.nan_to_num(_build_harmonics(dates)[:, 1:] @ normals[1:3] / normals[3])


def expect_snow(weather: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Snow's prior effect on log pickups. `weather` is the departures plus the seasons."""
    root_mm = np.nan_to_num(weather * normals[3] + normals[0])[:, _FALLS[1]]
    return -_SNOW_SLOPE * np.maximum(root_mm - _HARMLESS_SNOW, 0)


def _compress_falls(values: np.ndarray) -> np.ndarray:
    """The first millimetres of rain or snow matter more than the last."""
    compressed = values.astype(float)
    compressed[:, _FALLS] = np.sqrt(np.maximum(compressed[:, _FALLS], 0))
    return compressed


def _build_harmonics(dates: np.ndarray) -> np.ndarray:
    angle = find_year_angle(dates)
    return np.column_stack([np.ones(len(dates)), np.sin(angle), np.cos(angle)])
