"""What a log says of a trip besides its pickup. No fault in these sets a row aside."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import concatenate
from cabcast.core.trips import NO_TIME, LoggedTrips, Trips
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.result import TripLog
from cabcast.ingestion.merge.rows import to_local_clock
from cabcast.sources.trips.columns import TripColumns
from cabcast.tables.arrow import factorize, to_numpy
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.options import POINT
from cabcast.tables.text import clean, is_blank
from cabcast.tables.times import Times, add_clock, parse_times

_LONGEST_BLANK = 4


def read_dropoff_times(
    columns: dict[str, pa.Array], pickups: np.ndarray, source: SourcePlan, file: FilePlan
) -> np.ndarray:
    roles = file.roles
    if column := roles.seconds or roles.minutes:
        seconds = parse_numbers(columns[column], file.decimal) * (1 if roles.seconds else 60)
        is_known = np.abs(seconds) < 1e9
        return np.where(is_known, pickups + np.where(is_known, seconds, 0).astype(int), NO_TIME)
    if not roles.dropoff_time:
        return np.full(len(pickups), NO_TIME)
    written = columns[roles.dropoff_time]
    if not file.is_dropoff_a_clock:
        return to_local_clock(parse_times(written, source.date_order), source, roles.dropoff_time)
    if roles.dropoff_date:
        times = add_clock(parse_times(columns[roles.dropoff_date], source.date_order), written)
        return to_local_clock(times, source, roles.dropoff_time)
    clocks = add_clock(Times(pickups // DAY_SECONDS * DAY_SECONDS), written)
    seconds = to_local_clock(clocks, source, roles.dropoff_time)
    # A time of day alone is the first such time after the pickup.
    return np.where(seconds == NO_TIME, NO_TIME, pickups + (seconds - pickups) % DAY_SECONDS)


def log_trips(trips: Trips, columns: dict[str, pa.Array], roles: TripColumns) -> TripLog:
    """The trips with their ids and vehicles, which from here on are only hashes."""
    ids, vehicles, depots = (
        _spell(columns[name]) if name else pa.nulls(len(trips), pa.string())
        for name in (roles.id, roles.vehicle, roles.depot)
    )
    logged = LoggedTrips(**vars(trips), ids=_hash(ids), vehicles=_hash(vehicles))
    digits = pc.extract_regex(ids.drop_null(), r"(?P<number>\d{1,18})$")
    numbers = to_numpy(pc.struct_field(digits, 0).cast(pa.float64()), np.inf)
    numbers_of_depots, names = factorize(depots)
    return TripLog(
        logged,
        numbers_of_depots,
        tuple("" if is_blank(name) else clean(name) for name in names),
        float(numbers.max(initial=0)),
        pc.min(pc.utf8_length(ids)).as_py() or 0,
    )


def join_logs(logs: Sequence[TripLog]) -> TripLog:
    depots = sorted({depot for log in logs for depot in log.depots})
    numbers = [np.searchsorted(depots, log.depots)[log.depot_numbers] for log in logs]
    return replace(
        logs[0],
        trips=concatenate([log.trips for log in logs]).drop_unused_zones(),
        depot_numbers=np.concatenate(numbers).astype(np.int32),
        depots=tuple(depots),
        highest_id=max(log.highest_id for log in logs),
        shortest_id=min(log.shortest_id for log in logs),
    )


def _spell(column: pa.Array) -> pa.Array:
    """The same text for 7 in Parquet, and for 7.0 and 007 in CSV."""
    if pa.types.is_floating(column.type):
        numbers = parse_numbers(column, POINT)
        is_whole = (numbers % 1 == 0) & (np.abs(numbers) < 2**63)
        column = pa.array(np.where(is_whole, numbers, 0).astype(np.int64), mask=~is_whole)
    text = pc.ascii_trim(column.cast(pa.string()), ' \t\r"')
    return pc.replace_substring_regex(text, r"^0*(\d+)(?:[.,]0+)?$", r"\1")


def _hash(column: pa.Array) -> np.ndarray:
    codes, texts = factorize(column)
    hashes = [
        0
        if len(text) <= _LONGEST_BLANK and is_blank(text)
        else xxhash.xxh3_64_intdigest(text.casefold().encode())
        for text in texts
    ]
    return np.array(hashes, np.uint64)[codes]
