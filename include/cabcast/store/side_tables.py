"""How weather, holidays, events and zones are stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cabcast.conditions import WEATHER_FIELDS, Holidays, Weather
from cabcast.files.columns import (
    codes_to_arrow,
    pack_table,
    text_to_arrow,
    to_arrow,
    to_numpy,
    unpack_table,
)
from cabcast.history import Event
from cabcast.sources.zones import ZoneName
from cabcast.store import paths
from cabcast.store.catalog import TableKind
from cabcast.store.snapshot import Snapshot

if TYPE_CHECKING:
    from cabcast.sources.zones_shapes import ZoneShapes


@dataclass(frozen=True)
class ZoneBook:
    """The zones' names and the newest shapes, as far as they were given."""

    names: dict[str, ZoneName]
    geojson: bytes | None

    def load_shapes(self) -> "ZoneShapes | None":
        from cabcast.sources.zones_shapes import ZoneShapes

        return ZoneShapes.from_bytes(self.geojson) if self.geojson else None


def list_paths(snapshot: Snapshot, kind: TableKind) -> list[str]:
    """Oldest first."""
    return [table.path for table in snapshot.catalog.side_tables if table.kind == kind]


def pack_weather(weather: Weather) -> bytes:
    columns = {"date": to_arrow(weather.dates)}
    for place, field in enumerate(WEATHER_FIELDS):
        columns[field] = to_arrow(weather.values[:, place])
        columns[f"{field}_is_forecast"] = to_arrow(weather.is_forecast[:, place].copy())
    columns["station"] = codes_to_arrow(np.zeros(len(weather.dates)), [weather.station or ""])
    return pack_table(columns)


def read_weather(snapshot: Snapshot, path: str = paths.WEATHER) -> Weather:
    if not snapshot.holds(path):
        return Weather()
    table = unpack_table(snapshot.read(path))
    return Weather(
        dates=to_numpy(table["date"]),
        values=np.column_stack([to_numpy(table[field]) for field in WEATHER_FIELDS]),
        is_forecast=np.column_stack([to_numpy(table[f"{f}_is_forecast"]) for f in WEATHER_FIELDS]),
        station=next(iter(table["station"][:1].to_pylist()), "") or None,
    )


def pack_holidays(holidays: Holidays) -> bytes:
    return pack_table(
        {"date": to_arrow(holidays.dates), "name": text_to_arrow(holidays.names.tolist())}
    )


def read_holidays(snapshot: Snapshot) -> Holidays:
    if not snapshot.holds(paths.HOLIDAYS):
        return Holidays()
    table = unpack_table(snapshot.read(paths.HOLIDAYS))
    return Holidays(to_numpy(table["date"]), np.array(table["name"].to_pylist(), str))


def pack_events(events: Sequence[Event]) -> bytes:
    return pack_table(
        {
            "name": text_to_arrow([event.name for event in events]),
            "date": to_arrow(np.array([event.start for event in events], "datetime64[D]")),
            "end": to_arrow(np.array([event.end for event in events], "datetime64[D]")),
            "zone": text_to_arrow([event.zone or "" for event in events]),
            "exclude": to_arrow(np.array([event.exclude for event in events], bool)),
        }
    )


def read_events(snapshot: Snapshot, zones: Sequence[str] = ()) -> tuple[Event, ...]:
    """An event may give one of `zones` by its name, or in another letter case."""
    rows = _read_rows(snapshot, list_paths(snapshot, "events"))
    ids: dict[str, str] = {}
    if {row["zone"] for row in rows} - {"", *zones}:
        names = _read_names(snapshot)
        ids = {names[zone].name.casefold(): zone for zone in zones if zone in names}
        ids |= {zone.casefold(): zone for zone in zones} | {zone: zone for zone in zones}
    events = (
        Event(row["name"], row["date"], row["end"], zone or None, row["exclude"])
        for row in rows
        for zone in [ids.get(row["zone"]) or ids.get(row["zone"].casefold(), row["zone"])]
    )
    return tuple(dict.fromkeys(events))


def pack_zone_names(names: Mapping[str, ZoneName]) -> bytes:
    return pack_table(
        {
            "zone": text_to_arrow(list(names)),
            "name": text_to_arrow([named.name for named in names.values()]),
            "borough": text_to_arrow([named.borough for named in names.values()]),
        }
    )


def read_zones(snapshot: Snapshot) -> ZoneBook:
    shapes = list_paths(snapshot, "zone shapes")
    geojson = snapshot.read(paths.outlines(shapes[-1])) if shapes else None
    return ZoneBook(_read_names(snapshot), geojson)


def _read_names(snapshot: Snapshot) -> dict[str, ZoneName]:
    """A table of names wins over the names inside a file of shapes."""
    tables = list_paths(snapshot, "zone shapes") + list_paths(snapshot, "zone names")
    rows = _read_rows(snapshot, tables)
    return {row["zone"]: ZoneName(row["name"], row["borough"]) for row in rows}


def _read_rows(snapshot: Snapshot, tables: list[str]) -> list[dict[str, Any]]:
    return [row for path in tables for row in unpack_table(snapshot.read(path)).to_pylist()]
