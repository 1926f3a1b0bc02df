"""Tells what a file holds, by its first bytes and its columns."""

import os
import re
from contextlib import suppress
from enum import Enum

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.filesystem import Location, locate
from cabcast.sources.events import is_events, is_overrides
from cabcast.sources.trips.columns import TripColumns, find_trip_columns
from cabcast.sources.trips.wide import is_wide
from cabcast.sources.weather.reading import is_weather, is_weather_file
from cabcast.sources.zones.names import is_zone_names
from cabcast.tables import ReadOptions, Table, TableSource, read_table
from cabcast.tables.archives import open_archive
from cabcast.tables.opening import ZIP, detect_format
from cabcast.tables.roles import PICKUP_TIME
from cabcast.tables.text import fold, list_columns

_SHAPEFILE = b"\x00\x00\x27\x0a"
_GEOJSON = re.compile(rb'(?s)(\xef\xbb\xbf)?\s*\{.*"(Feature|FeatureCollection|features)"')
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj")
_PEEK_BYTES = 1 << 14
_TRIP_WORDS = re.compile(
    "(?i)pick.?up|drop.?off|trip|ride|journey|booking|passenger|pax|customer|driver|distance|"
    "miles|duration|fare|tip|payment|origin|destination|from.?zone"
)
_BOOKKEEPING = re.compile("(?:row|line)?(?:n[or]?|num|number)?|index|export.*|notes?|comments?")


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
        roles = find_trip_columns(table.columns, options, table.name)
    except CabcastError as refusal:
        if other := _find_other_kind(table):
            return other
        with suppress(CabcastError):
            if is_wide(table):
                return Kind.COUNTS
        raise _add_other_kinds(refusal, table) from None
    if roles.count:
        is_event_list = not roles.zone and _find_other_kind(table) is Kind.EVENTS
        if not (is_event_list or is_overrides(table)):
            return Kind.COUNTS
    if re.search("pickup|trip|ride", f"{roles.time} {roles.clock}".lower()):
        return Kind.TRIPS
    # An events table has a date and a zone too, and a weather file a date and coordinates.
    if other := _find_other_kind(table):
        return Kind.TRIPS if other is Kind.WEATHER and roles.zone and roles.total else other
    if not options.time:
        _require_signs_of_trips(table, roles)
    return Kind.TRIPS


def _find_other_kind(table: Table) -> Kind | None:
    tests = {Kind.WEATHER: is_weather, Kind.EVENTS: is_events, Kind.ZONE_NAMES: is_zone_names}
    return next((kind for kind, test in tests.items() if test(table.columns)), None)


def _require_signs_of_trips(table: Table, roles: TripColumns) -> None:
    """A time and a place alone can only be trips. With more beside them, they could be anything."""
    keys = (roles.time, roles.clock, roles.zone)
    others = [name for name in table.columns if name not in keys and table.is_named(name)]
    others = [name for name in others if not _BOOKKEEPING.fullmatch(fold(name))]
    has_roles = set(roles.taken) - {"time", "clock", "zone"} or roles.names_pickups
    if others and not has_roles and not _TRIP_WORDS.search(" ".join(table.columns)):
        raise CabcastError(
            f"{table.name} has times and zones, but nothing says that a row is a trip. If it is, "
            f"use {option('kind', 'trips')}. If a column ({list_columns(others)}) counts pickups, "
            f"name it with {option('value')}. Else use {option('kind', 'covariates')} for your own "
            f"daily numbers, or {option('kind', 'events')}."
        )


def _add_other_kinds(refusal: CabcastError, table: Table) -> CabcastError:
    """A dated table without zones is as likely something else as a log with an odd column name."""
    if "column of zones" not in str(refusal) or PICKUP_TIME.match(table.columns):
        return refusal
    return CabcastError(
        f"{refusal} If one of them counts the whole city's pickups, name that with "
        f"{option('value')} instead. For your own daily numbers, use "
        f"{option('kind', 'covariates')}."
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
