"""Open-Meteo's answers: a few facts about the place, then a table."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location
from cabcast.sources.weather.columns import find_weather_columns
from cabcast.sources.weather.days import is_hourly
from cabcast.tables import ReadOptions, Table, read_table
from cabcast.tables.layout import Layout
from cabcast.tables.opening import load_json
from cabcast.tables.text import fold
from cabcast.tables.times import Times

log = logging.getLogger(__name__)

_HOUR = np.timedelta64(3600, "s")
# Variables that the archive does not offer.
_FORECAST_ONLY = ("precipitationprobability", "uvindex", "showers")
_NEXT_TABLE = re.compile(r'(?i)\n[,;\t" ]*\n(?=[" ]*time\b)')  # an empty row above a header

Place = dict[str, str]
_Columns = Iterable[Sequence[object]]  # each is its name and then its values


class Answer(Table):
    """The table of days, if there is one. One of hours may come with it."""

    by_hour: Table | None = None


def is_open_meteo(start: bytes) -> bool:
    """Whether a file's first bytes are Open-Meteo's, in JSON or CSV, or its error."""
    is_error = re.match(rb'\s*\{\s*"(error|reason)"', start) is not None
    return is_error or b"utc_offset_seconds" in start[:1024].lower()


def read_json(file: Location, options: ReadOptions) -> Table:
    answer = load_json(file)
    if not isinstance(answer, dict):
        raise CabcastError(f"{file.title} holds the weather of several places. Download one.")
    if answer.get("error"):
        raise CabcastError(
            f"{file.title} is an error from Open-Meteo ({answer.get('reason')}). Download it again."
        )
    place = {name: str(fact) for name, fact in answer.items() if not isinstance(fact, dict)}
    parts = []
    for step in filter(answer.get, ("daily", "hourly")):
        try:
            units = answer[f"{step}_units"]
            parts.append([(f"{n} ({units.get(n, '')})", *row) for n, row in answer[step].items()])
        except (KeyError, TypeError, AttributeError) as error:
            raise _lack_weather(file) from error
    return _tabulate(file, options, [list(place), list(place.values())], parts)


def read_csv(file: Location, options: ReadOptions) -> Table:
    """Current, hourly and daily values are a table each, in that order."""
    table = read_table(file, options)
    separator = table.layout.separator
    with table.layout.open_text() as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", "replace").read()
    blocks = [block.splitlines() for block in _NEXT_TABLE.split(text)]
    if len({lines[0] for lines in blocks[1:]}) < 2:
        return table
    rows = (csv.reader(lines, delimiter=separator, skipinitialspace=True) for lines in blocks)
    facts, *parts = (list(filter(any, block)) for block in rows)
    return _tabulate(file, options, facts, [zip_longest(*p, fillvalue="") for p in parts[::-1]])


def has_forecast_variables(table: Table) -> bool:
    """The only sign that an answer about past days is from the forecast, not the archive."""
    return any(fold(column).startswith(_FORECAST_ONLY) for column in table.columns)


def move_to_local_time(
    name: str, times: np.ndarray, first_cell: str, place: Place, timezone: str | None
) -> np.ndarray:
    """Open-Meteo works in UTC unless it is told otherwise, and always so in Unix time."""
    offset = np.timedelta64(round(_read_number(place, "utc_offset_seconds")), "s")
    is_daily = not is_hourly(times)
    if re.fullmatch(r"\d{9,10}", first_cell):
        # One offset serves the whole series, so after a clock change a day starts at 23:00.
        times = times + offset + (2 * _HOUR if is_daily else 0 * _HOUR)
    if timezone and not is_daily:  # Else the hours of half the year would be one off.
        return Times((times - offset).view(np.int64)).in_utc().to_datetimes(timezone)
    solar_hours = round(_read_number(place, "longitude") / 15)
    if offset or abs(solar_hours) < 2:
        return times
    if is_daily:
        log.warning(
            "%s: its days run from midnight UTC, about %d hours off the local day. "
            "Download it with timezone=auto for local days.",
            name,
            abs(solar_hours),
        )
        return times
    log.info("%s: moved its hours from UTC to UTC%+d, by its longitude.", name, solar_hours)
    return times + solar_hours * _HOUR


def _tabulate(
    file: Location, options: ReadOptions, facts: list[list[str]], parts: Iterable[_Columns]
) -> Answer:
    """`parts` are tables, the coarsest first."""
    tables = []
    for columns in parts:
        arrays = {str(name): pa.array(map(str, values), pa.string()) for name, *values in columns}
        if len(set(map(len, arrays.values()))) != 1 or not len(next(iter(arrays.values()))):
            raise _lack_weather(file)
        if find_weather_columns(list(arrays), hourly=True):
            layout = Layout("", file.title, "", tuple(arrays), preamble=tuple(map(tuple, facts)))
            tables.append(Answer(layout, options, arrays))
    if not tables:
        raise _lack_weather(file)
    tables[0].by_hour = next(iter(tables[1:]), None)
    return tables[0]


def _lack_weather(file: Location) -> CabcastError:
    return CabcastError(
        f"{file.title} has no daily or hourly temperature, precipitation, snowfall or wind. "
        "Download it again with those."
    )


def find_place(table: Table) -> Place:
    """The facts above the table. There are none unless it is Open-Meteo's."""
    for names, values in pairwise(table.layout.preamble):
        if "utcoffsetseconds" in map(fold, names):
            return {name.lower(): value for name, value in zip(names, values, strict=False)}
    return {}


def _read_number(place: Place, name: str) -> float:
    found = re.fullmatch(r"-?\d{1,5}([.,]\d+)?", str(place.get(name)))
    return float(found[0].replace(",", ".")) if found else 0.0
