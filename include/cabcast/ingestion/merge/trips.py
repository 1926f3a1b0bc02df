"""The map and the reduce for trips. A TLC month is summed, and a log is kept trip by trip."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, find_resolution
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MIN_SAMPLE_ROWS
from cabcast.core.serialization import serialize
from cabcast.core.trips import NO_TIME, Measures, MonthGrid, Routes, Trips, TripSums
from cabcast.core.wording import option
from cabcast.core.zone_ids import sort_zones
from cabcast.filesystem import Location, locate
from cabcast.ingestion.merge.file_plan import FilePlan
from cabcast.ingestion.merge.handover import (
    MapOutput,
    MergeResult,
    load_rows,
    save_bytes,
    save_rows,
    writing,
)
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.tally import READ, Tally
from cabcast.ingestion.merge.trip_rows import TripReader
from cabcast.sources.zones.codes import check_zone_count
from cabcast.store.facts import encode_zones, mask
from cabcast.store.months import Block, pack_month
from cabcast.tables.parquet import unpack_table
from cabcast.tables.text import list_columns


def map_trips(
    source: SourcePlan, file: FilePlan, part: range | None, target: Location
) -> MapOutput:
    reader = TripReader(source, file)
    (_sum_month if source.month else _stage_log)(reader, part, target)
    return reader.output


def reduce_trips(
    source: SourcePlan, splits: Sequence[MapOutput], tally: Tally, target: Location
) -> MergeResult:
    files = {split.url: split.rows for split in splits if split.url}
    zones = sort_zones(zone for split in splits for zone in split.zones)
    check_zone_count(len(zones), source.name)
    totals = concatenate_counts([n for split in splits for n in split.totals]).sum_by(SLOT_SECONDS)
    edges = np.array([edge for split in splits for edge in split.edges])
    step, resolution = SLOT_SECONDS, find_resolution(np.r_[totals.times, edges])
    if not source.month and resolution > SLOT_SECONDS:
        if totals.pickups.sum() >= (2 if resolution == DAY_SECONDS else MIN_SAMPLE_ROWS):
            _refuse_unnamed_counts(source, list(files))
        if resolution == DAY_SECONDS and tally.rows[READ] >= MIN_SAMPLE_ROWS:
            step = DAY_SECONDS  # the log has dates only
    start, stop = source.window
    days = {day for day in tally.days_set_aside if start <= day * DAY_SECONDS < stop}
    days.update((totals.times // DAY_SECONDS).tolist())
    return MergeResult(
        totals=totals,
        zones=zones,
        step_seconds=step,
        earliest=int(edges.min()),
        latest=int(edges.max()) + (DAY_SECONDS - 1 if step == DAY_SECONDS else 0),
        days_with_rows=np.array(sorted(days), "datetime64[D]"),
        rows_read=tally.rows[READ],
        set_aside=tally.set_aside,
        url=_add_sums(source, splits, target) if source.month else "",
        files=files,
        all_zones=tuple(sorted({zone for split in splits for zone in split.all_zones})),
        depots=tuple(sorted({depot for split in splits for depot in split.depots})),
        highest_id=max(split.highest_id for split in splits),
    )


def _stage_log(reader: TripReader, part: range | None, target: Location) -> None:
    """As a Parquet file, which waits for its turn to be matched with the store."""
    output, writer = reader.output, None
    options = {
        "compression": "none",
        "use_dictionary": ["zone", "dropoff_zone", "depot"],
        "write_statistics": ["time"],
    }
    with writing(target) as path:
        for trips, details in reader.read(part):
            ones = np.ones_like(trips.times)
            _note_counts(output, Counts(trips.zones, trips.zone_codes, trips.times, ones))
            table = pa.table(_tabulate(trips) | details)
            writer = writer or pq.ParquetWriter(path, table.schema, **options)
            writer.write_table(table)
        if writer:
            writer.close()
            output.url = str(target)


def _tabulate(trips: Trips) -> dict[str, pa.Array]:
    return {
        "time": pa.array(trips.times),
        "zone": encode_zones(trips.zone_codes, trips.zones),
        "dropoff_time": mask(trips.dropoff_times, trips.dropoff_times == NO_TIME),
        "dropoff_zone": encode_zones(trips.dropoff_codes, trips.zones),
        "revenue": mask(trips.revenue, np.isnan(trips.revenue)),
    }


def _sum_month(reader: TripReader, part: range | None, target: Location) -> None:
    source, output = reader.source, reader.output
    grid = MonthGrid(str(source.month))
    for trips, _ in reader.read(part):
        grid.add(trips)
    sums = grid.finish()
    if not sums.measures:
        return
    _note_counts(output, sums.measures.counts)
    if part is None and not source.files[1:]:  # Maps run in parallel, so the only one packs.
        output.url = _save_month(source, sums, target)
    else:
        save_rows(locate(f"{target}.routes"), sums.routes)
        output.url = save_rows(target, sums.measures)


def _note_counts(output: MapOutput, counts: Counts) -> None:
    output.totals.append(counts.sum_zones(SLOT_SECONDS))
    output.zones.update(counts.drop_unused_zones().zones)


def _add_sums(source: SourcePlan, splits: Sequence[MapOutput], target: Location) -> str:
    if len(splits) == 1:
        return splits[0].url
    grid = MonthGrid(str(source.month))
    for url in (split.url for split in splits if split.url):
        grid.add_sums(TripSums(load_rows(url, Measures), load_rows(f"{url}.routes", Routes)))
    return _save_month(source, grid.finish(), target)


def _save_month(source: SourcePlan, sums: TripSums, target: Location) -> str:
    """As the store will hold it, if it has nothing else in that month."""
    packed = pack_month(str(source.month), {source.load_id: Block.of(source.stored_name, sums)})
    return save_bytes(target.parent, serialize(packed))


def _refuse_unnamed_counts(source: SourcePlan, urls: list[str]) -> None:
    """One row for each round time and zone is a count table, whatever its columns' names."""
    file = source.files[0]
    keys = replace(file.roles, total=None).columns
    others = [column for column in file.layout.columns if column not in keys]
    is_named_for_trips = file.roles.names_pickups and "time" in file.roles.time.lower()
    if not others or is_named_for_trips or file.roles.id or source.options.kind:
        return
    parts = (unpack_table(locate(url).read_bytes(), ["time", "zone"]) for url in urls)
    rows = pa.concat_tables(parts).unify_dictionaries()
    if len(rows.group_by(["time", "zone"]).aggregate([])) == len(rows):
        raise CabcastError(
            f"{source.name} has one row for each time and zone, like a count table. Name its "
            f"column of pickups ({list_columns(others)}) with {option('value')}. If each row "
            f"really is one trip, use {option('kind', 'trips')}."
        )
