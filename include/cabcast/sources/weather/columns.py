"""What NOAA, Open-Meteo, Meteostat and people call weather columns and their units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cabcast.tables.text import fold

# The best name first. The first two of each are NOAA's: daily summaries, then local climatology.
_DAILY = {
    "tmax": (
        *("tmax", "daily maximum dry bulb temperature", "temperature 2m max", "temp max"),
        *("maximum temperature", "max temperature", "temperature max", "max temp", "high temp"),
    ),
    "tmin": (
        *("tmin", "daily minimum dry bulb temperature", "temperature 2m min", "temp min"),
        *("minimum temperature", "min temperature", "temperature min", "min temp", "low temp"),
    ),
    "rain": (
        *("prcp", "daily precipitation", "precipitation sum", "precipitation", "precip"),
        *("total precipitation", "total precip", "rain sum", "rainfall", "rain", "total rain"),
    ),
    "snow": ("snow", "daily snowfall", "snowfall sum", "snowfall", "new snow", "total snow"),
    "wind": (
        *("awnd", "daily average wind speed", "wind speed 10m mean", "wind speed 10m", "wspd"),
        *("average wind speed", "avg wind speed", "mean wind speed", "wind speed", "wind"),
    ),
}
_TEMPERATURES = ("temperature 2m", "air temperature", "temperature", "temp")
# Too common to mark a file as weather, but plain beside other weather.
_SHORT = {"tmax": ("high", "max"), "tmin": ("low", "min")}

_DEGREES = {
    "°C": ("c", "oc", "degc", "celsius"),
    "°F": ("f", "of", "degf", "fahrenheit"),
    "K": ("k", "kelvin"),
}
_DEPTHS = {"mm": ("mm",), "cm": ("cm",), "inches": ("in", "inch", "inches")}
_SPEEDS = {
    "m/s": ("ms", "mps"),
    "km/h": ("kmh", "kph", "kmph"),
    "mph": ("mph",),
    "knots": ("kn", "kt", "kts", "knots"),
}
_UNITS = {"tmax": _DEGREES, "tmin": _DEGREES, "rain": _DEPTHS, "snow": _DEPTHS, "wind": _SPEEDS}


@dataclass(frozen=True)
class WeatherColumn:
    name: str
    unit: str | None
    is_noaa: bool = False


def find_weather_columns(columns: Sequence[str], *, hourly: bool) -> dict[str, WeatherColumn]:
    """The column of each field. In `hourly` rows, one temperature gives the high and the low."""
    found = {}
    for field, names in _DAILY.items():
        if column := _find(columns, field, names):
            found[field] = column
    for field, short_names in _SHORT.items():
        names = (*(_TEMPERATURES if hourly else ()), *(short_names if found else ()))
        if field not in found and (column := _find(columns, field, names)):
            found[field] = column

    if "wind" in found and fold(found["wind"].name) == "wspd":
        # Meteostat borrows NOAA's names, but is always metric, and its snow is the depth that lies.
        units = {"tmax": "°C", "tmin": "°C", "rain": "mm", "wind": "km/h"}
        return {
            f: WeatherColumn(c.name, c.unit or units[f]) for f, c in found.items() if f in units
        }
    return found


def _find(columns: Sequence[str], field: str, names: Sequence[str]) -> WeatherColumn | None:
    # A browser or a spreadsheet that guessed the wrong encoding leaves "Â°C".
    folded = {fold(re.sub("Â(?=°)", "", column)): column for column in reversed(columns)}
    for name in names:
        if column := folded.get(fold(name)):
            return WeatherColumn(column, None, is_noaa=name in _DAILY[field][:2])
        for unit, spellings in _UNITS[field].items():
            for spelling in spellings:
                if column := folded.get(fold(name) + spelling):
                    return WeatherColumn(column, unit)
    return None
