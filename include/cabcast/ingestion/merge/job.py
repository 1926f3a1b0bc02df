"""One job for all sources: a map for each part of a file, and a reduce for each source."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from cabcast.core.conditions import Holidays, Weather, join_by_date
from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.packing import pack
from cabcast.core.serialization import deserialize, serialize
from cabcast.engine import Engine, FileRange, Job, Record
from cabcast.filesystem import locate
from cabcast.ingestion.merge.count_tables import add_counts, gather_counts
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.result import MergeResult, PackedResult
from cabcast.ingestion.merge.tally import READ, Tally, check_tally
from cabcast.ingestion.merge.trips import add_trips, count_trips
from cabcast.tables.batches import divide, find_bytes
from cabcast.tables.blocks import SplitInsideQuotesError

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes

_KERNEL_ROWS = 2_000_000  # pyarrow parses fewer before the kernel has paid for its loading
_RESULT, _REFUSAL, _UNSPLITTABLE = "result", "refusal", "unsplittable"
_shapes_lock = threading.Lock()


@dataclass(frozen=True)
class MergePlan:
    sources: tuple[SourcePlan, ...]
    shapes_url: str | None
    conditions_url: str | None


@dataclass(frozen=True)
class MergeSplit:
    """Places in the plan, and a range of bytes or row groups. With no range, the whole file."""

    source: int
    file: int
    part: tuple[int, int] | None


def merge(
    plans: Sequence[SourcePlan],
    engine: Engine,
    shapes_url: str | None = None,
    weather: Weather | None = None,
    holidays: Holidays | None = None,
) -> list[PackedResult | CabcastError]:
    """For each source, in order, its counts or the reason why it is refused."""
    results: dict[int, PackedResult | CabcastError] = {}
    with engine.scratch() as folder:
        conditions_url = None
        if weather or holidays:
            file = folder / "conditions.msgpack"
            file.write_bytes(serialize((weather or Weather(), holidays or Holidays())))
            conditions_url = str(file)
        if sum(source.text_rows for source in plans) >= _KERNEL_ROWS:
            plans = [replace(source, uses_kernel=True) for source in plans]
        plan = MergePlan(tuple(plans), shapes_url, conditions_url)
        # A second round reads whole any file whose first quoted line end came as a surprise.
        for split_bytes in (engine.split_bytes, None):
            splits = []
            for place in sorted(set(range(len(plans))) - set(results)):
                try:
                    splits += _split_source(plan, place, split_bytes)
                except OutageError:
                    raise
                except CabcastError as refusal:
                    results[place] = refusal
            job = Job("merge", plan, splits, map_split, reduce_source, find_input)
            for key, record in engine.run(job).items() if splits else ():
                if _UNSPLITTABLE not in record.arrays:
                    results[int(key)] = _read_result(record)
    return [results[place] for place in range(len(plans))]


def find_input(plan: MergePlan, split: MergeSplit) -> FileRange:
    layout = plan.sources[split.source].files[split.file].layout
    return FileRange(layout.url, *find_bytes(layout, range(*split.part) if split.part else None))


def map_split(plan: MergePlan, split: MergeSplit) -> Record:
    key, source = str(split.source), plan.sources[split.source]
    file, part = source.files[split.file], range(*split.part) if split.part else None
    tally = Tally()
    try:
        if source.is_count_table:
            return tally.to_record(key, gather_counts(source, file, part, tally))
        shapes = _load_shapes(plan.shapes_url) if plan.shapes_url and source.needs_shapes else None
        return tally.to_record(key, count_trips(source, file, part, shapes, tally))
    except SplitInsideQuotesError:
        return Record(key, {_UNSPLITTABLE: np.array(True)})
    except OutageError:
        raise  # The file may be fine, and the engine may try again.
    except CabcastError as refusal:
        return Record(key, {_REFUSAL: np.array(str(refusal))})


def reduce_source(plan: MergePlan, records: Sequence[Record]) -> Record:
    # Whatever follows a split that went wrong may only echo it, so the first one speaks.
    for record in records:
        if _UNSPLITTABLE in record.arrays or _REFUSAL in record.arrays:
            return record
    key = records[0].key
    source, tally = plan.sources[int(key)], Tally.from_records(records)
    add = add_counts if source.is_count_table else add_trips
    try:
        check_tally(tally, source)
        counted = add(source, [record.arrays for record in records], tally)
    except CabcastError as refusal:
        return Record(key, {_REFUSAL: np.array(str(refusal))})
    if plan.conditions_url:
        counted = _join_conditions(counted, plan.conditions_url)
    arrays = {_RESULT: np.asarray(pack(counted))}
    return Record(key, arrays, {READ: counted.rows_read, **counted.set_aside})


def _split_source(plan: MergePlan, place: int, split_bytes: int | None) -> list[MergeSplit]:
    source = plan.sources[place]
    if source.needs_shapes and not plan.shapes_url:
        raise CabcastError(
            f"{source.name} has coordinates, and the store has no zone shapes to place them in. "
            "Ingest the shapes too: TLC's taxi_zones.zip, or a GeoJSON file of your own zones."
        )
    if split_bytes is None:
        return [MergeSplit(place, number, None) for number in range(len(source.files))]
    return [
        MergeSplit(place, number, (part.start, part.stop) if part else None)
        for number, file in enumerate(source.files)
        for part in divide(file.layout, file.roles.columns, split_bytes)
    ]


def _read_result(record: Record) -> PackedResult | CabcastError:
    if _REFUSAL in record.arrays:
        return CabcastError(str(record.arrays[_REFUSAL]))
    return PackedResult(record.arrays[_RESULT].data)


def _join_conditions(counted: MergeResult, url: str) -> MergeResult:
    weather, holidays = deserialize(locate(url).read_bytes(), tuple[Weather, Holidays])
    joined = join_by_date(counted.days_with_rows, weather, holidays)
    return replace(
        counted,
        days_with_weather=int(np.isfinite(joined.weather).any(axis=1).sum()),
        holidays=tuple(filter(None, joined.holiday.tolist())),
    )


def _load_shapes(url: str) -> "ZoneShapes":
    with _shapes_lock:  # tasks in one process share one copy, and its index
        return _parse_shapes(locate(url).read_bytes())


@lru_cache(1)
def _parse_shapes(content: bytes) -> "ZoneShapes":
    from cabcast.sources.zones.shapes import ZoneShapes

    return ZoneShapes.from_bytes(content)
