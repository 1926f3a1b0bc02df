"""What places a log's coordinates in zones: shapes, or else H3 cells."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.sources.zones.cells import find_cell_resolution
from cabcast.store.demand import list_zones
from cabcast.store.side_tables import read_zones
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones
from cabcast.tables.options import DEFAULT_CELLS


class ShapeFinder:
    """Those `given` with the logs, or else the stored ones of each log's service."""

    def __init__(
        self, snapshot: Snapshot, given: bytes | None, plans: Sequence[SourcePlan]
    ) -> None:
        services = snapshot.catalog.list_services()
        self._zoned = {*services, *(plan.service for plan in plans if plan.files[0].roles.zone)}
        self._list_zones = cache(
            lambda name: list_zones(snapshot, name) if name in services else ()
        )
        self._read_own = cache(lambda name: given or read_service_zones(snapshot, name).geojson)
        self._read_any = cache(lambda: read_zones(snapshot).geojson)

    def choose_places(self, plan: SourcePlan) -> SourcePlan:
        """A log with coordinates keeps to the kind of zones that its service has."""
        if not any(file.roles.has_points for file in plan.files):
            return plan
        zones, asked = self._list_zones(plan.service), plan.options.cells
        stored = find_cell_resolution(zones)
        if asked and (plan.is_tlc or (zones and asked != stored)):
            raise CabcastError(
                f"{plan.name}: the zones of {plan.service} are not cells of resolution {asked}. "
                f"Leave out {option('cells')}, or give the file another {option('service')}."
            )
        if cells := stored or asked:
            return replace(plan.choose_places(True), cells=cells)
        if any(file.roles.zone for file in plan.files):
            return plan.choose_places(self._are_drawn(plan.service))
        may_have_cells = not (
            plan.is_tlc or plan.service in self._zoned or self.find_outlines(plan)
        )
        return replace(plan, cells=DEFAULT_CELLS) if may_have_cells else plan

    def find_outlines(self, plan: SourcePlan) -> bytes | None:
        """A fleet with no shapes of its own may well drive in TLC's zones."""
        return (self._read_own(plan.service) or self._read_any()) if plan.needs_shapes else None

    def _are_drawn(self, service: str) -> bool:
        """Whether the service has shapes, and most of its zones so far are among them."""
        outlines, zones = self._read_own(service), set(self._list_zones(service))
        if not (outlines and zones):
            return outlines is not None
        from cabcast.sources.zones.shapes import ZoneShapes

        return 2 * len(zones.intersection(ZoneShapes.from_bytes(outlines).zones)) > len(zones)
