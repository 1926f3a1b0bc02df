"""Tells what a file holds, by its first bytes and its columns."""

import os
import re
from enum import Enum

from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location, locate
from cabcast.sources.events import is_events
from cabcast.sources.trips.columns import find_trip_columns
from cabcast.sources.weather.reading import is_weather, is_weather_file
from cabcast.sources.zones.names import is_zone_names
from cabcast.tables import ReadOptions, TableSource, read_table
from cabcast.tables.opening import detect_format

_SHAPEFILE = b"\x00\x00\x27\x0a"
_GEOJSON = re.compile(rb'(?s)(\xef\xbb\xbf)?\s*\{.*"(Feature|FeatureCollection|features)"')
_ZIPPED_SHAPEFILE = re.compile(rb"(?i)\.(shp|shx|dbf|prj)")
_PEEK_BYTES = 1 << 14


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
    tests = {Kind.WEATHER: is_weather, Kind.EVENTS: is_events, Kind.ZONE_NAMES: is_zone_names}
    other = next((kind for kind, test in tests.items() if test(table.columns)), None)
    try:
        roles = find_trip_columns(table.columns, options, table.name)
    except CabcastError:
        if other:
            return other
        raise
    if roles.count:
        return Kind.COUNTS
    # An events table has a date and a zone too, and a weather file a date and coordinates.
    is_evident = re.search("pickup|trip|ride", f"{roles.time} {roles.clock}".lower()) or (
        other is Kind.WEATHER and roles.zone and roles.total
    )
    return other if other and not is_evident else Kind.TRIPS


def _peek(file: Location) -> Kind | None:
    """The kinds that are not tables."""
    detect_format(file)  # refuses what is no file
    with file.open() as stream:
        start = stream.read(_PEEK_BYTES)
        if start.startswith(b"PK\x03\x04"):  # a zip lists its files at its end
            stream.seek(max(0, file.size() - _PEEK_BYTES))
            if _ZIPPED_SHAPEFILE.search(stream.read()):
                return Kind.ZONE_SHAPES
    if is_weather_file(file):
        return Kind.WEATHER
    return Kind.ZONE_SHAPES if start.startswith(_SHAPEFILE) or _GEOJSON.match(start) else None
