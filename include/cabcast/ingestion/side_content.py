"""A file of weather, events, covariates or zones, read into the form that the store holds."""

from dataclasses import replace

from cabcast.filesystem import Location
from cabcast.sources.covariates import read_covariates
from cabcast.sources.events import read_events
from cabcast.sources.kinds import Kind
from cabcast.sources.weather.reading import open_weather, read_weather
from cabcast.sources.zones.names import read_zone_names
from cabcast.store import side_tables
from cabcast.store.side_sources import SideContent
from cabcast.tables import ReadOptions, Table, read_table


def read_side_content(
    file: Location, kind: Kind, options: ReadOptions, timezone: str | None
) -> SideContent:
    if kind is Kind.ZONE_SHAPES:
        return _read_shapes(file, options)
    table = (open_weather if kind is Kind.WEATHER else read_table)(file, options)
    return read_side_rows(table, kind, timezone)


def read_side_rows(table: Table, kind: Kind, timezone: str | None) -> SideContent:
    content = _read_rows(table, kind, timezone)
    return replace(content, columns=table.taken, left_out=table.left_out)


def _read_rows(table: Table, kind: Kind, timezone: str | None) -> SideContent:
    if kind is Kind.WEATHER:
        weather = read_weather(table, timezone=timezone)
        return SideContent("weather", len(weather.dates) or len(table), weather=weather)
    if kind is Kind.EVENTS:
        events = read_events(table, timezone=timezone)
        return SideContent("events", len(events), side_tables.pack_events(events))
    if kind is Kind.COVARIATES:
        return SideContent(
            "covariates", len(table), covariates=read_covariates(table, timezone=timezone)
        )
    names = read_zone_names(table)
    return SideContent("zone names", len(names), side_tables.pack_zone_names(names))


def _read_shapes(file: Location, options: ReadOptions) -> SideContent:
    from cabcast.sources.zones.shapes import read_zone_shapes

    shapes = read_zone_shapes(file, options)
    table = side_tables.pack_zone_names(shapes.names)
    return SideContent("zone shapes", len(shapes.zones), table, shapes.to_bytes())
