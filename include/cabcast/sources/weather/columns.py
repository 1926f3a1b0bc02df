"""What NOAA, Open-Meteo, Meteostat and people call weather columns and their units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import fold

# NOAA's daily summaries, then its local climatology.
_NOAA = {
    "tmax": "tmax|dailymaximumdrybulbtemperature",
    "tmin": "tmin|dailyminimumdrybulbtemperature",
    "rain": "prcp|dailyprecipitation",
    "snow": "snow|dailysnowfall",
    "wind": "awnd|dailyaveragewindspeed",
}
_TEMPERATURE = "(?:air)?(?:temperature|temp)(?:2m)?"
_HIGH, _LOW = "(?:max|maximum|high|highest)", "(?:min|minimum|low|lowest)"
_MEAN, _WIND = "(?:mean|avg|average)", "wind(?:speed|spd)?(?:10m)?"


def _amount_of(what: str) -> str:
    return f"(?:total)?(?:{what})(?:sum|total|amount)?"


# Patterns for a name without its case, punctuation and unit, the best first.
_DAILY = {
    "tmax": (f"{_TEMPERATURE}{_HIGH}|{_HIGH}{_TEMPERATURE}",),
    "tmin": (f"{_TEMPERATURE}{_LOW}|{_LOW}{_TEMPERATURE}",),
    "rain": (_amount_of("precipitation|precip"), _amount_of("rainfall|rain")),
    "snow": (_amount_of("snowfall|newsnow|snow"),),
    "wind": (f"{_WIND}{_MEAN}|{_MEAN}{_WIND}", "wspd", "wind(?:speed|spd)(?:10m)?", "wind"),
}
# Too common to mark a file as weather, but plain beside other weather.
_SHORT = {"tmax": _HIGH, "tmin": _LOW}

_DEGREE, _METRES = "(?:o|deg|degrees?)?", "met(?:re|er)s?"
_DEGREES = {
    "°C": f"{_DEGREE}(?:c|celsius|centigrade)",
    "°F": f"{_DEGREE}(?:f|fahrenheit)",
    "K": f"{_DEGREE}(?:k|kelvin)",
}
_DEPTHS = {"mm": f"mm|milli{_METRES}", "cm": f"cm|centi{_METRES}", "inches": "in|inch|inches"}
_SPEEDS = {
    "m/s": f"mps|(?:m|{_METRES})(?:per)?(?:s|sec|second)",
    "km/h": f"km?ph|(?:km|kilo{_METRES})(?:per)?(?:h|hr|hour)",
    "mph": "mph|miles(?:per)?hour",
    "knots": "kn|kts?|knots?",
}
_DEGREES["tenths of °C"] = f"(?:01|tenths(?:of)?)(?:{_DEGREES['°C']})"
_DEPTHS["tenths of mm"] = "(?:01|tenths(?:of)?)mm"
_SPEEDS["tenths of m/s"] = "(?:01|tenths(?:of)?)ms"
_UNITS = {"tmax": _DEGREES, "tmin": _DEGREES, "rain": _DEPTHS, "snow": _DEPTHS, "wind": _SPEEDS}


@dataclass(frozen=True)
class WeatherColumn:
    name: str
    unit: str | None
    is_noaa: bool = False


def find_weather_columns(columns: Sequence[str], *, hourly: bool) -> dict[str, WeatherColumn]:
    """The column of each field. In `hourly` rows, one temperature gives the high and the low."""
    found = {}
    for field, patterns in _DAILY.items():
        if column := _find(columns, field, (_NOAA[field], *patterns)):
            found[field] = column
    for field, short in _SHORT.items():
        patterns = (_TEMPERATURE,) * hourly + (short,) * bool(found)
        if field not in found and (column := _find(columns, field, patterns)):
            found[field] = column

    if "wind" in found and fold(found["wind"].name) == "wspd":
        # Meteostat borrows NOAA's names, but is always metric, and its snow is the depth that lies.
        units = {"tmax": "°C", "tmin": "°C", "rain": "mm", "wind": "km/h"}
        return {
            f: WeatherColumn(c.name, c.unit or units[f]) for f, c in found.items() if f in units
        }
    return found


def choose_weather_columns(finder: RoleFinder, *, hourly: bool) -> dict[str, WeatherColumn]:
    """Those that the user has named, and else the evident ones."""
    found = find_weather_columns(finder.free, hourly=hourly)
    for field in _UNITS:
        is_temperature = field in _SHORT and not finder.is_named(field)
        role = "temperature" if is_temperature else field
        if not finder.is_named(role):
            continue
        found.pop(field, None)
        if column := finder.get_named(role):
            found[field] = _describe_named(field, column, finder.get_unit(role), finder.table)
    return {field: found[field] for field in _UNITS if field in found}


def _describe_named(field: str, column: str, unit: str, table: str) -> WeatherColumn:
    """With no `unit`, its name may end in one."""
    ending = re.search(r"[(\[](.+)[)\]]$|[_ ]([^_ ]+)$", column)
    written = name_unit(field, ending[1] or ending[2]) if ending else None
    if unit and not name_unit(field, unit):
        raise CabcastError(
            f"{table}: {unit!r} is no unit of {field}. Use one of {', '.join(_UNITS[field])}."
        )
    is_noaa = re.fullmatch(_NOAA[field], fold(column)) is not None
    return WeatherColumn(column, name_unit(field, unit) or written, is_noaa)


def name_unit(field: str, text: str) -> str | None:
    """The unit of a field that the text spells, if any."""
    spellings = _UNITS[field].items()
    return next((u for u, s in spellings if re.fullmatch(f"(?:in)?(?:{s})", _fold(text))), None)


def _find(columns: Sequence[str], field: str, patterns: Sequence[str]) -> WeatherColumn | None:
    names = {column: _fold(column) for column in columns}
    units = "|".join(_UNITS[field].values())
    for pattern in patterns:
        for column, name in names.items():
            if found := re.fullmatch(f"(?:daily)?(?:{pattern})((?:in)?(?:{units}))?", name):
                is_noaa = re.fullmatch(_NOAA[field], name) is not None
                return WeatherColumn(column, name_unit(field, found[1] or ""), is_noaa)
    return None


def _fold(text: str) -> str:
    # A browser or a spreadsheet that guessed the wrong encoding leaves "Â°C".
    return fold(re.sub("Â(?=°)", "", text))
