"""The shapes that place a log's coordinates in zones."""

from functools import cache

from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.store.demand import list_zones
from cabcast.store.side_tables import read_zones
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones


class ShapeFinder:
    """Those `given` with the logs, or else the stored ones of each log's service."""

    def __init__(self, snapshot: Snapshot, given: bytes | None) -> None:
        self._snapshot = snapshot
        self._read_own = cache(
            lambda service: given or read_service_zones(snapshot, service).geojson
        )
        self._read_any = cache(lambda: read_zones(snapshot).geojson)

    def choose_places(self, plan: SourcePlan) -> SourcePlan:
        """A log with stands and coordinates keeps to the kind of zones that its service has."""
        if not any(file.roles.zone and file.roles.longitude for file in plan.files):
            return plan
        outlines = self._read_own(plan.service)
        if not (outlines and plan.service in self._snapshot.catalog.list_services()):
            return plan.choose_places(outlines is not None)
        from cabcast.sources.zones.shapes import ZoneShapes

        stored = set(list_zones(self._snapshot, plan.service))
        drawn = stored.intersection(ZoneShapes.from_bytes(outlines).zones)
        return plan.choose_places(2 * len(drawn) > len(stored))

    def find_outlines(self, plan: SourcePlan) -> bytes | None:
        """A fleet with no shapes of its own may well drive in TLC's zones."""
        return (self._read_own(plan.service) or self._read_any()) if plan.needs_shapes else None
