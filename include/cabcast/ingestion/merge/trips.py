"""The map and the reduce for trips: each row is one pickup."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS, find_resolution, span_month
from cabcast.core.columns import NO_ZONE, repeat_value
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.packing import pack, unpack
from cabcast.core.serialization import Arrays
from cabcast.core.trips import Trips
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.combiner import Combiner, PartialSums, add_sums
from cabcast.ingestion.merge.details import join_logs, log_trips, read_dropoff_times
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.result import MergeResult, TripLog
from cabcast.ingestion.merge.rows import read_rows, set_aside, to_local_clock
from cabcast.ingestion.merge.tally import Tally
from cabcast.sources.zones.codes import MISSING, UNKNOWN, ZoneCodes, check_zone_count
from cabcast.tables.arrow import is_text
from cabcast.tables.numbers import find_negatives, parse_numbers
from cabcast.tables.options import POINT
from cabcast.tables.text import list_columns
from cabcast.tables.times import UNREADABLE

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes

_BATCHES_PER_TALLY = 16
_TELLING_ROWS = 10  # fewer may all lie on round times by chance


@dataclass(frozen=True)
class _Mapped:
    """A split's sums if its source is summed, and else its trips."""

    sums: PartialSums
    logs: list[TripLog]
    counts: list[Counts]  # of the logs, by five minutes
    edges: list[int]  # exact times, the first and the last among them


def count_trips(
    source: SourcePlan,
    file: FilePlan,
    part: range | None,
    shapes: "ZoneShapes | None",
    tally: Tally,
) -> Arrays:
    roles = file.roles
    zones = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {roles.zone!r}")
    ends = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {roles.dropoff_zone!r}", zones)
    start, stop = _find_window(source)
    combiner, logs, slots, edges = Combiner(), [], [], []
    faulty_rows: list[tuple[np.ndarray, ...]] = []
    for times, columns in read_rows(source, file, part, tally):
        seconds = to_local_clock(times, source, roles.clock or roles.time)
        codes = _find_zones(columns, (roles.zone, roles.longitude, roles.latitude), zones, shapes)
        is_faulty = (seconds < start) | (seconds >= stop) | (codes < 0)
        if roles.total:
            is_faulty |= find_negatives(columns[roles.total])
        faulty = np.flatnonzero(is_faulty)
        faulty_rows.append((seconds[faulty], codes[faulty]))
        if len(faulty_rows) == _BATCHES_PER_TALLY:
            _tally_faults(faulty_rows, start, stop, tally)
        if len(faulty) == len(seconds):
            continue
        end_codes = _find_dropoff_zones(columns, file, ends, shapes)
        trips = Trips(
            tuple(zones.zones),
            codes.astype(np.int32),
            seconds,
            read_dropoff_times(columns, np.where(is_faulty, 0, seconds), source, file),
            np.maximum(end_codes, NO_ZONE, dtype=np.int32),
            parse_numbers(columns[roles.total], file.decimal)
            if roles.total
            else np.full(len(seconds), np.nan),
        ).select(~is_faulty)
        edges += [int(trips.times.min()), int(trips.times.max())]
        if source.is_summed:
            combiner.add(trips)
        else:
            logs.append(log_trips(trips, columns, ~is_faulty, roles))
            once = repeat_value(np.int64(1), len(trips))
            slots.append(
                Counts(trips.zones, trips.zone_codes, trips.times, once).sum_by(SLOT_SECONDS)
            )
    _tally_faults(faulty_rows, start, stop, tally)
    return {"trips": np.asarray(pack(_Mapped(combiner.finish(), logs, slots, edges)))}


def add_trips(source: SourcePlan, splits: Sequence[Arrays], tally: Tally) -> MergeResult:
    mapped = [unpack(split["trips"].data, _Mapped) for split in splits]
    sums, log = None, None
    if source.is_summed:
        sums, counts = add_sums([each.sums for each in mapped])
    else:
        log = join_logs([part for each in mapped for part in each.logs])
        counts = concatenate_counts([part for each in mapped for part in each.counts])
        counts = counts.drop_unused_zones().sum_by(SLOT_SECONDS)
    check_zone_count(len((sums or counts).zones), source.name)
    edges = np.array([edge for each in mapped for edge in each.edges])
    starts = counts.times[np.append(True, np.diff(counts.times) > 0)]
    step = SLOT_SECONDS
    grain = find_resolution(np.r_[starts, edges])
    if not source.month and grain > SLOT_SECONDS:
        cells = sums.cells if sums else len(counts)
        if counts.pickups.sum() == cells >= (2 if grain == DAY_SECONDS else _TELLING_ROWS):
            _refuse_unnamed_counts(source)
        if grain == DAY_SECONDS and tally.rows[reasons.READ] >= _TELLING_ROWS:
            step = DAY_SECONDS  # the log has dates only
    start, stop = _find_window(source)
    days = {day for day in tally.days_set_aside if start <= day * DAY_SECONDS < stop}
    days.update((starts // DAY_SECONDS).tolist())
    return MergeResult(
        counts=counts,
        step_seconds=step,
        is_count_table=False,
        earliest=int(edges.min()),
        latest=int(edges.max()) + (DAY_SECONDS - 1 if step == DAY_SECONDS else 0),
        days_with_rows=np.array(sorted(days), "datetime64[D]"),
        rows_read=tally.rows[reasons.READ],
        set_aside=tally.set_aside,
        log=log,
        sums=sums,
    )


def _tally_faults(rows: list[tuple[np.ndarray, ...]], start: int, stop: int, tally: Tally) -> None:
    """Gives each gathered row its reason, and empties the list."""
    if not rows:
        return
    seconds, codes = map(np.concatenate, zip(*rows, strict=True))
    faults = {
        reasons.OUTSIDE_MONTH: (seconds < start) | (seconds >= stop),
        reasons.NO_ZONE: codes == MISSING,
        reasons.UNKNOWN_ZONE: codes == UNKNOWN,
        reasons.REVERSAL: codes >= 0,
    }
    set_aside(tally, seconds, faults)
    rows.clear()


def _find_window(source: SourcePlan) -> tuple[int, int]:
    """The seconds in which a row can count. With no month, that is any readable time."""
    return span_month(source.month) if source.month else (UNREADABLE + 1, -UNREADABLE - 1)


def _find_dropoff_zones(
    columns: dict[str, pa.Array], file: FilePlan, zones: ZoneCodes, shapes: "ZoneShapes | None"
) -> np.ndarray:
    roles = file.roles
    place = (roles.dropoff_zone, roles.dropoff_longitude, roles.dropoff_latitude)
    if not any(place):
        return np.full(len(columns[roles.time]), MISSING)
    return _find_zones(columns, place, zones, shapes)


def _find_zones(
    columns: dict[str, pa.Array],
    place: tuple[str | None, ...],
    zones: ZoneCodes,
    shapes: "ZoneShapes | None",
) -> np.ndarray:
    """`place` names the columns of the zone, the longitude and the latitude."""
    zone, *point = place
    if zone:
        return zones.encode(columns[zone])
    assert shapes
    longitudes, latitudes = (_read_degrees(columns[str(name)]) for name in point)
    # A point in no shape gets the place -1, and so the last code.
    codes = np.append(zones.encode_texts(list(shapes.zones)), np.int16(UNKNOWN))
    found = codes[shapes.locate(longitudes, latitudes)]
    found[np.isnan(longitudes + latitudes)] = MISSING
    return found


def _read_degrees(column: pa.Array) -> np.ndarray:
    """Degrees have no thousands, so either mark is the decimal one."""
    return parse_numbers(
        pc.replace_substring(column, ",", ".") if is_text(column) else column, POINT
    )


def _refuse_unnamed_counts(source: SourcePlan) -> None:
    """One row for each round time and zone is a count table, whatever its columns' names."""
    file = source.files[0]
    keys = replace(file.roles, total=None).columns
    others = [column for column in file.layout.columns if column not in keys]
    is_named_for_trips = file.roles.names_pickups and "time" in file.roles.time.lower()
    if others and not (is_named_for_trips or file.roles.id or source.options.kind):
        raise CabcastError(
            f"{source.name} has one row for each time and zone, like a count table. Name its "
            f"column of pickups ({list_columns(others)}) with --value. If each row really is one "
            "trip, use --kind trips."
        )
