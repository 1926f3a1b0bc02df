"""A trip log as arrays, read by the rules of `ingest` but with no store."""

from dataclasses import replace
from pathlib import Path

from cabcast.core.columns import concatenate
from cabcast.core.errors import CabcastError
from cabcast.core.orders import NO_STATE, State
from cabcast.core.trips import Trips
from cabcast.engine import LocalEngine
from cabcast.filesystem import locate
from cabcast.filesystem.scratch import scratch_folder
from cabcast.ingestion.discovery import Input, find_sources
from cabcast.ingestion.merge.handover import save_bytes
from cabcast.ingestion.merge.job import merge
from cabcast.ingestion.merge.plan import describe_source
from cabcast.store.facts import decode_rows
from cabcast.tables import ReadOptions
from cabcast.tables.arrow import to_numpy
from cabcast.tables.parquet import unpack_table


def read_trips(
    given: Input,
    options: ReadOptions | None = None,
    *,
    service: str | None = None,
    timezone: str | None = None,
    shapes: bytes | None = None,
) -> Trips:
    """The served and unserved rows of a file, folder or frame, in order of pickup.

    `shapes` is the GeoJSON of `Store.zones`, which a log with coordinates needs.
    """
    options, plans = options or ReadOptions(), []
    with scratch_folder() as scratch:
        url = save_bytes(locate(scratch), shapes) if shapes else None
        for source in find_sources(given, scratch):
            plan = describe_source(source.files, source.name, options, service, timezone)
            if plan.is_count_table:
                raise CabcastError(
                    f"{plan.name} is a count table. Give a log with a row for each trip."
                )
            plans.append(replace(plan.choose_places(bool(shapes)), month=None, shapes_url=url))
        results = merge(plans, LocalEngine(), locate(scratch))
        logs = [_read_requests(Path(url)) for result in results for url in result.files]
    trips = concatenate(logs).drop_unused_zones()
    return trips.select(trips.times.argsort(kind="stable"))


def _read_requests(staged: Path) -> Trips:
    rows = unpack_table(staged.read_bytes())
    if "state" in rows.column_names:
        rows = rows.filter(to_numpy(rows["state"].combine_chunks(), NO_STATE) <= State.UNSERVED)
    return decode_rows(rows, Trips)
