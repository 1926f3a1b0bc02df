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
from cabcast.sources.weather.cells import read_cells
from cabcast.sources.weather.columns import find_weather_columns, name_unit
from cabcast.sources.weather.days import gather_days, is_hourly
from cabcast.sources.weather.unit_systems import assign_units
from cabcast.sources.weather.units import Readings, convert_to_metric
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.date_and_clock import pair_date_and_clock, read_moments
from cabcast.tables.layout import find_layout
from cabcast.tables.opening import PARQUET, WORKBOOK, ZIP, detect_format, open_text
from cabcast.tables.options import LOCAL_CLOCK
from cabcast.tables.text import is_blank, list_columns

log = logging.getLogger(__name__)

_GHCN_ELEMENTS = {"tmax": "TMAX", "tmin": "TMIN", "rain": "PRCP", "snow": "SNOW", "wind": "AWND"}
_GHCN_ROW = re.compile(rb"\w{11},\d{8},[A-Z0-9]{4},-?\d+,")
_GHCN_COLUMNS = ("station", "date", "element", "value", "mflag", "qflag", "sflag", "clock")

_Fields = dict[str, Readings]


def is_weather(columns: Sequence[str]) -> bool:
    return _is_long(columns) or bool(find_weather_columns(columns, hourly=True))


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
    place = open_meteo.find_place(table)
    times = _read_times(table, place, timezone)
    station = _read_station(table)
    fields = _read_long(table) if _is_long(table.columns) else _read_wide(table, is_hourly(times))
    dates, fields = gather_days(table.name, times, fields)
    metric = convert_to_metric(table.name, assign_units(table.name, fields, table.options.units))
    table.taken |= {f: fields[f].column for f in metric if fields[f].column in table.columns}
    _blank_swapped(table.name, metric)

    blank = np.full(len(dates), np.nan)
    values = np.column_stack([metric.get(field.split("_")[0], blank) for field in WEATHER_FIELDS])
    is_forecast = dates > np.datetime64("today")
    if place and (is_forecast.any() or open_meteo.has_forecast_variables(table)):
        is_forecast[:] = True
    is_filled = ~np.isnan(values)
    return Weather(
        dates, values, is_forecast[:, None] & is_filled, station, is_filled & bool(place)
    )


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
    column = table.find(roles.WEATHER_TIME, table.options.time) or table.require_role(
        roles.TRIP_TIME
    )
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
        return open_meteo.move_to_local_time(table, column, times, place)
    is_as_written = columns[1:] or table.options.clock == LOCAL_CLOCK or not is_hourly(times)
    return times if is_as_written else table.times(column, timezone)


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


def _read_wide(table: Table, hourly: bool) -> _Fields:
    fields = {}
    for field, column in find_weather_columns(table.columns, hourly=hourly).items():
        values, units = read_cells(table, column.name, field)
        units |= set(
            filter(None, [column.unit, name_unit(field, table.units.get(column.name, ""))])
        )
        if len(units) > 1:
            raise CabcastError(
                f"{table.name}, column {column.name!r} mixes {' and '.join(sorted(units))}. "
                "Write its header and all its cells in one unit."
            )
        fields[field] = Readings(column.name, values, next(iter(units), None), column.is_noaa)
    return fields


def _is_long(columns: Sequence[str]) -> bool:
    return bool(roles.ELEMENT.match(columns) and roles.READING.match(columns))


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
