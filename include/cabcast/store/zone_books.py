"""The zones' names and shapes that belong to one service."""

import copy

from msgspec.structs import replace

from cabcast.sources.trips.tlc import TLC_SERVICES
from cabcast.sources.zones.cells import draw_cells, find_cells, name_cell
from cabcast.sources.zones.names import ZoneName
from cabcast.store.catalog import SideTable
from cabcast.store.demand import list_zones
from cabcast.store.measures import add_dropoff_zones
from cabcast.store.side_tables import ZONE_KINDS, ZoneBook, read_zones
from cabcast.store.snapshot import Snapshot

_TLC_FIRST_ZONE = "Newark Airport"
_TLC_IDS = frozenset(map(str, range(1, 266)))
_TLC_LATE_ID = 250


def read_service_zones(snapshot: Snapshot, service: str) -> ZoneBook:
    return read_zones(narrow_to_service(snapshot, service))


def narrow_to_service(snapshot: Snapshot, service: str) -> Snapshot:
    """A view of the store without the zone tables of other services."""
    tables = snapshot.catalog.side_tables
    own = _choose_tables(snapshot, service, [t for t in tables if t.kind in ZONE_KINDS])
    return _view(snapshot, [t for t in tables if t in own or t.kind not in ZONE_KINDS])


def read_service_map(snapshot: Snapshot, service: str) -> ZoneBook:
    """As `read_service_zones`, where zones that are H3 cells need no file of shapes."""
    book = read_service_zones(snapshot, service)
    zones = list_zones(snapshot, service) if service in snapshot.catalog.list_services() else ()
    if 2 * len(find_cells(zones)) <= len(zones):
        return book
    cells = find_cells(add_dropoff_zones(snapshot, service, zones))
    centres = {zone: ZoneName(name_cell(cell)) for zone, cell in cells.items()}
    return ZoneBook(centres | book.names, draw_cells(cells))


def _choose_tables(snapshot: Snapshot, service: str, tables: list[SideTable]) -> list[SideTable]:
    """A table serves the service that it was loaded for, and TLC's services share theirs.

    One that was loaded for none serves all. But zone 1 is one place to TLC and another to a fleet,
    so in a store with both, TLC's tables serve only those on TLC's zones, and the others the rest.
    """
    services, is_tlc = snapshot.catalog.list_services(), service in TLC_SERVICES
    owners = (None, *TLC_SERVICES) if is_tlc else (None, service)
    if all((name in TLC_SERVICES) == is_tlc for name in services):
        return [table for table in tables if table.service in owners]
    of_tlc = [table for table in tables if _is_tlc_table(snapshot, table)]
    if is_tlc:
        return of_tlc
    own = [table for table in tables if table.service in owners and table not in of_tlc]
    zones = list_zones(snapshot, service) if service in services else ()
    is_unnamed = read_zones(_view(snapshot, own)).names.keys().isdisjoint(zones)
    return of_tlc if is_unnamed and _are_tlc_zones(zones) else own


def _are_tlc_zones(zones: tuple[str, ...]) -> bool:
    """A fleet's own ids count up from 1 with few gaps. TLC's are sparse, or reach past 250."""
    if not zones or not _TLC_IDS.issuperset(zones):
        return False
    return max(map(int, zones)) > min(2 * len(zones), _TLC_LATE_ID)


def _is_tlc_table(snapshot: Snapshot, table: SideTable) -> bool:
    if table.service:
        return table.service in TLC_SERVICES
    first = read_zones(_view(snapshot, [table])).names.get("1")
    return first is not None and first.name == _TLC_FIRST_ZONE


def _view(snapshot: Snapshot, tables: list[SideTable]) -> Snapshot:
    view = copy.copy(snapshot)
    view.catalog = replace(snapshot.catalog, side_tables=tables)
    return view
