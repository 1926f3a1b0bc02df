"""Runs the merge job for a store: with its city, its zones, and files that the tasks can read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from urllib.parse import quote

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.engine import Engine
from cabcast.filesystem import Location, locate
from cabcast.ingestion.merge.handover import MergeResult, save_bytes
from cabcast.ingestion.merge.job import merge
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.sources.holidays import list_holidays
from cabcast.sources.weather.merge import overlay_weather
from cabcast.sources.zones.cells import find_cell_resolution
from cabcast.store import Store, paths, side_tables, spans
from cabcast.store.city import choose_city
from cabcast.store.demand import list_zones
from cabcast.store.side_sources import SideContent
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones
from cabcast.tables.options import DEFAULT_CELLS


def count_sources(
    store: Store,
    plans: Sequence[SourcePlan],
    sides: Sequence[SideContent],
    engine: Engine,
    folder: Location,
) -> list[tuple[SourcePlan, MergeResult]]:
    """Each completed plan, with its result. The `sides` count as if they were stored already."""
    outlines = next((side.outlines for side in reversed(sides) if side.outlines), None)

    def complete(snapshot: Snapshot) -> tuple[list[SourcePlan], tuple[Weather, Holidays]]:
        catalog, shapes = snapshot.catalog, _ShapeFinder(snapshot, outlines, plans, folder)
        city = choose_city(catalog.city, [plan.service for plan in plans])
        now = spans.to_seconds(city.now())
        converted = {name for name, entry in catalog.services.items() if entry.loads_converted}
        timed = (replace(plan, now=now, folds_ids=plan.service in converted) for plan in plans)
        weather = overlay_weather([side_tables.read_weather(snapshot), *(s.weather for s in sides)])
        if city.holidays and not catalog.city.holidays:
            holidays = list_holidays(city.holidays)
        else:
            holidays = side_tables.read_holidays(snapshot)
        return [shapes.add_shapes(shapes.choose_places(p)) for p in timed], (weather, holidays)

    completed, conditions = store.read(complete)
    home = store.root if engine.can_read(store.root) else folder
    completed = [_copy_for_tasks(plan, home, engine) for plan in completed]
    return list(zip(completed, merge(completed, engine, folder, conditions), strict=True))


class _ShapeFinder:
    """Coordinates are placed in the shapes `given` with the logs, the stored ones, or H3 cells."""

    def __init__(
        self, snapshot: Snapshot, given: bytes | None, plans: Sequence[SourcePlan], folder: Location
    ) -> None:
        stored = snapshot.catalog.list_services()
        self._zoned = {*stored, *(plan.service for plan in plans if plan.files[0].roles.zone)}
        self._list_zones = cache(lambda name: list_zones(snapshot, name) if name in stored else ())
        self._read_own = cache(lambda name: given or read_service_zones(snapshot, name).geojson)
        self._read_any = cache(lambda: side_tables.read_zones(snapshot).geojson)
        self._save = cache(lambda outlines: save_bytes(folder, outlines))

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
        has_zones = plan.is_tlc or plan.service in self._zoned or self.add_shapes(plan).shapes_url
        return plan if has_zones else replace(plan, cells=DEFAULT_CELLS)

    def add_shapes(self, plan: SourcePlan) -> SourcePlan:
        """A fleet with no shapes of its own may well drive in another's, such as TLC's."""
        outlines = plan.needs_shapes and (self._read_own(plan.service) or self._read_any())
        return replace(plan, shapes_url=self._save(outlines)) if outlines else plan

    def _are_drawn(self, service: str) -> bool:
        """Whether the service has shapes, and most of its zones so far are among them."""
        outlines, zones = self._read_own(service), set(self._list_zones(service))
        if not (outlines and zones):
            return outlines is not None
        from cabcast.sources.zones.shapes import ZoneShapes

        return 2 * len(zones.intersection(ZoneShapes.from_bytes(outlines).zones)) > len(zones)


def _copy_for_tasks(plan: SourcePlan, home: Location, engine: Engine) -> SourcePlan:
    """Copies under `home`, as they came, the files that the engine's tasks could not read."""
    files = []
    originals = (each for each in plan.originals if each.size)  # Empty parts have no plan.
    for planned, original in zip(plan.files, originals, strict=True):
        if not engine.can_read(file := locate(planned.layout.url)):
            copy = home / paths.raw_copy(original.fingerprint) / quote(file.name, safe="")
            if not copy.exists():
                file.copy_to(copy)
            planned = replace(planned, layout=replace(planned.layout, url=str(copy)))
        files.append(planned)
    return replace(plan, files=tuple(files))
