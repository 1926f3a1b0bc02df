"""Runs the merge job over sources of trips and counts, with their files where tasks can read."""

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
from cabcast.store import paths


def count_sources(
    planned: Sequence[tuple[Source, SourcePlan]],
    outlines: Sequence[bytes | None],
    root: Location,
    engine: Engine,
    scratch: Location,
    conditions: tuple[Weather, Holidays],
) -> list[MergeResult | CabcastError]:
    """`outlines` has the shapes of each source. Those with the same shapes share one job."""
    home = root if engine.can_read(root) else scratch
    plans = [_bring_within_reach(source, plan, home, engine) for source, plan in planned]
    jobs: dict[bytes | None, list[int]] = {}
    for place, drawn in enumerate(outlines):
        jobs.setdefault(drawn, []).append(place)
    results: dict[int, MergeResult | CabcastError] = {}
    for number, (drawn, places) in enumerate(jobs.items()):
        shapes = scratch / f"shapes-{number}.geojson"
        if drawn:
            shapes.write_bytes(drawn)
        url = str(shapes) if drawn else None
        merged = merge([plans[place] for place in places], engine, scratch, url, *conditions)
        results.update(zip(places, merged, strict=True))
    return [results[place] for place in range(len(plans))]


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
