"""Which rows of a trip log count. The others are tallied."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import span_month
from cabcast.core.columns import NO_ZONE
from cabcast.core.trips import NO_TIME, Trips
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
from cabcast.sources.zones.codes import MISSING, UNKNOWN, ZoneCodes
from cabcast.tables.arrow import is_text
from cabcast.tables.numbers import find_negatives, parse_numbers
from cabcast.tables.options import POINT
from cabcast.tables.times import UNREADABLE

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes

_BATCHES_PER_TALLY = 16
_LABELS = ("id", "vehicle", "depot")


def read_trips(
    source: SourcePlan,
    file: FilePlan,
    part: range | None,
    shapes: "ZoneShapes | None",
    tally: Tally,
) -> Iterator[TripBatch]:
    roles = file.roles
    zones = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {roles.zone!r}")
    ends = ZoneCodes(source.is_tlc, f"{file.layout.name}, column {roles.dropoff_zone!r}", zones)
    start, stop = find_window(source)
    faulty_rows: list[tuple[np.ndarray, ...]] = []
    for times, columns in read_rows(source, file, part, tally):
        written = to_local_clock(times, source, roles.clock or roles.time)
        others = read_other_times(columns, written, source, file)
        seconds, states = choose_times(written, others), read_states(columns, source, file, tally)
        codes = _find_zones(columns, (roles.zone, roles.longitude, roles.latitude), zones, shapes)
        is_faulty = (seconds < start) | (seconds >= stop) | (codes < 0)
        if roles.total:
            is_faulty |= find_negatives(columns[roles.total])
        faulty = np.flatnonzero(is_faulty)
        faulty_rows.append((seconds[faulty], codes[faulty]))
        if len(faulty_rows) == _BATCHES_PER_TALLY:
            _tally_faults(faulty_rows, source, tally)
        if len(faulty) == len(seconds):
            continue
        end_codes = _find_dropoff_zones(columns, file, ends, shapes)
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
        labels = {role: columns[name] for role in _LABELS if (name := getattr(roles, role))}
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
