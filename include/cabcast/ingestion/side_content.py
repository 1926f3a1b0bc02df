"""A file of weather, events or zones, read into the form that the store holds."""

from cabcast.filesystem import Location
from cabcast.sources.events import read_events
from cabcast.sources.kinds import Kind
from cabcast.sources.weather.reading import read_weather
from cabcast.sources.zones.names import read_zone_names
from cabcast.store import side_tables
from cabcast.store.side_sources import SideContent
from cabcast.tables import ReadOptions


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
    from cabcast.sources.zones.shapes import read_zone_shapes

    shapes = read_zone_shapes(file, options.zone)
    table = side_tables.pack_zone_names(shapes.names)
    return SideContent("zone shapes", len(shapes.zones), table, shapes.to_bytes())
