"""A day's weather in a few words."""

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS

_WET_MM = 1
_SNOWY_MM = 5


def say_precipitation(weather: np.ndarray) -> str:
    """`rain_mm` is all precipitation, so beside snow it is not called rain alone."""
    readings = dict(zip(WEATHER_FIELDS, weather, strict=True))
    water = f"{readings['rain_mm']:.0f} mm" if readings["rain_mm"] >= _WET_MM else ""
    if readings["snow_mm"] >= _SNOWY_MM:
        snow = f"Snow, {round(readings['snow_mm'] / 10, 1):g} cm"
        return f"{snow}; rain and melted snow, {water}" if water else snow
    return f"Rain, {water}" if water else ""


def say_temperature(weather: np.ndarray) -> str:
    readings = dict(zip(WEATHER_FIELDS, weather, strict=True))
    known = [round(readings[f]) for f in ("tmin_c", "tmax_c") if not np.isnan(readings[f])]
    return " to ".join(map(str, known)).replace("-", "−") + " °C" if known else ""
