"""How weather, holidays, events, zones and covariates are stored."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cabcast.core.conditions import FORECAST, MODELLED, WEATHER_FIELDS, Holidays, Weather
from cabcast.core.history import Covariate, Event, Uplift
from cabcast.core.zone_ids import ZoneLookup
from cabcast.sources.covariates import CovariateCells, overlay_covariates
from cabcast.sources.zones.names import ZoneName
from cabcast.store import paths
from cabcast.store.catalog import TableKind
from cabcast.store.snapshot import Change, Snapshot
from cabcast.tables.parquet import encode_dictionary, pack_table, unpack_table

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes

ZONE_KINDS = ("zone names", "zone shapes")
_CELL = ["name", "date", "hour", "zone"]  # the key of a covariate's row
WHOLE_DAY = -1  # as its hour


@dataclass(frozen=True)
class ZoneBook:
    """The zones' names and the newest shapes, as far as they were given."""

    names: dict[str, ZoneName]
    geojson: bytes | None

    @property
    def names_by_id(self) -> dict[str, str]:
        return {zone: named.name for zone, named in self.names.items()}

    def load_shapes(self) -> "ZoneShapes | None":
        from cabcast.sources.zones.shapes import ZoneShapes

        return ZoneShapes.from_bytes(self.geojson) if self.geojson else None


def list_paths(snapshot: Snapshot, kind: TableKind) -> list[str]:
    """Oldest first."""
    return [table.path for table in snapshot.catalog.side_tables if table.kind == kind]


def put_weather(change: Change, weather: Weather, path: str = paths.WEATHER) -> None:
    change.put(path, _pack_weather(weather, "date", weather.dates))
    if hours := weather.hours:
        change.put(paths.hourly(path), _pack_weather(hours, "time", hours.dates.astype("M8[s]")))


def _pack_weather(weather: Weather, key: str, times: np.ndarray) -> bytes:
    columns, ranks = {key: pa.array(times)}, weather.ranks
    for place, field in enumerate(WEATHER_FIELDS):
        columns[field] = pa.array(weather.values[:, place], from_pandas=True)
        columns[f"{field}_is_forecast"] = pa.array(ranks[:, place] == FORECAST)
        columns[f"{field}_is_modelled"] = pa.array(ranks[:, place] == MODELLED)
    columns["station"] = encode_dictionary(np.zeros(len(weather.dates)), [weather.station or ""])
    return pack_table(columns)


def read_weather(snapshot: Snapshot, path: str = paths.WEATHER) -> Weather:
    if not snapshot.holds(path):
        return Weather()
    days = _unpack_weather(snapshot.read(path), "M8[D]")
    if not snapshot.holds(paths.hourly(path)):
        return days
    return replace(days, hours=_unpack_weather(snapshot.read(paths.hourly(path)), "M8[h]"))


def _unpack_weather(content: bytes, unit: str) -> Weather:
    table = unpack_table(content)
    return Weather(
        dates=table[0].to_numpy().astype(unit),
        values=np.column_stack([table[field].to_numpy() for field in WEATHER_FIELDS]),
        is_forecast=_read_flags(table, "is_forecast"),
        station=next(iter(table["station"][:1].to_pylist()), "") or None,
        is_modelled=_read_flags(table, "is_modelled"),
    )


def _read_flags(table: pa.Table, flag: str) -> np.ndarray:
    return np.column_stack([table[f"{field}_{flag}"].to_numpy() for field in WEATHER_FIELDS])


def pack_holidays(holidays: Holidays) -> bytes:
    return pack_table(
        {"date": pa.array(holidays.dates), "name": pa.array(holidays.names.tolist(), pa.string())}
    )


def read_holidays(snapshot: Snapshot) -> Holidays:
    if not snapshot.holds(paths.HOLIDAYS):
        return Holidays()
    table = unpack_table(snapshot.read(paths.HOLIDAYS))
    return Holidays(table["date"].to_numpy(), np.array(table["name"].to_pylist(), str))


def pack_events(events: Sequence[Event]) -> bytes:
    return pack_table(
        {
            "name": pa.array([event.name for event in events], pa.string()),
            "date": pa.array(np.array([event.start for event in events], "datetime64[D]")),
            "end": pa.array(np.array([event.end for event in events], "datetime64[D]")),
            "zone": pa.array([event.zone or "" for event in events], pa.string()),
            "exclude": pa.array(np.array([event.exclude for event in events], bool)),
            "start_time": pa.array([event.start_time for event in events], pa.time32("s")),
            "end_time": pa.array([event.end_time for event in events], pa.time32("s")),
            "uplift": pa.array([e.uplift and e.uplift.amount for e in events], pa.float64()),
            "is_share": pa.array([e.uplift and e.uplift.is_share for e in events], pa.bool_()),
            "like": pa.array([event.like for event in events], pa.string()),
            "pickups": pa.array([event.pickups for event in events], pa.float64()),
        }
    )


def read_events(snapshot: Snapshot, zones: Sequence[str] = ()) -> tuple[Event, ...]:
    """An event may give one of `zones` by its name, or in another letter case."""
    rows = _read_rows(snapshot, list_paths(snapshot, "events"))
    has_others = {row["zone"] for row in rows} - {"", *zones}
    lookup = read_zone_lookup(snapshot, zones if has_others else ())
    return tuple(dict.fromkeys(_unpack_event(row, lookup) for row in rows))


def _unpack_event(row: dict[str, Any], lookup: ZoneLookup) -> Event:
    return Event(
        row["name"],
        row["date"],
        row["end"],
        lookup.find(row["zone"]) or None,
        row["exclude"],
        row["start_time"],
        row["end_time"],
        None if row["uplift"] is None else Uplift(row["uplift"], row["is_share"]),
        row["like"],
        row["pickups"],
    )


def read_zone_lookup(snapshot: Snapshot, zones: Sequence[str]) -> ZoneLookup:
    names = _read_names(snapshot) if zones else {}
    return ZoneLookup(zones, {zone: named.name for zone, named in names.items()})


def pack_zone_names(names: Mapping[str, ZoneName]) -> bytes:
    return pack_table(
        {
            "zone": pa.array(list(names), pa.string()),
            "name": pa.array([named.name for named in names.values()], pa.string()),
            "borough": pa.array([named.borough for named in names.values()], pa.string()),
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


def find_weather_days(snapshot: Snapshot) -> tuple[dt.date, dt.date] | None:
    """The first and the last. Arrow's `to_numpy` would import pandas, which slows `status`."""
    if not snapshot.holds(paths.WEATHER):
        return None
    dates = unpack_table(snapshot.read(paths.WEATHER), ["date"])["date"].to_pylist()
    return (dates[0], dates[-1]) if dates else None


def read_covariates(snapshot: Snapshot, zones: Sequence[str]) -> tuple[Covariate, ...]:
    """The newest value of each cell. A table may give one of `zones` by its name."""
    layers = read_covariate_cells(snapshot)
    return overlay_covariates((), layers, read_zone_lookup(snapshot, zones)) if layers else ()


def read_covariate_cells(snapshot: Snapshot) -> list[CovariateCells]:
    """Oldest first."""
    tables = _read_covariate_tables(snapshot)
    if not tables:
        return []
    rows = pa.concat_tables(tables.values()).to_pandas(date_as_object=False)
    return [
        CovariateCells(
            name,
            _find_times(cells["date"].to_numpy("datetime64[D]"), cells["hour"].to_numpy()),
            cells["zone"].to_numpy(object),
            cells["value"].to_numpy(),
        )
        for (_, name), cells in rows.groupby(["revision", "name"])
    ]


def upsert_covariates(
    snapshot: Snapshot, path: str, columns: Sequence[CovariateCells], replace: bool
) -> bytes:
    """The source's table, with these cells over its older ones, or with `replace` alone.

    A cell keeps its revision, so that a new edition's old cells do not pass another file's.
    """
    tables = _read_covariate_tables(snapshot)
    revision = 1 + max((table["revision"].to_numpy().max() for table in tables.values()), default=0)
    rows = pa.concat_tables(_tabulate_cells(cells, revision) for cells in columns)
    if path in tables and not replace:
        cells = rows.select(_CELL)
        kept = tables[path].join(cells, _CELL, join_type="left anti", use_threads=False)
        rows = pa.concat_tables([kept.cast(rows.schema), rows])
    return pack_table({name: rows[name].combine_chunks() for name in rows.column_names})


def _read_covariate_tables(snapshot: Snapshot) -> dict[str, pa.Table]:
    """By path. Each has a row for each filled cell."""
    return {path: unpack_table(snapshot.read(path)) for path in list_paths(snapshot, "covariates")}


def _find_times(days: np.ndarray, hours: np.ndarray) -> np.ndarray:
    return days if hours[0] == WHOLE_DAY else days + hours.astype("timedelta64[h]")


def _tabulate_cells(cells: CovariateCells, revision: int) -> pa.Table:
    days = cells.dates.astype("datetime64[D]")
    hours = (cells.dates - days).astype(np.int8)
    return pa.table(
        {
            "name": pa.repeat(cells.name, len(cells.dates)),
            "date": days,
            "zone": pa.array(cells.zones, pa.string()),
            "value": cells.values,
            "revision": np.full(len(cells.dates), revision, np.int64),
            "hour": hours if cells.dates.dtype != days.dtype else np.full_like(hours, WHOLE_DAY),
        }
    )
