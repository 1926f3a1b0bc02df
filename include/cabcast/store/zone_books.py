"""The zones' names and shapes that belong to one service."""

import copy

from msgspec.structs import replace

from cabcast.sources.trips.tlc import TLC_SERVICES
from cabcast.store.catalog import SideTable
from cabcast.store.side_tables import ZoneBook, read_zones
from cabcast.store.snapshot import Snapshot

_TLC_FIRST_ZONE = "Newark Airport"


def read_service_zones(snapshot: Snapshot, service: str) -> ZoneBook:
    """Zone 1 is one place to TLC and another to a fleet. Where a store holds both kinds of
    service, TLC's tables serve TLC's services alone, and the other tables the rest."""
    if len({name in TLC_SERVICES for name in (service, *snapshot.catalog.list_services())}) < 2:
        return read_zones(snapshot)
    own = [
        table
        for table in snapshot.catalog.side_tables
        if _is_tlc_table(snapshot, table) == (service in TLC_SERVICES)
    ]
    return _read_tables(snapshot, own)


def _is_tlc_table(snapshot: Snapshot, table: SideTable) -> bool:
    first = _read_tables(snapshot, [table]).names.get("1")
    return first is not None and first.name == _TLC_FIRST_ZONE


def _read_tables(snapshot: Snapshot, tables: list[SideTable]) -> ZoneBook:
    view = copy.copy(snapshot)
    view.catalog = replace(snapshot.catalog, side_tables=tables)
    return read_zones(view)
