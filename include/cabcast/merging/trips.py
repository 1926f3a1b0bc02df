"""The map and the reduce for trips: each row is one pickup."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.errors import CabcastError
from cabcast.files.arrays import Arrays
from cabcast.merging import tally as reasons
from cabcast.merging.cells import Cells, RunningSums, add_cells
from cabcast.merging.counted import DAY_SECONDS, SLOT_SECONDS, Counted
from cabcast.merging.plan import FilePlan, SourcePlan
from cabcast.merging.rows import read_rows, set_aside, to_local_clock, unite_zones
from cabcast.merging.tally import Tally
from cabcast.sources.trips_columns import Roles
from cabcast.sources.trips_zones import MISSING, UNKNOWN, ZoneCodes
from cabcast.tables.arrow import is_text
from cabcast.tables.numbers import find_negatives, parse_numbers
from cabcast.tables.options import POINT
from cabcast.tables.text import list_columns
from cabcast.tables.times import UNREADABLE

if TYPE_CHECKING:
    from cabcast.sources.zones_shapes import ZoneShapes

_BATCHES_PER_TALLY = 16
_TELLING_ROWS = 10  # fewer may all lie on round times by chance


def count_trips(
    source: SourcePlan,
    file: FilePlan,
    part: range | None,
    shapes: "ZoneShapes | None",
    tally: Tally,
) -> Arrays:
    roles = file.roles
    zones = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {roles.zone!r}")
    start, stop = _span_month(source.month)
    sums = RunningSums()
    faulty_rows: list[tuple[np.ndarray, ...]] = []
    for times, columns in read_rows(source, file, part, tally):
        seconds = to_local_clock(times, source)
        codes = _find_zones(columns, roles, zones, shapes)
        is_faulty = (seconds < start) | (seconds >= stop) | (codes < 0)
        if roles.total:
            is_faulty |= find_negatives(columns[roles.total])
        faulty, counts = np.flatnonzero(is_faulty), ~is_faulty
        sums.add(seconds[counts], codes[counts])
        faulty_rows.append((seconds[faulty], codes[faulty]))
        if len(faulty_rows) == _BATCHES_PER_TALLY:
            _tally_faults(faulty_rows, start, stop, tally)
    _tally_faults(faulty_rows, start, stop, tally)
    arrays = sums.finish()
    return arrays and arrays | {"zones": zones.list_used(arrays["zone_codes"])}


def add_trips(source: SourcePlan, splits: Sequence[Arrays], tally: Tally) -> Counted:
    splits = [split for split in splits if "slots" in split]
    zones, cells = _add_splits(splits, source.name)
    edges = np.concatenate([split["edges"] for split in splits])
    starts = cells.slots * SLOT_SECONDS
    step = SLOT_SECONDS
    grain = np.gcd.reduce(np.r_[starts, edges, DAY_SECONDS])
    if not source.month and grain > SLOT_SECONDS:
        _refuse_unnamed_counts(source, cells, 2 if grain == DAY_SECONDS else _TELLING_ROWS)
        if grain == DAY_SECONDS and tally.rows[reasons.READ] >= _TELLING_ROWS:
            step = DAY_SECONDS  # the log has dates only
    start, stop = _span_month(source.month)
    days = {day for day in tally.days_set_aside if start <= day * DAY_SECONDS < stop}
    days.update((starts // DAY_SECONDS).tolist())
    return Counted(
        times=starts.repeat(cells.sizes),
        zone_codes=cells.zone_codes.astype(np.int32),
        pickups=cells.pickups.astype(np.int64),
        zones=zones,
        step_seconds=step,
        is_count_table=False,
        earliest=int(edges.min()),
        latest=int(edges.max()) + (DAY_SECONDS - 1 if step == DAY_SECONDS else 0),
        days_with_rows=np.array(sorted(days), "datetime64[D]"),
        rows_read=tally.rows[reasons.READ],
        set_aside=tally.set_aside,
    )


def _add_splits(splits: Sequence[Arrays], name: str) -> tuple[tuple[str, ...], Cells]:
    zones, code_lists = unite_zones(splits, name)
    parts = [
        Cells(split["slots"], split["sizes"], codes, split["pickups"])
        for split, codes in zip(splits, code_lists, strict=True)
    ]
    return zones, add_cells(parts)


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


def _span_month(month: str | None) -> tuple[int, int]:
    """The seconds in which a row can count. With no month, that is any readable time."""
    if not month:
        return UNREADABLE + 1, -UNREADABLE - 1
    start, stop = (np.datetime64(month) + np.arange(2)).astype("M8[s]").astype(np.int64).tolist()
    return start, stop


def _find_zones(
    columns: dict[str, pa.Array], roles: Roles, zones: ZoneCodes, shapes: "ZoneShapes | None"
) -> np.ndarray:
    if roles.zone:
        return zones.encode(columns[roles.zone])
    assert shapes
    longitudes, latitudes = (
        _read_degrees(columns[str(role)]) for role in (roles.longitude, roles.latitude)
    )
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


def _refuse_unnamed_counts(source: SourcePlan, cells: Cells, telling_rows: int) -> None:
    """One row for each round time and zone is a count table, whatever its columns' names."""
    file = source.files[0]
    keys = replace(file.roles, total=None).columns
    others = [column for column in file.layout.columns if column not in keys]
    is_grid = len(cells.pickups) >= telling_rows and cells.pickups.max() == 1
    is_named_for_trips = file.roles.names_pickups and "time" in file.roles.time.lower()
    if is_grid and others and not is_named_for_trips:
        raise CabcastError(
            f"{source.name} has one row for each time and zone, like a count table. Name its "
            f"column of pickups ({list_columns(others)}) with --value. If each row really is one "
            "trip, call the column of times pickup_time."
        )
