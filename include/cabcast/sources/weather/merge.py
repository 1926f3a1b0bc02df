"""How newly read weather joins the stored weather."""

import functools
from collections.abc import Iterable

import numpy as np

from cabcast.core.conditions import BLANK, FORECAST, MODELLED, WEATHER_FIELDS, Weather
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option


def merge_weather(stored: Weather, new: Weather, replace: bool = False) -> Weather:
    """Merge by day and field. The new value wins, unless the stored one has a higher rank.

    Weather that names no station, such as a forecast, joins that of any station.
    """
    if stored.station and new.station and stored.station != new.station and not replace:
        raise CabcastError(
            f"This weather is from station {new.station}, and the store's is from "
            f"{stored.station}. Add {option('replace')} to change station."
        )
    dates = np.union1d(stored.dates, new.dates)
    values = np.full((len(dates), len(WEATHER_FIELDS)), np.nan)
    ranks = np.full(values.shape, BLANK)
    for weather in (stored, new):
        rows = np.searchsorted(dates, weather.dates)
        values[rows] = np.where(weather.ranks >= ranks[rows], weather.values, values[rows])
        ranks[rows] = np.maximum(weather.ranks, ranks[rows])
    return Weather(
        dates, values, ranks == FORECAST, new.station or stored.station, ranks == MODELLED
    )


def overlay_weather(layers: Iterable[Weather]) -> Weather:
    """Merge each over those before it, whatever their stations. There must be one."""
    return functools.reduce(functools.partial(merge_weather, replace=True), layers)


def impose_weather(stored: Weather, scenario: Weather) -> Weather:
    """Each value of the scenario stands as given, even over an observation."""
    given = Weather(scenario.dates, scenario.values, np.zeros_like(scenario.is_forecast))
    return merge_weather(stored, given)
