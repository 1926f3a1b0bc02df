"""Runs the merge job over sources of trips and counts, with their files where tasks can read."""

import itertools
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.errors import CabcastError
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.ingestion.discovery import Source
from cabcast.ingestion.merge.job import merge
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.result import MergeResult
from cabcast.sources.trips.tlc import tell_service
from cabcast.store import paths
from cabcast.store.demand import list_zones
from cabcast.store.snapshot import Snapshot

# An engine holds every map's output until the reduces, so years of files take several jobs.
_SPLITS_PER_JOB = 64


def name_source(plan: SourcePlan) -> str:
    """A TLC month is one source in any format and folder; any other is known by its path."""
    if plan.month is None:
        return plan.name
    return f"{tell_service(posixpath.basename(plan.name), ())}_tripdata_{plan.month}"


def choose_places(snapshot: Snapshot, plan: SourcePlan, outlines: bytes | None) -> SourcePlan:
    """A log with stands and coordinates keeps to the kind of zones that its service has."""
    has_both = any(file.roles.zone and file.roles.longitude for file in plan.files)
    if not (has_both and outlines and plan.service in snapshot.catalog.list_services()):
        return plan.choose_places(outlines is not None)
    from cabcast.sources.zones.shapes import ZoneShapes

    stored = set(list_zones(snapshot, plan.service))
    drawn = stored.intersection(ZoneShapes.from_bytes(outlines).zones)
    return plan.choose_places(2 * len(drawn) > len(stored))


def count_sources(
    planned: Sequence[tuple[Source, SourcePlan]],
    root: Location,
    engine: Engine,
    outlines: bytes | None,
    weather: Weather,
    holidays: Holidays,
) -> list[MergeResult | CabcastError]:
    sizes = [sum(file.size for file in source.originals) for source, _ in planned]
    with engine.scratch() as scratch:
        home = root if engine.can_read(root) else scratch
        plans = [_bring_within_reach(source, plan, home, engine) for source, plan in planned]
        shapes = scratch / "shapes.geojson"
        if outlines:
            shapes.write_bytes(outlines)
        return [
            result
            for batch in _batch(plans, sizes, _SPLITS_PER_JOB * engine.split_bytes)
            for result in merge(batch, engine, str(shapes) if outlines else None, weather, holidays)
        ]


def _batch(plans: list[SourcePlan], sizes: list[int], job_bytes: int) -> list[list[SourcePlan]]:
    jobs: dict[int, list[SourcePlan]] = {}
    for plan, bytes_so_far in zip(plans, itertools.accumulate(sizes), strict=True):
        jobs.setdefault(bytes_so_far // job_bytes, []).append(plan)
    return list(jobs.values())


def _bring_within_reach(
    source: Source, plan: SourcePlan, home: Location, engine: Engine
) -> SourcePlan:
    """Copies under `home`, as they came, the files that the engine's tasks could not read."""
    known = {
        str(file): (file, original)
        for file, original in zip(source.files, source.originals, strict=True)
    }

    def move(planned: FilePlan) -> FilePlan:
        file, original = known[planned.layout.url]
        if engine.can_read(file):
            return planned
        copy = home / paths.raw_copy(original.fingerprint) / quote(file.name, safe="")
        if not copy.exists():
            file.copy_to(copy)
        return replace(planned, layout=replace(planned.layout, url=str(copy)))

    return replace(plan, files=tuple(map(move, plan.files)))
