"""How newly read weather joins the stored weather."""

import dataclasses
import functools
from collections.abc import Iterable

import numpy as np

from cabcast.core.conditions import (
    BLANK,
    FALLS,
    FORECAST,
    MODELLED,
    WEATHER_FIELDS,
    Weather,
    look_up_days,
)
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option


def merge_weather(stored: Weather, new: Weather, replace: bool = False) -> Weather:
    """Merge by day or hour, and field. The new value wins, unless the stored one has a higher rank.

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
    hours = stored.hours or new.hours
    if stored.hours and new.hours:
        hours = merge_weather(stored.hours, new.hours, replace)
    station = new.station or stored.station
    return Weather(dates, values, ranks == FORECAST, station, ranks == MODELLED, hours)


def overlay_weather(layers: Iterable[Weather]) -> Weather:
    """Merge each of one or more layers over those before it, whatever their stations."""
    return functools.reduce(functools.partial(merge_weather, replace=True), layers)


def impose_weather(stored: Weather, scenario: Weather) -> Weather:
    """Each value of the scenario stands as given, even over an observation.

    A day that it gives loses its stored hours. Some hours of rain or snow change their day's sum.
    """
    given = Weather(scenario.dates, scenario.values, np.zeros_like(scenario.is_forecast))
    if hours := stored.hours:
        days = look_up_days(hours.dates.astype("M8[D]"), given.dates, given.values, np.nan)
        kept = dataclasses.replace(hours, values=np.where(np.isnan(days), hours.values, np.nan))
        stored = dataclasses.replace(stored, hours=kept)
    if not scenario.hours:
        return merge_weather(stored, given)
    hours = impose_weather(stored.hours or Weather(scenario.hours.dates[:0]), scenario.hours)
    merged = overlay_weather([stored, _add_falls(stored, scenario.hours), given])
    return dataclasses.replace(merged, hours=hours)


def _add_falls(stored: Weather, hours: Weather) -> Weather:
    """Each day's rain and snow, once these hours have replaced the stored ones."""
    dates, firsts = np.unique(hours.dates.astype("M8[D]"), return_index=True)
    old = stored.hours or Weather(hours.dates[:0])
    replaced = look_up_days(hours.dates, old.dates, old.values, np.nan) + 0 * hours.values
    added, removed = (np.add.reduceat(np.nan_to_num(v), firsts) for v in (hours.values, replaced))
    others = np.fmax(look_up_days(dates, stored.dates, stored.values, np.nan) - removed, 0)
    is_given = np.logical_or.reduceat(np.isfinite(hours.values), firsts)
    values = np.full(added.shape, np.nan)
    values[:, FALLS] = np.where(is_given, others + added, np.nan)[:, FALLS]
    return Weather(dates, values, np.zeros(values.shape, bool))
