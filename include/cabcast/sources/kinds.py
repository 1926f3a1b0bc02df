"""Tells what a file holds, by its first bytes and its columns."""

import os
import re
from contextlib import suppress
from enum import Enum

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.filesystem import Location, locate
from cabcast.sources.events import is_events
from cabcast.sources.trips.columns import TripColumns, find_trip_columns
from cabcast.sources.trips.wide import is_wide
from cabcast.sources.weather.columns import find_weather_columns
from cabcast.sources.weather.reading import is_weather, is_weather_file
from cabcast.sources.zones.names import is_zone_names
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.archives import open_archive
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.opening import ZIP, detect_format
from cabcast.tables.options import NO_COLUMN, POINT, WEATHER_ROLES, name_column
from cabcast.tables.table import counts_rows, holds_ids
from cabcast.tables.text import fold, is_blank, list_columns

_SHAPEFILE = b"\x00\x00\x27\x0a"
_GEOJSON = re.compile(rb'(?s)(\xef\xbb\xbf)?\s*\{.*"(Feature|FeatureCollection|features)"')
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj")
_PEEK_BYTES = 1 << 14
_MIN_SERIES_ROWS = 10  # Fewer rows can come at regular steps by chance.
_WEEKEND_SHARE = 1 / 3  # Counts of weekends alone have at least this share of one-day gaps.
_TRIP_WORDS = re.compile(
    "(?i)pick.?up|drop.?off|trip|ride|journey|booking|passenger|pax|customer|driver|distance|"
    "miles|duration|fare|tip|payment|origin|destination|from.?zone"
)
_EVENT_ROLES = frozenset({"name", "end", "exclude", "uplift", "like"})
_BOOKKEEPING = re.compile("(?:row|line)?(?:n[or]?|num|number)?|index|export.*|notes?|comments?")
_MIN_DISTINCT_COUNTS = 3  # A flag has two values.
# What weather services publish beside the fields that are stored.
_MEASURE = re.compile(
    r".*(?:temp|dew|humid|relhum|press|wind|gust|snow|precip|rain|cloud|visib|sun|solar|radiat|"
    r"uvindex|weather|condition|sky|degreedays|heatindex|hmdx|feels|moon|severe|elevation|altit|"
    r"flag|quality|attributes|source|station|equipment|ceiling|evap|soil).*|"
    r"t(?:avg|mean|obs)|[rs]?hum|rh|w(?:dir|pgt)|pres|coco|cldc|msl|slp|vis|uv|[ch]dd|average|"
    r"departure|code|zip(?:code)?|lat(?:itude)?|lon(?:gitude)?"
)
_CALENDAR = re.compile(
    r".*(?:date|time|epoch).*|year|yr|mo?nth|day|hour|hr|min(?:ute)?|week.*|dayof.*|do[wy]|"
    r"season|quarter|ds|dt"
)
_NOAA_ELEMENT = re.compile(r"[ADEFGMPRSTW][A-Z][A-Z\d]{2}")
_DEMAND = re.compile("count(?!r?y)|ride|trip|pickup|passenger|order|book|rental|demand|taxi|cabs")
# Small whole numbers that a daily table may hold, and that are no hours.
_OTHER_FIGURES = re.compile("cancel|revenue|price|vehicle|cars|id$|index|column|unnamed")
_UNIT = re.compile(r"[°%]|[(\[](?:\w+/\w+|[kcm]?m|[hk]Pa|deg\w*)[)\]]")


class Kind(Enum):
    TRIPS = "trips"
    COUNTS = "counts"
    WEATHER = "weather"
    EVENTS = "events"  # holidays too
    COVARIATES = "covariates"
    ZONE_NAMES = "zone names"
    ZONE_SHAPES = "zone shapes"


def identify(source: TableSource, options: ReadOptions) -> Kind:
    """The file's kind, or a message that says what it is or what it lacks."""
    if options.kind:
        return Kind(options.kind.replace("-", " "))
    if isinstance(source, str | os.PathLike | Location) and (kind := _peek(locate(source))):
        return kind
    table = read_table(source, options)
    try:
        found = find_trip_columns(table.columns, options, table.name)
    except CabcastError as refusal:
        other = _find_other_kind(table)
        if other and not (other is Kind.WEATHER and options.value):
            return _confirm(other, table)
        with suppress(CabcastError):
            if is_wide(table):
                return Kind.COUNTS
        raise _add_other_kinds(refusal, table) from None
    if found.count:
        is_event_list = not found.zone and _find_other_kind(table) is Kind.EVENTS
        if not (is_event_list or _lists_overrides(table, found.time)):
            return Kind.COUNTS
    if re.search("pickup|trip|ride", f"{found.time} {found.clock}".lower()):
        return Kind.TRIPS
    # An events table has a date and a zone too, and a weather file a date and coordinates.
    if other := _find_other_kind(table):
        is_log = other is Kind.WEATHER and found.zone and found.total
        return Kind.TRIPS if is_log else _confirm(other, table, found.zone)
    if not table.has_named("time", "date"):
        _require_signs_of_trips(table, found)
    return Kind.TRIPS


def _lists_overrides(table: Table, time: str) -> bool:
    """Whether dates, zones and pickups are those of named events, and not a count table's."""
    if not (is_events(table.columns) and roles.EVENT_PICKUPS.match(table.columns)):
        return False
    if any(role.match(table.columns) for role in (roles.UPLIFT, roles.LIKE, roles.EXCLUDE)):
        return True
    name = roles.EVENT_NAME.match(table.columns)[0]
    is_named = not (table.is_numeric(name) or any(map(is_blank, table.encode(name)[1])))
    if table.has_named("value") or not is_named:
        return False
    if "event" in fold(name):
        return True
    # The names may be the zones'. But counts come at regular steps, and events do not.
    days = np.unique(table.times(time, strict=False).astype("M8[D]"))
    gaps = np.diff(days[~np.isnat(days)]).astype(int)
    if len(table) >= _MIN_SERIES_ROWS and (not len(gaps) or np.median(gaps) == gaps.min()):
        return False
    if len(gaps) and np.mean(gaps == 1) < _WEEKEND_SHARE:
        return True
    raise CabcastError(
        f"{table.name} has a name and pickups in each row. If they are events, whose pickups "
        f"override the forecast, use {option('kind', 'events')}. If they are counts of past "
        f"pickups, use {name_column('value', roles.EVENT_PICKUPS.match(table.columns)[0])}."
    )


def _find_other_kind(table: Table) -> Kind | None:
    named = {role for role, name in table.options.named.items() if name.lower() != NO_COLUMN}
    is_dated = named & {"time", "date"} or roles.EVENT_START.match(table.columns)
    if is_weather(table.columns, table.options):
        return Kind.WEATHER
    if is_events(table.columns) or (is_dated and named & _EVENT_ROLES):
        return Kind.EVENTS
    return Kind.ZONE_NAMES if is_zone_names(table.columns) or named & {"name", "borough"} else None


def _confirm(kind: Kind, table: Table, zone: str | None = None) -> Kind:
    """Refuses what looks like weather if it may also hold pickups, which would be lost."""
    if kind is not Kind.WEATHER or table.has_named("value", *WEATHER_ROLES):
        return kind
    if counts := _list_possible_counts(table):
        raise CabcastError(
            f"{table.name} has weather, and whole numbers that may be counts: "
            f"{list_columns(counts)}. To load the pickups too, name their column, as in "
            f"{name_column('value', counts[0])}. For the weather alone, use "
            f"{name_column('value', NO_COLUMN)}."
        )
    if zone and len(table.encode(zone)[1]) > 1:
        raise CabcastError(
            f"{table.name} has weather, and several zones in column {zone!r}. If each row is a "
            f"trip, use {option('kind', 'trips')}. Else keep the weather of one place."
        )
    return kind


def _require_signs_of_trips(table: Table, found: TripColumns) -> None:
    """A time and a place alone can only be trips. With more beside them, they could be anything."""
    keys = [name for name in (found.time, found.clock, found.zone) if name]
    others = list(filter(table.is_named, table.layout.list_others(keys)))
    others = [name for name in others if not _BOOKKEEPING.fullmatch(fold(name))]
    has_roles = set(found.taken) - {"time", "clock", "zone"} or found.names_pickups
    if others and not has_roles and not _TRIP_WORDS.search(" ".join(table.columns)):
        raise CabcastError(
            f"{table.name} has times and zones, but nothing says that a row is a trip. If it is, "
            f"use {option('kind', 'trips')}. If a column ({list_columns(others)}) counts pickups, "
            f"name it with {option('value')}. Else use {option('kind', 'covariates')} for your own "
            f"numbers, or {option('kind', 'events')}."
        )


def _add_other_kinds(refusal: CabcastError, table: Table) -> CabcastError:
    """Adds to the advice for a missing column, since the table may be no trip log at all."""
    if not isinstance(refusal, roles.NoColumnError) or roles.PICKUP_TIME.match(table.columns):
        return refusal
    return CabcastError(
        f"{refusal} If a column counts pickups, name it with {option('value')}. If the file holds "
        f"something else, use {option('kind', 'weather')}, {option('kind', 'events')}, "
        f"{option('kind', 'zone-names')} or, for your own numbers, {option('kind', 'covariates')}."
    )


def _peek(file: Location) -> Kind | None:
    """The kinds that are not tables."""
    if detect_format(file) == ZIP:
        with open_archive(file, file.title) as archive:
            if any(name.lower().endswith(_SHAPEFILE_PARTS) for name in archive.namelist()):
                return Kind.ZONE_SHAPES
    with file.open() as stream:
        start = stream.read(_PEEK_BYTES)
    if is_weather_file(file):
        return Kind.WEATHER
    return Kind.ZONE_SHAPES if start.startswith(_SHAPEFILE) or _GEOJSON.match(start) else None


def may_hold_hours(column: str, cells: pa.Array) -> bool:
    """Whether it has whole numbers like a 24-hour clock's, under a name that says nothing else."""
    numbers = np.unique(parse_numbers(cells, POINT))
    is_clock = len(numbers) > 2 and np.isin(numbers, range(25)).all() and numbers[-1] > 12
    is_figure = any(words.search(fold(column)) for words in (_TRIP_WORDS, _DEMAND, _OTHER_FIGURES))
    is_explained = is_figure or _is_known(column) or is_weather([column])
    return bool(is_clock) and not is_explained


def _list_possible_counts(table: Table) -> list[str]:
    """The columns of whole numbers whose names show no weather, time or id."""
    weather = {name for name, _ in find_weather_columns(table.columns, hourly=True).values()}
    taken = {*weather, *table.options.named.values(), *roles.WEATHER_TIME.match(table.columns)}
    if roles.ELEMENT.match(table.columns):
        taken.update(roles.READING.match(table.columns))
    others = [name for name in table.columns if name not in taken and table.is_named(name)]
    return [name for name in others if not _is_known(name) and _holds_counts(table, name)]


def _is_known(column: str) -> bool:
    is_known = _MEASURE.fullmatch(fold(column)) or _CALENDAR.fullmatch(fold(column))
    is_known = is_known or _NOAA_ELEMENT.fullmatch(column) or _UNIT.search(column)
    return bool(is_known) and not _DEMAND.search(fold(column))


def _holds_counts(table: Table, column: str) -> bool:
    if not table.is_numeric(column) or holds_ids(table, column):
        return False
    numbers = table.numbers(column, strict=False)
    numbers = numbers[~np.isnan(numbers)]
    is_whole = (numbers % 1 == 0).all() and numbers.min() >= 0
    return (
        bool(is_whole)
        and len(np.unique(numbers)) >= _MIN_DISTINCT_COUNTS
        and not counts_rows(numbers)
    )
