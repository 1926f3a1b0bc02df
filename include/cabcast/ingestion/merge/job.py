"""One job for all sources: a map for each part of a file, and a reduce for each source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np

from cabcast.core.conditions import Holidays, Weather, join_by_date
from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.serialization import Arrays, deserialize, serialize
from cabcast.core.wording import get_dialect, option, speaking
from cabcast.engine import Engine, FileRange, Job, Record
from cabcast.filesystem import Location, locate
from cabcast.ingestion.merge.count_tables import map_counts, reduce_counts
from cabcast.ingestion.merge.handover import MapOutput, MergeResult, name_file, save_bytes
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.tally import READ, Tally, check_tally
from cabcast.ingestion.merge.trips import map_trips, reduce_trips
from cabcast.tables.batches import divide, find_bytes
from cabcast.tables.blocks import SplitInsideQuotesError

_KERNEL_ROWS = 2_000_000  # pyarrow parses fewer before the kernel has paid for its loading
_RESULT, _REFUSAL, _UNSPLITTABLE = "result", "refusal", "unsplittable"  # a record has one of these


@dataclass(frozen=True)
class MergePlan:
    sources: tuple[SourcePlan, ...]
    folder_url: str
    conditions_url: str  # of the weather and holidays
    dialect: str  # of the tasks' refusals, as module:class


@dataclass(frozen=True)
class MergeSplit:
    """Indices into the plan, and a range of bytes or row groups. With no range, the whole file."""

    source: int
    file: int
    part: tuple[int, int] | None


def merge(
    plans: Sequence[SourcePlan],
    engine: Engine,
    folder: Location,
    conditions: tuple[Weather, Holidays] | None = None,
) -> list[MergeResult]:
    """One error names all sources that are refused. `folder` is a scratch one of the engine."""
    conditions_url = save_bytes(folder, serialize(conditions or (Weather(), Holidays())))
    if sum(source.text_rows for source in plans) >= _KERNEL_ROWS:
        plans = [replace(source, uses_kernel=True) for source in plans]
    dialect = f"{get_dialect().__module__}:{get_dialect().__name__}"
    plan = MergePlan(tuple(plans), str(folder), conditions_url, dialect)
    size = sum(locate(file.layout.url).size() for source in plans for file in source.files)
    results: dict[int, MergeResult] = {}
    refusals: list[str] = []
    # A second round reads whole any file in which a split began inside a quoted field.
    pending = list(range(len(plans)))
    for split_bytes in (engine.choose_split_bytes(size), None):
        splits = []
        for index in pending:
            with collect_refusals(refusals):
                splits += _split_source(plans[index], index, split_bytes)
        job = Job("merge", plan, splits, map_split, reduce_source, find_input)
        pending = []
        records = engine.run(job) if splits else {}
        for index in sorted(map(int, records)):
            arrays = records[str(index)].arrays
            if _RESULT in arrays:
                results[index] = deserialize(arrays[_RESULT].tobytes(), MergeResult)
            elif _REFUSAL in arrays:
                refusals.append(str(arrays[_REFUSAL]))
            else:
                pending.append(index)
    if refusals:
        raise CabcastError("\n".join(refusals))
    return [results[index] for index in range(len(plans))]


@contextmanager
def collect_refusals(refusals: list[str]) -> Iterator[None]:
    """An outage is still raised: the file may be fine, and the work may be tried again."""
    try:
        yield
    except OutageError:
        raise
    except CabcastError as refusal:
        refusals.append(str(refusal))


def find_input(plan: MergePlan, split: MergeSplit) -> FileRange:
    layout = plan.sources[split.source].files[split.file].layout
    return FileRange(layout.url, *find_bytes(layout, range(*split.part) if split.part else None))


def map_split(plan: MergePlan, split: MergeSplit) -> Record:
    key, source = str(split.source), plan.sources[split.source]
    file, part = source.files[split.file], range(*split.part) if split.part else None
    map_rows = map_counts if source.is_count_table else map_trips
    refusals: list[str] = []
    with collect_refusals(refusals), speaking(resolve_name(plan.dialect)):
        try:
            output = map_rows(source, file, part, name_file(plan.folder_url))
        except SplitInsideQuotesError:
            return Record(key, {_UNSPLITTABLE: np.array(True)})
        return Record(key, _wrap(output), dict(+output.tally.rows))
    return Record(key, {_REFUSAL: np.array(refusals[0])})


def reduce_source(plan: MergePlan, records: Sequence[Record]) -> Record:
    for record in records:
        if _RESULT not in record.arrays:
            return record  # The first failure is the cause. Later splits may only repeat it.
    key, source = records[0].key, plan.sources[int(records[0].key)]
    outputs = [deserialize(record.arrays[_RESULT].tobytes(), MapOutput) for record in records]
    tally = sum((output.tally for output in outputs), Tally())
    reduce_rows = reduce_counts if source.is_count_table else reduce_trips
    refusals: list[str] = []
    with collect_refusals(refusals), speaking(resolve_name(plan.dialect)):
        check_tally(tally, source)
        counted = reduce_rows(source, outputs, tally, name_file(plan.folder_url))
    if refusals:
        return Record(key, {_REFUSAL: np.array(refusals[0])})
    conditions = deserialize(locate(plan.conditions_url).read_bytes(), tuple[Weather, Holidays])
    joined = join_by_date(counted.days_with_rows, *conditions)
    counted = replace(
        counted,
        days_with_weather=int(np.isfinite(joined.weather).any(axis=1).sum()),
        holidays=tuple(filter(None, joined.holiday.tolist())),
    )
    return Record(key, _wrap(counted), {READ: counted.rows_read, **counted.set_aside})


def _split_source(source: SourcePlan, index: int, split_bytes: int | None) -> list[MergeSplit]:
    if source.needs_shapes and not source.shapes_url:
        raise CabcastError(
            f"{source.name} has coordinates, and the store has no zone shapes to place them in "
            f"the zones of {source.service}. Ingest the shapes too: TLC's taxi_zones.zip, or a "
            "GeoJSON file of your own zones. Or count them in H3 cells, as a new "
            f"{option('service')}."
        )
    if split_bytes is None:
        return [MergeSplit(index, number, None) for number in range(len(source.files))]
    return [
        MergeSplit(index, number, (part.start, part.stop) if part else None)
        for number, file in enumerate(source.files)
        for part in divide(file.layout, file.roles.columns, split_bytes)
    ]


def _wrap(value: MapOutput | MergeResult) -> Arrays:
    return {_RESULT: np.frombuffer(serialize(value), np.uint8)}
