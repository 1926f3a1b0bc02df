"""Weather files, as one metric reading for each day and field."""

import logging
import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cabcast.core.conditions import WEATHER_FIELDS, Weather
from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location, locate
from cabcast.sources.weather import open_meteo
from cabcast.sources.weather.columns import find_weather_columns
from cabcast.sources.weather.days import gather_days, is_hourly
from cabcast.sources.weather.units import Readings, convert_to_metric
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.layout import find_layout
from cabcast.tables.opening import PARQUET, WORKBOOK, ZIP, detect_format, open_text
from cabcast.tables.text import is_blank, list_columns

log = logging.getLogger(__name__)

_GHCN_ELEMENTS = {"tmax": "TMAX", "tmin": "TMIN", "rain": "PRCP", "snow": "SNOW", "wind": "AWND"}
_GHCN_ROW = re.compile(rb"\w{11},\d{8},[A-Z0-9]{4},-?\d+,")
_GHCN_COLUMNS = ("station", "date", "element", "value", "mflag", "qflag", "sflag", "clock")
_NO_READING = (-9999, -9999.9, -999.9, -999, -99.9, 99.99, 999.9, 9999, 9999.9)
# NOAA's marks: a trace, a missing reading, and a letter or star after a doubtful one.
_TRACE = re.compile(r"(t|tr|trace)s?", re.IGNORECASE)
_MISSING = re.compile(r"m+|missing|\*+|-+", re.IGNORECASE)
_FLAGGED = re.compile(r"(-?\d+(?:\.\d+)?) ?[sAE*]")

_Fields = dict[str, Readings]


def is_weather(columns: Sequence[str]) -> bool:
    is_long = roles.ELEMENT.match(columns) and roles.READING.match(columns)
    return bool(is_long or find_weather_columns(columns, hourly=True))


def is_weather_file(file: Location) -> bool:
    """Whether it is weather with no plain header: Open-Meteo's, or a GHCN station's listing."""
    start = _peek(file, ReadOptions())
    return open_meteo.is_open_meteo(start) or _GHCN_ROW.match(start) is not None


def read_weather(
    source: TableSource, options: ReadOptions | None = None, timezone: str | None = None
) -> Weather:
    """Read daily or hourly weather, and log the units chosen.

    Hours with a UTC offset move to `timezone`. Days after today are forecasts in any file, and so
    is all of an Open-Meteo forecast.
    """
    table = open_weather(source, options or ReadOptions())
    place = open_meteo.find_place(table)
    time_column = table.require_role(roles.WEATHER_TIME, table.options.time)
    times = _read_times(table, time_column)
    if place:
        times = open_meteo.move_to_local_time(table, time_column, times, place)
    elif is_hourly(times):
        times = table.times(time_column, timezone)
    station = _read_station(table)
    fields = _read_long(table) if table.find(roles.ELEMENT) else _read_wide(table, is_hourly(times))
    dates, fields = gather_days(table.name, times, fields)
    metric = convert_to_metric(table.name, fields, table.options.units)
    table.taken |= {f: fields[f].column for f in metric if fields[f].column in table.columns}
    _blank_swapped(table.name, metric)

    blank = np.full(len(dates), np.nan)
    values = np.column_stack([metric.get(field.split("_")[0], blank) for field in WEATHER_FIELDS])
    is_forecast = dates > np.datetime64("today")
    if place and (is_forecast.any() or open_meteo.has_forecast_variables(table)):
        is_forecast[:] = True
    return Weather(dates, values, is_forecast[:, None] & ~np.isnan(values), station)


def open_weather(source: TableSource, options: ReadOptions) -> Table:
    """As `read_table`, and also the forms of weather that have no plain header."""
    if isinstance(source, str | os.PathLike | Location):
        file = locate(source)
        start = _peek(file, options)
        if re.match(rb"\s*\[?\s*\{", start):
            return open_meteo.read_json(file, options)
        if open_meteo.is_open_meteo(start):
            return open_meteo.read_csv(file, options)
        if _GHCN_ROW.match(start):
            layout = replace(
                find_layout(file, str(file), options), columns=_GHCN_COLUMNS, first_byte=0
            )
            return Table(layout, options, {})
    return read_table(source, options)


def _peek(file: Location, options: ReadOptions) -> bytes:
    file_format = detect_format(file)
    if file_format in (PARQUET, WORKBOOK, ZIP):
        return b""
    with open_text(file, file_format, str(file), options) as stream:
        return stream.read(1024).removeprefix(BOM_UTF8)


def _read_times(table: Table, column: str) -> np.ndarray:
    is_coarse = re.fullmatch(r"\d{4}([-/]\d\d?)?", table.text(column)[0]) is not None
    if not is_coarse:
        times = table.times(column)
        days = np.unique(times[~np.isnat(times)].astype("M8[D]"))
        if len(days) < 3 or np.diff(days).min() < np.timedelta64(28, "D"):
            return times
    raise CabcastError(
        f"{table.name} holds monthly or yearly weather, and a forecast needs each day's. "
        "From NOAA, choose Daily Summaries."
    )


def _read_station(table: Table) -> str | None:
    column = table.find(roles.STATION)
    cells = set(table.text(column)) if column else set()
    stations = sorted({cell.upper().removeprefix("GHCND:") for cell in cells if not is_blank(cell)})
    if len(stations) > 1:
        raise CabcastError(
            f"{table.name} holds the weather of {len(stations)} stations "
            f"({list_columns(stations)}), and a store takes one. Keep that one's rows."
        )
    return stations[0] if stations else None


def _read_wide(table: Table, hourly: bool) -> _Fields:
    return {
        field: Readings(column.name, _read_cells(table, column.name), column.unit, column.is_noaa)
        for field, column in find_weather_columns(table.columns, hourly=hourly).items()
    }


def _read_long(table: Table) -> _Fields:
    """GHCN's own form, with a row for each day and element."""
    elements = np.char.upper(table.text(table.require_role(roles.ELEMENT)).astype(str))
    values = _read_cells(table, table.require_role(roles.READING))
    return {
        field: Readings(element, np.where(elements == element, values, np.nan), None, is_noaa=True)
        for field, element in _GHCN_ELEMENTS.items()
    }


def _read_cells(table: Table, column: str) -> np.ndarray:
    values = table.numbers(column, strict=False)
    unread = np.flatnonzero(np.isnan(values))
    for row, cell in zip(unread, table.text(column)[unread], strict=True):
        if _TRACE.fullmatch(cell):
            values[row] = 0
        elif flagged := _FLAGGED.fullmatch(cell):
            values[row] = float(flagged[1])
        elif not (is_blank(cell) or _MISSING.fullmatch(cell)):
            raise CabcastError(
                f"{table.name}, column {column!r}, row {row + 1:,}: {cell[:60]!r} is not a "
                "number. Correct it, or leave the cell empty."
            )
    return np.where(np.isin(values, _NO_READING), np.nan, values)


def _blank_swapped(name: str, metric: dict[str, np.ndarray]) -> None:
    swapped = metric.get("tmin", np.nan) > metric.get("tmax", np.nan)
    if np.mean(swapped) > 0.5:
        raise CabcastError(f"{name}: its lows are above its highs. Swap the two columns' names.")
    if np.any(swapped):
        log.warning("%s: left out %d lows that are above their highs.", name, np.sum(swapped))
        metric["tmax"][swapped] = metric["tmin"][swapped] = np.nan
