"""Which rows of a trip log count. The others are tallied."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import span_month
from cabcast.core.columns import NO_ZONE
from cabcast.core.trips import NO_TIME, Trips
from cabcast.core.zone_ids import CITYWIDE
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.details import (
    choose_times,
    read_dropoff_times,
    read_other_times,
    read_states,
)
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.rows import read_rows, set_aside, to_local_clock
from cabcast.ingestion.merge.staged import TripBatch
from cabcast.ingestion.merge.tally import Tally
from cabcast.sources.trips.columns import TripColumns
from cabcast.sources.trips.routes import Points, read_ends, read_starts
from cabcast.sources.zones.cells import locate_cells
from cabcast.sources.zones.codes import MISSING, UNKNOWN, ZoneCodes
from cabcast.tables.arrow import is_text
from cabcast.tables.numbers import find_negatives, parse_numbers
from cabcast.tables.options import POINT
from cabcast.tables.times import UNREADABLE

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes

_BATCHES_PER_TALLY = 16
_LABELS = ("id", "vehicle", "depot")

_Areas: TypeAlias = "ZoneShapes | int | None"  # a number is a resolution of H3 cells


def read_trips(
    source: SourcePlan,
    file: FilePlan,
    part: range | None,
    shapes: "ZoneShapes | None",
    tally: Tally,
) -> Iterator[TripBatch]:
    roles, areas, name = file.roles, source.cells or shapes, file.layout.name
    pickups, dropoffs = (
        f"{name}, column {c!r}" if c else name for c in (roles.zone, roles.dropoff_zone)
    )
    zones = ZoneCodes(source.is_tlc, pickups)
    ends = ZoneCodes(source.is_tlc, dropoffs, zones)
    start, stop = find_window(source)
    faulty_rows: list[tuple[np.ndarray, ...]] = []
    for times, columns in read_rows(source, file, part, tally):
        written = to_local_clock(times, source, roles.clock or roles.time)
        others = read_other_times(columns, written, source, file)
        seconds, states = choose_times(written, others), read_states(columns, source, file, tally)
        codes = _find_pickup_zones(columns, roles, zones, areas)
        is_faulty = (seconds < start) | (seconds >= stop) | (codes < 0)
        if roles.total:
            is_faulty |= find_negatives(columns[roles.total])
        faulty = np.flatnonzero(is_faulty)
        faulty_rows.append((seconds[faulty], codes[faulty]))
        if len(faulty_rows) == _BATCHES_PER_TALLY:
            _tally_faults(faulty_rows, source, tally)
        if len(faulty) == len(seconds):
            continue
        end_codes = _find_dropoff_zones(columns, roles, ends, areas)
        came = others.get("pickup_time")
        starts = seconds if came is None else np.where(came == NO_TIME, seconds, came)
        trips = Trips(
            tuple(zones.zones),
            codes,
            seconds,
            read_dropoff_times(columns, np.where(is_faulty, 0, starts), source, file),
            np.maximum(end_codes, NO_ZONE),
            parse_numbers(columns[roles.total], file.decimal)
            if roles.total
            else np.full(len(seconds), np.nan),
        )
        is_kept = ~is_faulty
        labels = {role: columns[own] for role in _LABELS if (own := getattr(roles, role))}
        yield TripBatch(
            trips.select(is_kept),
            {
                role: cells.filter(is_kept) if len(faulty) else cells
                for role, cells in labels.items()
            },
            {name: own[is_kept] for name, own in others.items()},
            None if states is None else states[is_kept],
        )
    _tally_faults(faulty_rows, source, tally)


def _tally_faults(rows: list[tuple[np.ndarray, ...]], source: SourcePlan, tally: Tally) -> None:
    """Gives each gathered row its reason, and empties the list."""
    if not rows:
        return
    seconds, codes = map(np.concatenate, zip(*rows, strict=True))
    start, stop = span_month(source.month) if source.month else find_window(source)
    faults = {
        reasons.OUTSIDE_MONTH: (seconds < start) | (seconds >= stop),
        reasons.FUTURE: seconds >= find_window(source)[1],
        reasons.NO_ZONE: codes == MISSING,
        reasons.UNKNOWN_ZONE: codes == UNKNOWN,
        reasons.REVERSAL: codes >= 0,
    }
    set_aside(tally, seconds, faults)
    rows.clear()


def find_window(source: SourcePlan) -> tuple[int, int]:
    """The seconds in which a row can count. A month keeps only sums, so it takes no bookings."""
    if not source.month:
        return UNREADABLE + 1, -UNREADABLE - 1
    start, stop = span_month(source.month)
    return start, min(stop, source.now + 1)


def _find_pickup_zones(
    columns: dict[str, pa.Array], roles: TripColumns, zones: ZoneCodes, areas: _Areas
) -> np.ndarray:
    if roles.zone:
        return zones.encode(columns[roles.zone])
    if roles.route:
        return _place_points(read_starts(columns[roles.route]), zones, areas)
    if roles.longitude and roles.latitude:
        lon, lat = columns[roles.longitude], columns[roles.latitude]
        return _place_points((_read_degrees(lon), _read_degrees(lat)), zones, areas)
    return zones.encode_texts([CITYWIDE]).repeat(len(columns[roles.time]))


def _find_dropoff_zones(
    columns: dict[str, pa.Array], roles: TripColumns, zones: ZoneCodes, areas: _Areas
) -> np.ndarray:
    if roles.dropoff_zone:
        return zones.encode(columns[roles.dropoff_zone])
    if roles.dropoff_point:
        return _place_points(read_starts(columns[roles.dropoff_point]), zones, areas)
    if roles.route:
        return _place_points(read_ends(columns[roles.route]), zones, areas)
    if roles.dropoff_longitude and roles.dropoff_latitude:
        lon, lat = columns[roles.dropoff_longitude], columns[roles.dropoff_latitude]
        return _place_points((_read_degrees(lon), _read_degrees(lat)), zones, areas)
    return np.full(len(columns[roles.time]), MISSING)


def _place_points(points: Points, zones: ZoneCodes, areas: _Areas) -> np.ndarray:
    assert areas
    if isinstance(areas, int):
        places, ids = locate_cells(*points, areas)
    else:
        places, ids = areas.locate(*points), list(areas.zones)
    # A point in no zone gets the place -1, and so the last code.
    found = np.append(zones.encode_texts(ids), np.int16(UNKNOWN))[places]
    found[np.isnan(np.add(*points))] = MISSING
    return found


def _read_degrees(column: pa.Array) -> np.ndarray:
    """Degrees have no thousands, so either mark is the decimal one."""
    return parse_numbers(
        pc.replace_substring(column, ",", ".") if is_text(column) else column, POINT
    )
