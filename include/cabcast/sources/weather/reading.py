"""Weather files, as one metric reading for each day and field, and for each hour if given."""

import logging
import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cabcast.core.clock import list_hours
from cabcast.core.conditions import WEATHER_FIELDS, Weather
from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location, locate
from cabcast.sources.weather import open_meteo
from cabcast.sources.weather.cells import read_cells
from cabcast.sources.weather.columns import choose_weather_columns, find_weather_columns, name_unit
from cabcast.sources.weather.days import is_hourly, summarise
from cabcast.sources.weather.units import Readings, assign_units, convert_to_metric
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.date_and_clock import pair_date_and_clock, read_moments, read_wall_times
from cabcast.tables.layout import find_layout
from cabcast.tables.opening import PARQUET, WORKBOOK, ZIP, detect_format, open_text
from cabcast.tables.options import WEATHER_ROLES, name_column
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import is_blank, list_columns

log = logging.getLogger(__name__)

_GHCN_ELEMENTS = {"tmax": "TMAX", "tmin": "TMIN", "rain": "PRCP", "snow": "SNOW", "wind": "AWND"}
_GHCN_ROW = re.compile(rb"\w{11},\d{8},[A-Z0-9]{4},-?\d+,")
_GHCN_COLUMNS = ("station", "date", "element", "value", "mflag", "qflag", "sflag", "clock")

_Fields = dict[str, Readings]


def is_weather(columns: Sequence[str], options: ReadOptions | None = None) -> bool:
    finder = RoleFinder(columns, options or ReadOptions(), "")
    is_named = any(map(finder.is_named, (*WEATHER_ROLES, "element")))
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
    finder = RoleFinder(table.columns, table.options, table.name)
    fields = _read_long(table) if _is_long(finder) else _read_wide(table, finder, is_hourly(times))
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
    table: Table, dates: np.ndarray, times: np.ndarray, fields: _Fields
) -> tuple[np.ndarray, np.ndarray]:
    """The whole days and the whole hours, each by field. Units are told from the days."""
    days, hours = {}, {}
    for field, readings in fields.items():
        days[field], hours[field] = summarise(table.name, field, dates, times, readings.values)
    fields = {
        field: replace(readings, values=days[field].values)
        for field, readings in fields.items()
        if days[field].is_whole.any() or np.isfinite(hours[field]).any()
    }
    if not fields:
        raise CabcastError(
            f"{table.name} has no whole day or hour of weather. Name its columns and units, as "
            f"in {name_column('rain', 'NAME:mm')}. The roles are {', '.join(WEATHER_ROLES)}. It "
            f"has: {list_columns(table.columns)}."
        )
    fields = assign_units(table.name, fields, table.options.units)
    metric = convert_to_metric(table.name, fields)
    table.taken |= {f: fields[f].column for f in metric if fields[f].column in table.columns}
    _blank_swapped(table.name, metric)

    by_day, by_hour = (np.full((len(dates), n, len(WEATHER_FIELDS)), np.nan) for n in (1, 24))
    for place, field in enumerate(name.split("_")[0] for name in WEATHER_FIELDS):
        if field in fields:
            readings = fields[field]
            by_day[:, 0, place] = np.where(days[field].is_whole, metric[field], np.nan)
            converted = replace(readings, values=hours[field]).convert(str(readings.unit))
            is_sound = np.isfinite(metric[field])[:, None]
            by_hour[..., place] = np.where(is_sound, converted.round(2), np.nan)
    return by_day[:, 0], by_hour.reshape(-1, len(WEATHER_FIELDS))


def open_weather(source: TableSource, options: ReadOptions) -> Table:
    """As `read_table`, and also the forms of weather that have no plain header."""
    if isinstance(source, str | os.PathLike | Location):
        file = locate(source)
        start = _peek(file, options)
        if open_meteo.is_open_meteo(start):
            is_json = re.match(rb"\s*\[?\s*\{", start)
            return (open_meteo.read_json if is_json else open_meteo.read_csv)(file, options)
        if _GHCN_ROW.match(start):
            layout = replace(
                find_layout(file, file.title, options), columns=_GHCN_COLUMNS, first_byte=0
            )
            return Table(layout, options, {})
    return read_table(source, options)


def _peek(file: Location, options: ReadOptions) -> bytes:
    file_format = detect_format(file)
    if file_format in (PARQUET, WORKBOOK, ZIP):
        return b""
    with open_text(file, file_format, file.title, options) as stream:
        return stream.read(1024).removeprefix(BOM_UTF8)


def _read_times(table: Table, place: open_meteo.Place, timezone: str | None) -> np.ndarray:
    # Weather may ride along in a count table, whose times have other names.
    column = table.find(roles.WEATHER_TIME) or table.find(roles.TRIP_TIME)
    if not column:
        raise roles.WEATHER_TIME.explain_absence(table.columns, table.name)
    if re.fullmatch(r"\d{4}([-/]\d\d?)?", table.text(column)[0]):
        raise _explain_coarse(table)
    columns = pair_date_and_clock(table, column)
    table.taken = {role: taken for role, taken in table.taken.items() if taken not in columns}
    table.taken |= dict(zip((roles.DATE.noun, roles.CLOCK.noun), columns, strict=False))
    times = read_moments(table, columns)
    days = np.unique(times[~np.isnat(times)].astype("M8[D]"))
    if len(days) >= 3 and np.diff(days).min() >= np.timedelta64(28, "D"):
        raise _explain_coarse(table)
    if place:
        return open_meteo.move_to_local_time(table, column, times, place, timezone)
    return read_wall_times(table, columns, timezone) if is_hourly(times) else times


def _explain_coarse(table: Table) -> CabcastError:
    return CabcastError(
        f"{table.name} holds monthly or yearly weather, and a forecast needs each day's. "
        "From NOAA, choose Daily Summaries."
    )


def _read_station(table: Table) -> str | None:
    if table.options.value or roles.COUNT.match(table.columns):
        return None  # Beside pickups, a station is one where cabs wait.
    column = table.find(roles.STATION)
    cells = set(table.text(column)) if column else set()
    stations = sorted({cell.upper().removeprefix("GHCND:") for cell in cells if not is_blank(cell)})
    if len(stations) > 1:
        raise CabcastError(
            f"{table.name} holds the weather of {len(stations)} stations "
            f"({list_columns(stations)}), and a store takes one. Keep that one's rows."
        )
    return stations[0] if stations else None


def _read_wide(table: Table, finder: RoleFinder, hourly: bool) -> _Fields:
    fields = {}
    for field, column in choose_weather_columns(finder, hourly=hourly).items():
        values, units = read_cells(table, column.name, field)
        units |= set(
            filter(None, [column.unit, name_unit(field, table.units.get(column.name, ""))])
        )
        if len(units) > 1:
            raise CabcastError(
                f"{table.name}, column {column.name!r} mixes {' and '.join(sorted(units))}. "
                "Write its header and all its cells in one unit, and name no other."
            )
        fields[field] = Readings(column.name, values, next(iter(units), None), column.is_noaa)
    return fields


def _is_long(finder: RoleFinder) -> bool:
    return bool(finder.pick(roles.ELEMENT) and finder.pick(roles.READING))


def _read_long(table: Table) -> _Fields:
    """GHCN's own form, with a row for each day and element."""
    elements = np.char.upper(table.text(table.require_role(roles.ELEMENT)).astype(str))
    values, _ = read_cells(table, table.require_role(roles.READING))
    return {
        field: Readings(element, np.where(elements == element, values, np.nan), None, is_noaa=True)
        for field, element in _GHCN_ELEMENTS.items()
    }


def _blank_swapped(name: str, metric: dict[str, np.ndarray]) -> None:
    swapped = metric.get("tmin", np.nan) > metric.get("tmax", np.nan)
    if np.mean(swapped) > 0.5:
        raise CabcastError(f"{name}: its lows are above its highs. Swap the two columns' names.")
    if np.any(swapped):
        log.warning("%s: left out %d lows that are above their highs.", name, np.sum(swapped))
        metric["tmax"][swapped] = metric["tmin"][swapped] = np.nan
