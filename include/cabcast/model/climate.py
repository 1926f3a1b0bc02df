"""Weather as the network sees it: each day's departure from the seasonal normal."""

import numpy as np

from cabcast.conditions import WEATHER_FIELDS, Holidays, Weather, join_by_date
from cabcast.model.calendar import find_year_angle

_FALLS = [WEATHER_FIELDS.index("rain_mm"), WEATHER_FIELDS.index("snow_mm")]


def learn_normals(weather: Weather, last_day: np.datetime64) -> np.ndarray:
    """For each field, a mean and a yearly wave fitted up to `last_day`. NaN for a blank field."""
    dates = weather.dates[weather.dates <= last_day]
    readings = _compress_falls(weather.values[: len(dates)])
    normals = np.zeros((3, len(WEATHER_FIELDS)))
    for field, values in enumerate(readings.T):
        known = np.isfinite(values)
        months = np.unique(dates[known].astype("datetime64[M]").astype(int) % 12)
        if len(months) >= 8:
            normals[:, field] = np.linalg.lstsq(_draw_waves(dates[known]), values[known])[0]
        else:
            normals[0, field] = values[known].mean() if known.any() else np.nan
    return normals


def measure_departures(dates: np.ndarray, weather: Weather, normals: np.ndarray) -> np.ndarray:
    """Days × fields; NaN where the weather is unknown."""
    readings = _compress_falls(join_by_date(dates, weather, Holidays()).weather)
    return (readings - _draw_waves(dates) @ normals).astype(np.float32)


def _compress_falls(values: np.ndarray) -> np.ndarray:
    """The first millimetres of rain or snow matter more than the last."""
    compressed = values.astype(float)
    compressed[:, _FALLS] = np.sqrt(np.maximum(compressed[:, _FALLS], 0))
    return compressed


def _draw_waves(dates: np.ndarray) -> np.ndarray:
    angle = find_year_angle(dates)
    return np.column_stack([np.ones(len(dates)), np.sin(angle), np.cos(angle)])
