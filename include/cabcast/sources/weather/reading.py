"""Weather files, as one metric reading for each day and field, and for each hour if given."""

import logging
import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cabcast.core.clock import list_hours
from cabcast.core.conditions import Weather
from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location, locate
from cabcast.sources.weather import open_meteo
from cabcast.sources.weather.columns import (
    FIELDS,
    Readings,
    find_weather_columns,
    read_cells,
    read_fields,
)
from cabcast.sources.weather.days import is_hourly, summarise
from cabcast.sources.weather.units import assign_units, convert_to_metric
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.date_and_clock import find_time_columns, read_moments, read_wall_times
from cabcast.tables.layout import find_layout
from cabcast.tables.opening import PARQUET, WORKBOOK, ZIP, detect_format, open_text
from cabcast.tables.options import WEATHER_ROLES, name_column
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)

_GHCN_ELEMENTS = {"tmax": "TMAX", "tmin": "TMIN", "rain": "PRCP", "snow": "SNOW", "wind": "AWND"}
_GHCN_ROW = re.compile(rb"\w{11},\d{8},[A-Z0-9]{4},-?\d+,")
_GHCN_COLUMNS = ("station", "date", "element", "value", "mflag", "qflag", "sflag", "clock")


def is_weather(columns: Sequence[str], options: ReadOptions | None = None) -> bool:
    finder = RoleFinder(columns, options or ReadOptions(), "")
    is_named = finder.has_named(*WEATHER_ROLES, "element")
    return is_named or _is_long(finder) or bool(find_weather_columns(finder.free, hourly=True))


def is_weather_file(file: Location) -> bool:
    """Whether it is weather with no plain header: Open-Meteo's, or a GHCN station's listing."""
    start = _peek(file, ReadOptions())
    return open_meteo.is_open_meteo(start) or _GHCN_ROW.match(start) is not None


def read_weather(
    source: TableSource, options: ReadOptions | None = None, timezone: str | None = None
) -> Weather:
    """Read daily or hourly weather, and log the units chosen.

    Hours with a UTC offset move to `timezone`. Days after today are forecasts in any file, and so
    is all of an Open-Meteo forecast. All that Open-Meteo gives is modelled.
    """
    table = open_weather(source, options or ReadOptions())
    weather = _read_table(table, timezone)
    if isinstance(table, open_meteo.Answer) and table.by_hour:
        is_forecast = bool(weather.is_forecast.any())
        try:
            return replace(weather, hours=_read_table(table.by_hour, timezone, is_forecast).hours)
        except CabcastError as error:
            log.warning("Only the days are read. %s", error)
    return weather


def _read_table(table: Table, timezone: str | None, is_ahead: bool = False) -> Weather:
    place = open_meteo.find_place(table)
    times = _read_times(table, place, timezone)
    station = _read_station(table)
    fields = _read_long(table) if _is_long(table) else read_fields(table, hourly=is_hourly(times))
    dates = np.unique(times[~np.isnat(times)].astype("M8[D]"))
    by_day, by_hour = _gather_metric(table, dates, times, fields)
    if lacking := np.isnan(by_day).all(axis=1).sum():
        log.info("%s: %d days are blank or not whole, and have no figures.", table.name, lacking)
    is_forecast = dates > np.datetime64("today")
    is_ahead |= bool(is_forecast[np.isfinite(by_day).any(axis=1)].any())
    is_forecast |= bool(place) and (is_ahead or open_meteo.has_forecast_variables(table))

    def keep_filled(times: np.ndarray, values: np.ndarray, is_forecast: np.ndarray) -> Weather:
        rows = np.isfinite(values).any(axis=1)
        is_filled = np.isfinite(values[rows])
        flags = is_forecast[rows, None] & is_filled
        return Weather(times[rows], values[rows], flags, station, is_filled & bool(place))

    hours = keep_filled(list_hours(dates), by_hour, is_forecast.repeat(24))
    days = keep_filled(dates, by_day, is_forecast)
    return replace(days, hours=hours) if len(hours.dates) else days


def _gather_metric(
    table: Table, dates: np.ndarray, times: np.ndarray, fields: list[Readings]
) -> tuple[np.ndarray, np.ndarray]:
    """The whole days and the whole hours, each by field. Units are told from the days."""
    daily, is_whole, hours = [], {}, {}
    for readings in fields:
        field, values = readings.field, readings.values
        days, is_whole[field], hours[field] = summarise(table.name, field, dates, times, values)
        if is_whole[field].any() or np.isfinite(hours[field]).any():
            daily.append(replace(readings, values=days))
    if not daily:
        raise CabcastError(
            f"{table.name} has no whole day or hour of weather. Name its columns and units, as "
            f"in {name_column('rain', 'NAME:mm')}. The roles are {', '.join(WEATHER_ROLES)}. It "
            f"has: {list_columns(table.columns)}."
        )
    daily = assign_units(table.name, daily, table.options.units)
    chosen = dict.fromkeys(f"{r.column.partition(' (')[0]} in {r.unit}" for r in daily)
    log.info("%s: read %s.", table.name, ", ".join(chosen))
    table.taken |= {r.field: r.column for r in daily if r.column in table.columns}
    metric = {readings.field: convert_to_metric(table.name, readings) for readings in daily}
    _blank_swapped(table.name, metric)

    by_day = np.full((len(dates), len(FIELDS)), np.nan)
    by_hour = np.full((len(dates), 24, len(FIELDS)), np.nan)
    for readings in daily:
        field, place = readings.field, list(FIELDS).index(readings.field)
        by_day[:, place] = np.where(is_whole[field], metric[field], np.nan)
        converted = replace(readings, values=hours[field]).to_metric().round(2)
        by_hour[..., place] = np.where(np.isfinite(metric[field])[:, None], converted, np.nan)
    return by_day, by_hour.reshape(-1, len(FIELDS))


def open_weather(source: TableSource, options: ReadOptions) -> Table:
    """As `read_table`, and also the forms of weather that have no plain header."""
    if isinstance(source, str | os.PathLike | Location):
        file = locate(source)
        start = _peek(file, options)
        if open_meteo.is_open_meteo(start):
            is_json = re.match(rb"\s*\[?\s*\{", start)
            return (open_meteo.read_json if is_json else open_meteo.read_csv)(file, options)
        if _GHCN_ROW.match(start):
            layout = find_layout(file, file.title, options)
            return Table(replace(layout, columns=_GHCN_COLUMNS, first_byte=0), options, {})
    return read_table(source, options)


def _peek(file: Location, options: ReadOptions) -> bytes:
    file_format = detect_format(file)
    if file_format in (PARQUET, WORKBOOK, ZIP):
        return b""
    with open_text(file, file_format, file.title, options) as stream:
        return stream.read(1024).removeprefix(BOM_UTF8)


def _read_times(table: Table, place: open_meteo.Place, timezone: str | None) -> np.ndarray:
    # Weather may ride along in a count table, whose times have other names.
    is_own = roles.WEATHER_TIME.match(table.free) or not roles.TRIP_TIME.match(table.free)
    columns = find_time_columns(table, roles.WEATHER_TIME if is_own else roles.TRIP_TIME)
    first = table.text(columns[0])[0]
    is_period = re.fullmatch(r"\d{4}([-/]\d\d?)?", first)
    times = read_moments(table, columns, strict=not is_period)
    days = np.unique(times[~np.isnat(times)].astype("M8[D]"))
    if is_period or (len(days) >= 3 and np.diff(days).min() >= np.timedelta64(28, "D")):
        raise CabcastError(
            f"{table.name} holds monthly or yearly weather, and a forecast needs each day's. "
            "From NOAA, choose Daily Summaries."
        )
    if place:
        return open_meteo.move_to_local_time(table.name, times, first, place, timezone)
    return read_wall_times(table, columns, timezone) if is_hourly(times) else times


def _read_station(table: Table) -> str | None:
    if table.options.value or roles.COUNT.match(table.columns):
        return None  # Beside pickups, a station is one where cabs wait.
    cells = set(table.read_optional(roles.STATION))
    stations = sorted({cell.upper().removeprefix("GHCND:") for cell in cells if cell})
    if len(stations) > 1:
        raise CabcastError(
            f"{table.name} holds the weather of {len(stations)} stations "
            f"({list_columns(stations)}), and a store takes one. Keep that one's rows."
        )
    return stations[0] if stations else None


def _is_long(finder: RoleFinder) -> bool:
    return bool(finder.pick(roles.ELEMENT) and finder.pick(roles.READING))


def _read_long(table: Table) -> list[Readings]:
    """GHCN's own form, with a row for each day and element."""
    elements = np.char.upper(table.text(table.require_role(roles.ELEMENT)).astype(str))
    values, _ = read_cells(table, table.require_role(roles.READING))
    return [
        Readings(field, element, np.where(elements == element, values, np.nan))
        for field, element in _GHCN_ELEMENTS.items()
    ]


def _blank_swapped(name: str, metric: dict[str, np.ndarray]) -> None:
    swapped = metric.get("tmin", np.nan) > metric.get("tmax", np.nan)
    if np.mean(swapped) > 0.5:
        raise CabcastError(f"{name}: its lows are above its highs. Swap the two columns' names.")
    if np.any(swapped):
        log.warning("%s: left out %d lows that are above their highs.", name, np.sum(swapped))
        metric["tmax"][swapped] = metric["tmin"][swapped] = np.nan
