"""How newly read weather joins the stored weather."""

import functools
from collections.abc import Iterable

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS, Weather
from cabcast.core.errors import CabcastError


def merge_weather(stored: Weather, new: Weather, replace: bool = False) -> Weather:
    """Merge by day and field. A blank never replaces a value, nor a forecast an observation.

    Weather that names no station, such as a forecast, joins that of any station.
    """
    if stored.station and new.station and stored.station != new.station and not replace:
        raise CabcastError(
            f"This weather is from station {new.station}, and the store's is from "
            f"{stored.station}. Add --replace to change station."
        )
    dates = np.union1d(stored.dates, new.dates)
    values = np.full((len(dates), len(WEATHER_FIELDS)), np.nan)
    is_forecast = np.zeros(values.shape, bool)
    for weather in (stored, new):
        rows = np.searchsorted(dates, weather.dates)
        observed = ~np.isnan(values[rows]) & ~is_forecast[rows]
        wins = ~np.isnan(weather.values) & ~(weather.is_forecast & observed)
        values[rows] = np.where(wins, weather.values, values[rows])
        is_forecast[rows] = np.where(wins, weather.is_forecast, is_forecast[rows])
    return Weather(dates, values, is_forecast, new.station or stored.station)


def overlay_weather(layers: Iterable[Weather]) -> Weather:
    """Merge each over those before it, whatever their stations. There must be one."""
    return functools.reduce(functools.partial(merge_weather, replace=True), layers)


def impose_weather(stored: Weather, scenario: Weather) -> Weather:
    """Each value of the scenario stands as given, even over an observation."""
    given = Weather(scenario.dates, scenario.values, np.zeros_like(scenario.is_forecast))
    return merge_weather(stored, given)
