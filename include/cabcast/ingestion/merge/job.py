"""One job for all sources: a map for each part of a file, and a reduce for each source."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from cabcast.core.conditions import Holidays, Weather, join_by_date
from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.serialization import Arrays, Value, deserialize, serialize
from cabcast.core.wording import get_dialect, option, speaking
from cabcast.engine import Engine, FileRange, Job, Record
from cabcast.filesystem import Location, locate
from cabcast.ingestion.merge import handover
from cabcast.ingestion.merge.count_tables import MappedCounts, map_counts, reduce_counts
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.merge.tally import READ, Tally, check_tally
from cabcast.ingestion.merge.trips import MappedTrips, map_trips, reduce_trips
from cabcast.tables.batches import divide, find_bytes
from cabcast.tables.blocks import SplitInsideQuotesError

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes

_KERNEL_ROWS = 2_000_000  # pyarrow parses fewer before the kernel has paid for its loading
_RESULT, _TALLY, _REFUSAL, _UNSPLITTABLE = "result", "tally", "refusal", "unsplittable"
_shapes_lock = threading.Lock()


@dataclass(frozen=True)
class MergePlan:
    sources: tuple[SourcePlan, ...]
    folder_url: str
    shapes_url: str | None
    conditions_url: str | None
    dialect: str  # of the tasks' refusals, as module:class


@dataclass(frozen=True)
class MergeSplit:
    """Places in the plan, and a range of bytes or row groups. With no range, the whole file."""

    source: int
    file: int
    part: tuple[int, int] | None


def merge(
    plans: Sequence[SourcePlan],
    engine: Engine,
    folder: Location,
    shapes_url: str | None = None,
    weather: Weather | None = None,
    holidays: Holidays | None = None,
) -> list[MergeResult | CabcastError]:
    """For each source, its counts or why it is refused. `folder` is a scratch one of the engine."""
    conditions_url = None
    if weather or holidays:
        file = handover.name_file(str(folder))
        file.write_bytes(serialize((weather or Weather(), holidays or Holidays())))
        conditions_url = str(file)
    if sum(source.text_rows for source in plans) >= _KERNEL_ROWS:
        plans = [replace(source, uses_kernel=True) for source in plans]
    dialect = f"{get_dialect().__module__}:{get_dialect().__name__}"
    plan = MergePlan(tuple(plans), str(folder), shapes_url, conditions_url, dialect)
    size = sum(locate(file.layout.url).size() for source in plans for file in source.files)
    results: dict[int, MergeResult | CabcastError] = {}
    # A second round reads whole any file whose first quoted line end came as a surprise.
    for split_bytes in (engine.choose_split_bytes(size), None):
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
            if _REFUSAL in record.arrays:
                results[int(key)] = CabcastError(str(record.arrays[_REFUSAL]))
            elif _UNSPLITTABLE not in record.arrays:
                results[int(key)] = _unwrap(record, MergeResult)
    return [results[place] for place in range(len(plans))]


def find_input(plan: MergePlan, split: MergeSplit) -> FileRange:
    layout = plan.sources[split.source].files[split.file].layout
    return FileRange(layout.url, *find_bytes(layout, range(*split.part) if split.part else None))


def map_split(plan: MergePlan, split: MergeSplit) -> Record:
    with speaking(resolve_name(plan.dialect)):
        return _map(plan, split)


def reduce_source(plan: MergePlan, records: Sequence[Record]) -> Record:
    with speaking(resolve_name(plan.dialect)):
        return _reduce(plan, records)


def _map(plan: MergePlan, split: MergeSplit) -> Record:
    key, source = str(split.source), plan.sources[split.source]
    file, part = source.files[split.file], range(*split.part) if split.part else None
    tally, target = Tally(), handover.name_file(plan.folder_url)
    try:
        if source.is_count_table:
            mapped = _wrap(map_counts(source, file, part, tally, target))
        else:
            shapes = _load_shapes(plan.shapes_url) if source.needs_shapes else None
            mapped = _wrap(map_trips(source, file, part, shapes, tally, target))
    except SplitInsideQuotesError:
        return Record(key, {_UNSPLITTABLE: np.array(True)})
    except OutageError:
        raise  # The file may be fine, and the engine may try again.
    except CabcastError as refusal:
        return Record(key, {_REFUSAL: np.array(str(refusal))})
    return Record(key, mapped | _wrap(tally, _TALLY), dict(+tally.rows))


def _reduce(plan: MergePlan, records: Sequence[Record]) -> Record:
    # Whatever follows a split that went wrong may only echo it, so the first one speaks.
    for record in records:
        if _UNSPLITTABLE in record.arrays or _REFUSAL in record.arrays:
            return record
    key = records[0].key
    source, target = plan.sources[int(key)], handover.name_file(plan.folder_url)
    tally = sum((_unwrap(record, Tally, _TALLY) for record in records), Tally())
    try:
        check_tally(tally, source)
        if source.is_count_table:
            tables = [_unwrap(record, MappedCounts) for record in records]
            counted = reduce_counts(source, tables, tally, target)
        else:
            logs = [_unwrap(record, MappedTrips) for record in records]
            counted = reduce_trips(source, logs, tally, target)
    except CabcastError as refusal:
        return Record(key, {_REFUSAL: np.array(str(refusal))})
    if plan.conditions_url:
        counted = _join_conditions(counted, plan.conditions_url)
    return Record(key, _wrap(counted), {READ: counted.rows_read, **counted.set_aside})


def _split_source(plan: MergePlan, place: int, split_bytes: int | None) -> list[MergeSplit]:
    source = plan.sources[place]
    if source.needs_shapes and not plan.shapes_url:
        raise CabcastError(
            f"{source.name} has coordinates, and the store has no zone shapes to place them in "
            f"the zones of {source.service}. Ingest the shapes too: TLC's taxi_zones.zip, or a "
            "GeoJSON file of your own zones. Or count them in H3 cells, as a new "
            f"{option('service')}."
        )
    if split_bytes is None:
        return [MergeSplit(place, number, None) for number in range(len(source.files))]
    return [
        MergeSplit(place, number, (part.start, part.stop) if part else None)
        for number, file in enumerate(source.files)
        for part in divide(file.layout, file.roles.columns, split_bytes)
    ]


def _wrap(value: object, name: str = _RESULT) -> Arrays:
    return {name: np.frombuffer(serialize(value), np.uint8)}


def _unwrap(record: Record, kind: type[Value], name: str = _RESULT) -> Value:
    return deserialize(record.arrays[name].tobytes(), kind)


def _join_conditions(counted: MergeResult, url: str) -> MergeResult:
    weather, holidays = deserialize(locate(url).read_bytes(), tuple[Weather, Holidays])
    joined = join_by_date(counted.days_with_rows, weather, holidays)
    return replace(
        counted,
        days_with_weather=int(np.isfinite(joined.weather).any(axis=1).sum()),
        holidays=tuple(filter(None, joined.holiday.tolist())),
    )


def _load_shapes(url: str | None) -> "ZoneShapes":
    assert url
    with _shapes_lock:  # tasks in one process share one copy, and its index
        return _parse_shapes(locate(url).read_bytes())


@lru_cache(1)
def _parse_shapes(content: bytes) -> "ZoneShapes":
    from cabcast.sources.zones.shapes import ZoneShapes

    return ZoneShapes.from_bytes(content)
