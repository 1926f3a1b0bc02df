"""Weather columns: what NOAA, Open-Meteo, Meteostat and people call them, and their readings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.tables import Table
from cabcast.tables.text import fold


class _Unit(NamedTuple):
    spelling: str  # a pattern, with no case or punctuation
    factor: float  # The stored value is (reading + offset) × factor.
    offset: float = 0


class _Field(NamedTuple):
    units: dict[str, _Unit]
    possible: tuple[int, int]  # what a day in any city stays within, in the stored unit
    names: str  # patterns as in a `Role`, without the unit. The first is NOAA's.


_DEGREE = "(?:o|â|deg|degrees?)?"  # A wrong encoding turns ° into Â°.
_CELSIUS, _METRES = f"{_DEGREE}(?:c|celsius|centigrade)", "met(?:re|er)s?"
_TENTHS = "(?:01|tenths(?:of)?)"
_DEGREES = {
    "°C": _Unit(_CELSIUS, 1),
    "°F": _Unit(f"{_DEGREE}(?:f|fahrenheit)", 5 / 9, -32),
    "K": _Unit(f"{_DEGREE}(?:k|kelvin)", 1, -273.15),
    "tenths of °C": _Unit(_TENTHS + _CELSIUS, 0.1),
}
_DEPTHS = {
    "mm": _Unit(f"mm|milli{_METRES}", 1),
    "cm": _Unit(f"cm|centi{_METRES}", 10),
    "inches": _Unit("in|inch|inches", 25.4),
    "tenths of mm": _Unit(f"{_TENTHS}mm", 0.1),
}
_SPEEDS = {
    "m/s": _Unit(f"mps|(?:m|{_METRES})(?:per)?(?:s|sec|second)", 1),
    "km/h": _Unit(f"km?ph|(?:km|kilo{_METRES})(?:per)?(?:h|hr|hour)", 1 / 3.6),
    "mph": _Unit("mph|miles(?:per)?hour", 0.44704),
    "knots": _Unit("kn|kts?|knots?", 0.514444),
    "tenths of m/s": _Unit(f"{_TENTHS}ms", 0.1),
}

_TEMP = "(?:air)?(?:temperature|temp)(?:2m)?"
_HIGH, _LOW = "(?:max|maximum|high|highest)", "(?:min|minimum|low|lowest)"
_MEAN, _SPEED = "(?:mean|avg|average)", "wind(?:speed|spd)?(?:10m)?"
_AMOUNT = "(?:total)?(?:{})(?:sum|total|amount)?".format
_TMAX = f"tmax|dailymaximumdrybulbtemperature {_TEMP}{_HIGH}|{_HIGH}{_TEMP}"
_TMIN = f"tmin|dailyminimumdrybulbtemperature {_TEMP}{_LOW}|{_LOW}{_TEMP}"
_RAIN = f"prcp|dailyprecipitation {_AMOUNT('precipitation|precip')} {_AMOUNT('rainfall|rain')}"
_SNOW = f"snow|dailysnowfall {_AMOUNT('snowfall|newsnow|snow')}"
_WIND = (
    f"awnd|dailyaveragewindspeed {_SPEED}{_MEAN}|{_MEAN}{_SPEED} wspd "
    "wind(?:speed|spd)(?:10m)? wind"
)
FIELDS = {  # in the order of `WEATHER_FIELDS`
    "tmax": _Field(_DEGREES, (-60, 55), _TMAX),
    "tmin": _Field(_DEGREES, (-70, 42), _TMIN),
    "rain": _Field(_DEPTHS, (0, 1200), _RAIN),
    "snow": _Field(_DEPTHS, (0, 2000), _SNOW),
    "wind": _Field(_SPEEDS, (0, 50), _WIND),
}
# Too common to mark a file as weather, but plain beside other weather.
_SHORT_NAMES = {"tmax": _HIGH, "tmin": _LOW}
# Meteostat borrows NOAA's names, but is always metric, and its snow is the depth on the ground.
_METEOSTAT_UNITS = {"tmax": "°C", "tmin": "°C", "rain": "mm", "wind": "km/h"}

_NO_READING = (-9999, -9999.9, -999.9, -999, -99.9, 99.99, 999.9, 9999, 9999.9)
# NOAA's marks: a trace, a missing reading, and a letter or star after a suspect one.
_TRACE = re.compile(r"(t|tr|trace)s?", re.IGNORECASE)
_MISSING = re.compile(r"m+|missing|\*+|-+", re.IGNORECASE)
_FLAGS = ("s", "A", "E", "*")
_NUMBER_AND_SUFFIX = re.compile(r"(.*\d)\s*(\D+)")


@dataclass(frozen=True)
class Readings:
    """One field's values, as the file wrote them."""

    field: str
    column: str
    values: np.ndarray
    unit: str | None = None

    @property
    def is_noaa(self) -> bool:
        """Whether the column has NOAA's name, so that NOAA's habits can tell its unit."""
        return re.fullmatch(FIELDS[self.field].names.split()[0], fold(self.column)) is not None

    def to_metric(self) -> np.ndarray:
        unit = FIELDS[self.field].units[str(self.unit)]
        return (self.values + unit.offset) * unit.factor

    def find_impossible(self) -> np.ndarray:
        values, (lowest, highest) = self.to_metric(), FIELDS[self.field].possible
        return (values < lowest) | (values > highest)


def find_weather_columns(columns: Sequence[str], *, hourly: bool) -> dict[str, tuple[str, str]]:
    """Each field's column and its unit, or "". By the hour, one temperature is high and low."""
    found = {}
    for field in FIELDS:
        if column := _find(columns, field, FIELDS[field].names.split()):
            found[field] = column
    for field, short in _SHORT_NAMES.items():
        patterns = [_TEMP] * hourly + [short] * bool(found)
        if field not in found and (column := _find(columns, field, patterns)):
            found[field] = column
    if "wind" in found and fold(found["wind"][0]) == "wspd":
        found.pop("snow", None)
        return {f: (name, unit or _METEOSTAT_UNITS[f]) for f, (name, unit) in found.items()}
    return found


def read_fields(table: Table, *, hourly: bool) -> list[Readings]:
    """From the columns that the user has named, or else from those whose names fit."""
    found, fields = find_weather_columns(table.free, hourly=hourly), []
    for field in FIELDS:
        role = "temperature" if field in _SHORT_NAMES and not table.has_named(field) else field
        chosen = _find_named(table, field, role) if table.has_named(role) else found.get(field)
        if not chosen:
            continue
        column, unit = chosen
        values, units = read_cells(table, column, field)
        below = dict(zip(table.columns, table.layout.units, strict=False)).get(column, "")
        units = sorted({*units, unit, _name_unit(field, below)} - {""})
        if len(units) > 1:
            raise CabcastError(
                f"{table.name}, column {column!r} mixes {' and '.join(units)}. "
                "Write its header and all its cells in one unit, and name no other."
            )
        fields.append(Readings(field, column, values, *units))
    return fields


def read_cells(table: Table, column: str, field: str | None = None) -> tuple[np.ndarray, list[str]]:
    """The readings, and the units of `field` that stand after any of them."""
    values = table.numbers(column, strict=False)
    unread = np.isnan(values)
    cells = table.text(column)[unread]
    parts = {cell: _split_cell(cell, field) for cell in set(cells)}
    values[unread] = table.parse_cells(column, pa.array([parts[c][0] for c in cells], pa.string()))
    unread[unread] = [not _MISSING.fullmatch(cell) for cell in cells]
    table.check_cells(column, unread & np.isnan(values), "is not a number")
    values[np.isin(values, _NO_READING)] = np.nan
    return values, [unit for _, unit in parts.values()]


def _split_cell(cell: str, field: str | None) -> tuple[str, str]:
    """The number without NOAA's marks or a unit, and that unit."""
    if _TRACE.fullmatch(cell):
        return "0", ""
    if found := _NUMBER_AND_SUFFIX.fullmatch(cell[:60]):
        unit = _name_unit(field, found[2]) if field else ""
        if unit or found[2] in _FLAGS:
            return found[1], unit
    return cell, ""


def _find(columns: Sequence[str], field: str, patterns: Sequence[str]) -> tuple[str, str] | None:
    names = {column: fold(column) for column in columns}
    units = "|".join(unit.spelling for unit in FIELDS[field].units.values())
    for pattern in patterns:
        for column, name in names.items():
            if found := re.fullmatch(f"(?:daily)?(?:{pattern})((?:in)?(?:{units}))?", name):
                return column, _name_unit(field, found[1] or "")
    return None


def _find_named(table: Table, field: str, role: str) -> tuple[str, str] | None:
    """The unit is the one that the user gave, or else the last word of the column's name."""
    if not (column := table.get_named(role)):
        return None
    if (unit := table.get_unit(role)) and not _name_unit(field, unit):
        raise CabcastError(
            f"{table.name}: {unit!r} is no unit of {field}. Use one of "
            f"{', '.join(FIELDS[field].units)}."
        )
    ending = re.search(r"[(\[](.+)[)\]]$|[_ ]([^_ ]+)$", column)
    return column, _name_unit(field, unit or (ending[1] or ending[2] if ending else ""))


def _name_unit(field: str, text: str) -> str:
    """The unit of a field that the text spells, or ""."""
    units = FIELDS[field].units.items()
    return next((n for n, u in units if re.fullmatch(f"(?:in)?(?:{u.spelling})", fold(text))), "")
