"""The newest stored results, as rows for other systems."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import msgspec

from cabcast.forecasting.quantiles import EDGES
from cabcast.operations.daily import read_origin
from cabcast.operations.moves import read_moves_origin
from cabcast.operations.pruning import FORECASTS, MOVES, NOWCASTS, ROSTERS
from cabcast.store.artifacts import find_version_time, list_versions
from cabcast.store.exported import read_exported_csv
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones

# By the name that each is served under: its kind in the store, and its columns of local times.
_TABLES = {"roster": (ROSTERS, []), "nowcast": (NOWCASTS, ["time"]), "moves": (MOVES, [])}
NAMES = ("forecast", *_TABLES)


class ForecastRow(msgspec.Struct, frozen=True):
    service: str
    date: dt.date
    zone: str
    name: str
    forecast: float
    lo80: float
    hi80: float
    lo95: float
    hi95: float
    mean: float
    model: int | None
    issued_at: dt.datetime


def read_rows(snapshot: Snapshot, name: str, service: str) -> Sequence[object] | None:
    """The rows of NAME.json. None if the service has no such result, or moves that are stale."""
    if name == "forecast":
        return _read_service(snapshot, service) or None
    kind, times = _TABLES[name]
    versions = list_versions(snapshot, kind, service)
    if not versions:
        return None
    stamps: dict[str, Any] = {"issued_at": find_version_time(versions[-1]).replace(microsecond=0)}
    if kind == MOVES:
        origin = read_moves_origin(snapshot, service)
        if not (origin and origin.is_fresh):
            return None
        stamps["cabs_at"] = origin.written_at
    table = read_exported_csv(snapshot.read(versions[-1]), [])
    for column in times:
        table[column] = table[column].str.replace(" ", "T")
    return [{"service": service, **row, **stamps} for row in table.to_dict("records")]


def read_forecast_rows(snapshot: Snapshot, services: Sequence[str]) -> list[ForecastRow]:
    """A service with no stored forecast has none."""
    return [row for service in services for row in _read_service(snapshot, service)]


def _read_service(snapshot: Snapshot, service: str) -> list[ForecastRow]:
    versions = list_versions(snapshot, FORECASTS, service)
    if not versions:
        return []
    origin = read_origin(snapshot, service)
    names = read_service_zones(snapshot, service).names_by_id
    model = int(origin.model_id) if origin and origin.model_id else None
    issued_at = find_version_time(versions[-1]).replace(microsecond=0)
    return [
        ForecastRow(
            service=service,
            date=row["date"].date(),
            zone=row["zone"],
            name=names.get(row["zone"], row["zone"]),
            **{name: float(row[name]) for name in ("forecast", *EDGES)},
            mean=float(row["mean"]),
            model=model,
            issued_at=issued_at,
        )
        for row in read_exported_csv(snapshot.read(versions[-1]), ["date"]).to_dict("records")
    ]
