"""Sources of anything but demand: putting them in the store and taking them out."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field

from cabcast.core.conditions import Weather
from cabcast.core.errors import CabcastError
from cabcast.sources.covariates import CovariateCells
from cabcast.sources.weather.merge import merge_weather, overlay_weather
from cabcast.store import paths, side_tables
from cabcast.store.catalog import Original, SideTable, TableKind
from cabcast.store.snapshot import Change


@dataclass(frozen=True)
class SideContent:
    """A file as the store will hold it."""

    kind: TableKind
    rows: int
    table: bytes = b""
    outlines: bytes = b""
    weather: Weather = field(default_factory=Weather)
    covariates: Sequence[CovariateCells] = ()
    columns: dict[str, str] = field(default_factory=dict)  # the column taken for each role
    left_out: tuple[str, ...] = ()  # the file's other columns
    named: dict[str, str] = field(default_factory=dict)  # the columns that the user named


def put_side_source(
    change: Change,
    source: str,
    content: SideContent,
    originals: tuple[Original, ...],
    reading: str,
    replace: bool,
    service: str | None = None,
) -> None:
    """A new edition replaces the source's old one, but weather and covariates merge with it.

    A zone table belongs to `service`, if one is given. Other kinds serve the whole store.
    """
    owner = service if content.kind in side_tables.ZONE_KINDS else None
    path = paths.side_table(content.kind, f"{owner} {source}" if owner else source)
    rows = content.rows
    if content.kind == "weather":
        stored = side_tables.read_weather(change)
        try:
            merged = merge_weather(stored, content.weather, replace)
        except CabcastError as error:
            raise CabcastError(f"{source}: {error}") from None
        side_tables.put_weather(change, merged)
        own = merge_weather(side_tables.read_weather(change, path), content.weather, replace=True)
        side_tables.put_weather(change, own, path)
        rows = len(own.dates)
    elif content.kind == "covariates":
        change.put(path, side_tables.upsert_covariates(change, path, content.covariates, replace))
    else:
        change.put(path, content.table)
    if content.outlines:
        change.put(paths.outlines(path), content.outlines)
    now = dt.datetime.now(dt.UTC).replace(microsecond=0)
    others = [stored for stored in change.catalog.side_tables if stored.path != path]
    new = SideTable(source, content.kind, path, originals, reading, rows, now, owner, content.named)
    change.catalog.side_tables = [*others, new]


def remove_side_sources(change: Change, tables: list[SideTable]) -> None:
    for table in tables:
        change.catalog.side_tables.remove(table)
        for path in paths.list_parts(table.path):
            change.drop(path)
    if any(table.kind == "weather" for table in tables):
        rebuild_weather(change)


def rebuild_weather(change: Change) -> None:
    parts = [side_tables.read_weather(change, p) for p in side_tables.list_paths(change, "weather")]
    for path in paths.list_parts(paths.WEATHER):
        change.drop(path)
    if parts:
        side_tables.put_weather(change, overlay_weather(parts))
