"""The newest stored results, as rows for other systems."""

from collections.abc import Sequence
from typing import Any

from cabcast.forecasting.quantiles import EDGES
from cabcast.operations.notes import FORECAST_ORIGIN, MOVES_ORIGIN
from cabcast.operations.results import FILES
from cabcast.store.artifacts import find_version_time
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones

NAMES = ("forecast", "roster", "nowcast", "moves")
AMOUNTS = ("forecast", *EDGES, "mean")

Row = dict[Any, Any]


def read_rows(snapshot: Snapshot, name: str, services: Sequence[str]) -> list[Row] | None:
    """The rows of NAME.json. None if no service has such a result, or moves that are fresh."""
    found = [rows for s in services if (rows := _read_service(snapshot, name, s)) is not None]
    return [row for rows in found for row in rows] if found else None


def _read_service(snapshot: Snapshot, name: str, service: str) -> list[Row] | None:
    result = FILES[f"{name}.csv"]
    table = result.read(snapshot, service)
    if table is None:
        return None
    issued_at = find_version_time(result.list_versions(snapshot, service)[-1])
    stamps: Row = {"issued_at": issued_at.replace(microsecond=0)}
    if name == "forecast":
        origin = FORECAST_ORIGIN.read(snapshot, service)
        stamps = {"model": int(origin.model_id) if origin and origin.model_id else None} | stamps
        names = read_service_zones(snapshot, service).names_by_id
        table["name"] = [names.get(zone, zone) for zone in table["zone"]]
        table["date"] = table["date"].dt.date
        table = table[["date", "zone", "name", *AMOUNTS]].astype(dict.fromkeys(AMOUNTS, float))
    elif name == "nowcast":
        table["time"] = table["time"].dt.strftime("%Y-%m-%dT%H:%M:%S")
    elif name == "moves":
        cabs = MOVES_ORIGIN.read(snapshot, service)
        if not (cabs and cabs.is_fresh):
            return None
        stamps["cabs_at"] = cabs.written_at
    return [{"service": service, **row, **stamps} for row in table.to_dict("records")]
