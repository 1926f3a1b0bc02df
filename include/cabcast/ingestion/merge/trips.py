"""The map and the reduce for trips: each row is one pickup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, find_resolution
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MIN_SAMPLE_ROWS
from cabcast.core.trips import MonthGrid
from cabcast.core.wording import option
from cabcast.core.zone_ids import sort_zones
from cabcast.filesystem import Location, locate
from cabcast.ingestion.merge import handover
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.result import MergeResult, StagedTrips
from cabcast.ingestion.merge.staged import TripBatch, stage_log
from cabcast.ingestion.merge.tally import Tally
from cabcast.ingestion.merge.trip_rows import find_window, read_trips
from cabcast.sources.zones.codes import check_zone_count
from cabcast.tables.parquet import unpack_table
from cabcast.tables.text import list_columns

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes


@dataclass(frozen=True)
class MappedTrips:
    staged: StagedTrips
    totals: list[Counts]  # the whole city's, by five minutes
    zones: set[str]  # those with pickups
    edges: list[int]  # exact times, the first and the last among them


def map_trips(
    source: SourcePlan,
    file: FilePlan,
    part: range | None,
    shapes: "ZoneShapes | None",
    tally: Tally,
    target: Location,
) -> MappedTrips:
    """A TLC month is summed as it is read, and a log is written trip by trip."""
    mapped = MappedTrips(StagedTrips(), [], set(), [])

    def note(counts: Counts) -> None:
        mapped.totals.append(counts.sum_zones(SLOT_SECONDS))
        mapped.zones.update(counts.drop_unused_zones().zones)

    def read() -> Iterator[TripBatch]:
        for batch in read_trips(source, file, part, shapes, tally):
            trips = batch.trips
            mapped.edges.extend((int(trips.times.min()), int(trips.times.max())))
            if not source.month:
                note(Counts(trips.zones, trips.zone_codes, trips.times, np.ones_like(trips.times)))
            yield batch

    if not source.month:
        return replace(mapped, staged=stage_log(read(), source, target))
    grid = MonthGrid(source.month)
    for batch in read():
        grid.add(batch.trips)
    sums = grid.finish()
    if not sums.measures:
        return mapped
    note(sums.measures.counts)
    if part is None and not source.files[1:]:
        url = handover.save_month(target, source, sums)
    else:
        url = handover.save_sums(target, sums)
    return replace(mapped, staged=StagedTrips({url: 0}, frozenset(sums.measures.zones)))


def reduce_trips(
    source: SourcePlan, splits: Sequence[MappedTrips], tally: Tally, target: Location
) -> MergeResult:
    staged = StagedTrips(
        {url: rows for split in splits for url, rows in split.staged.files.items()},
        frozenset().union(*(split.staged.dropoff_zones for split in splits)),
        frozenset().union(*(split.staged.depots for split in splits)),
        max(split.staged.highest_id for split in splits),
    )
    zones = sort_zones(zone for split in splits for zone in split.zones)
    check_zone_count(len(zones), source.name)
    totals = concatenate_counts([n for split in splits for n in split.totals]).sum_by(SLOT_SECONDS)
    edges = np.array([edge for split in splits for edge in split.edges])
    step = SLOT_SECONDS
    grain = find_resolution(np.r_[totals.times, edges])
    if not source.month and grain > SLOT_SECONDS:
        if totals.pickups.sum() >= (2 if grain == DAY_SECONDS else MIN_SAMPLE_ROWS):
            _refuse_unnamed_counts(source, staged)
        if grain == DAY_SECONDS and tally.rows[reasons.READ] >= MIN_SAMPLE_ROWS:
            step = DAY_SECONDS  # the log has dates only
    start, stop = find_window(source)
    days = {day for day in tally.days_set_aside if start <= day * DAY_SECONDS < stop}
    days.update((totals.times // DAY_SECONDS).tolist())
    return MergeResult(
        totals=totals,
        zones=zones,
        step_seconds=step,
        earliest=int(edges.min()),
        latest=int(edges.max()) + (DAY_SECONDS - 1 if step == DAY_SECONDS else 0),
        days_with_rows=np.array(sorted(days), "datetime64[D]"),
        rows_read=tally.rows[reasons.READ],
        set_aside=tally.set_aside,
        trips=staged,
        url=_add_sums(list(staged.files), len(splits), source, target) if source.month else "",
    )


def _add_sums(urls: list[str], splits: int, source: SourcePlan, target: Location) -> str:
    if splits == 1:
        return urls[0]  # Its map has packed it.
    grid = MonthGrid(str(source.month))
    for url in urls:
        grid.add_sums(handover.load_sums(url))
    return handover.save_month(target, source, grid.finish())


def _refuse_unnamed_counts(source: SourcePlan, staged: StagedTrips) -> None:
    """One row for each round time and zone is a count table, whatever its columns' names."""
    file = source.files[0]
    keys = replace(file.roles, total=None).columns
    others = [column for column in file.layout.columns if column not in keys]
    is_named_for_trips = file.roles.names_pickups and "time" in file.roles.time.lower()
    if not others or is_named_for_trips or file.roles.id or source.options.kind:
        return
    parts = (unpack_table(locate(url).read_bytes(), ["time", "zone"]) for url in staged.files)
    rows = pa.concat_tables(parts).unify_dictionaries()
    if len(rows.group_by(["time", "zone"]).aggregate([])) == len(rows):
        raise CabcastError(
            f"{source.name} has one row for each time and zone, like a count table. Name its "
            f"column of pickups ({list_columns(others)}) with {option('value')}. If each row "
            f"really is one trip, use {option('kind', 'trips')}."
        )
