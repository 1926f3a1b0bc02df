"""The zones' names and shapes that belong to one service."""

import copy

from msgspec.structs import replace

from cabcast.core.trips import DROPOFFS
from cabcast.sources.trips.tlc import TLC_SERVICES
from cabcast.sources.zones.cells import draw_cells, find_cells, name_cell
from cabcast.sources.zones.names import ZoneName
from cabcast.store.catalog import SideTable
from cabcast.store.demand import list_zones
from cabcast.store.measures import add_zones
from cabcast.store.side_tables import ZoneBook, read_zones
from cabcast.store.snapshot import Snapshot

_TLC_FIRST_ZONE = "Newark Airport"
_TLC_IDS = frozenset(map(str, range(1, 266)))
_TLC_LATE_ID = 250


def read_service_zones(snapshot: Snapshot, service: str) -> ZoneBook:
    """Zone 1 is one place to TLC and another to a fleet. Where a store holds both kinds of
    service, TLC's tables serve those on TLC's zones alone, and the other tables the rest."""
    services = snapshot.catalog.list_services()
    if len({name in TLC_SERVICES for name in (service, *services)}) < 2:
        return read_zones(snapshot)
    of_tlc = [table for table in snapshot.catalog.side_tables if _is_tlc_table(snapshot, table)]
    if service in TLC_SERVICES:
        return _read_tables(snapshot, of_tlc)
    own = _read_tables(snapshot, [t for t in snapshot.catalog.side_tables if t not in of_tlc])
    zones = list_zones(snapshot, service) if service in services else ()
    if own.names.keys().isdisjoint(zones) and _are_tlc_zones(zones):
        return _read_tables(snapshot, of_tlc)
    return own


def read_service_map(snapshot: Snapshot, service: str) -> ZoneBook:
    """As `read_service_zones`, where zones that are H3 cells need no file of shapes."""
    book = read_service_zones(snapshot, service)
    zones = list_zones(snapshot, service) if service in snapshot.catalog.list_services() else ()
    if 2 * len(find_cells(zones)) <= len(zones):
        return book
    cells = find_cells(add_zones(snapshot, service, DROPOFFS, zones))
    centres = {zone: ZoneName(name_cell(cell)) for zone, cell in cells.items()}
    return ZoneBook(centres | book.names, draw_cells(cells))


def _are_tlc_zones(zones: tuple[str, ...]) -> bool:
    """A fleet's own numbers count up from 1. TLC's are scattered, or run to their end."""
    if not zones or not _TLC_IDS.issuperset(zones):
        return False
    return max(map(int, zones)) > min(2 * len(zones), _TLC_LATE_ID)


def _is_tlc_table(snapshot: Snapshot, table: SideTable) -> bool:
    first = _read_tables(snapshot, [table]).names.get("1")
    return first is not None and first.name == _TLC_FIRST_ZONE


def _read_tables(snapshot: Snapshot, tables: list[SideTable]) -> ZoneBook:
    view = copy.copy(snapshot)
    view.catalog = replace(snapshot.catalog, side_tables=tables)
    return read_zones(view)
