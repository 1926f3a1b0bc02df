"""Sources of weather, events and zones: putting them in the store and taking them out."""

import datetime as dt
from dataclasses import dataclass, field

from cabcast.conditions import Weather
from cabcast.errors import CabcastError
from cabcast.files import Location
from cabcast.sources.events import read_events
from cabcast.sources.kinds import Kind
from cabcast.sources.weather import read_weather
from cabcast.sources.weather_merge import merge_weather, overlay_weather
from cabcast.sources.zones import read_zone_names
from cabcast.store import paths, side_tables
from cabcast.store.catalog import Original, SideTable, TableKind
from cabcast.store.snapshot import Change
from cabcast.tables import ReadOptions


@dataclass(frozen=True)
class SideContent:
    """A file as the store will hold it."""

    kind: TableKind
    rows: int
    table: bytes = b""
    outlines: bytes = b""
    weather: Weather = field(default_factory=Weather)


def read_side_content(
    file: Location, kind: Kind, options: ReadOptions, timezone: str | None
) -> SideContent:
    if kind is Kind.WEATHER:
        weather = read_weather(file, options, timezone)
        return SideContent("weather", len(weather.dates), weather=weather)
    if kind is Kind.EVENTS:
        events = read_events(file, options)
        return SideContent("events", len(events), side_tables.pack_events(events))
    if kind is Kind.ZONE_NAMES:
        names = read_zone_names(file, options)
        return SideContent("zone names", len(names), side_tables.pack_zone_names(names))
    from cabcast.sources.zones_shapes import read_zone_shapes

    shapes = read_zone_shapes(file, options.zone)
    table = side_tables.pack_zone_names(shapes.names)
    return SideContent("zone shapes", len(shapes.zones), table, shapes.to_bytes())


def put_side_source(
    change: Change,
    source: str,
    content: SideContent,
    originals: tuple[Original, ...],
    reading: str,
    replace: bool,
) -> None:
    """A new edition replaces the source's old one, except that weather merges with it."""
    path = paths.side_table(content.kind, source)
    table, rows = content.table, content.rows
    if content.kind == "weather":
        stored = side_tables.read_weather(change)
        try:
            merged = merge_weather(stored, content.weather, replace)
        except CabcastError as error:
            raise CabcastError(f"{source}: {error}") from None
        change.put(paths.WEATHER, side_tables.pack_weather(merged))
        own = merge_weather(side_tables.read_weather(change, path), content.weather, replace=True)
        table, rows = side_tables.pack_weather(own), len(own.dates)
    change.put(path, table)
    if content.outlines:
        change.put(paths.outlines(path), content.outlines)
    now = dt.datetime.now(dt.UTC).replace(microsecond=0)
    others = [stored for stored in change.catalog.side_tables if stored.path != path]
    entry = SideTable(source, content.kind, path, originals, reading, rows, now)
    change.catalog.side_tables = [*others, entry]


def remove_side_sources(change: Change, tables: list[SideTable]) -> None:
    for table in tables:
        change.catalog.side_tables.remove(table)
        change.drop(table.path)
        change.drop(paths.outlines(table.path))
    if any(table.kind == "weather" for table in tables):
        rebuild_weather(change)


def rebuild_weather(change: Change) -> None:
    parts = [side_tables.read_weather(change, p) for p in side_tables.list_paths(change, "weather")]
    change.drop(paths.WEATHER)
    if parts:
        change.put(paths.WEATHER, side_tables.pack_weather(overlay_weather(parts)))
