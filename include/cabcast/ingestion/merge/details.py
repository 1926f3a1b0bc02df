"""What a log says of a trip besides its pickup. No fault in these sets a row aside."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.packing import PackedRows
from cabcast.core.trips import NO_TIME, Trips
from cabcast.ingestion.merge.labels import find_highest_number, hash_texts, spell
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.result import DepotTrips, TripLog
from cabcast.ingestion.merge.rows import to_local_clock
from cabcast.sources.trips.columns import TripColumns
from cabcast.tables.arrow import factorize
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.text import clean, is_blank
from cabcast.tables.times import Times, add_clock, parse_times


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


def log_trips(
    trips: Trips, batch: dict[str, pa.Array], is_kept: np.ndarray, roles: TripColumns
) -> TripLog:
    """The trips with their ids, vehicles and depots. They are the batch's kept rows."""
    labels = filter(None, (roles.id, roles.vehicle, roles.depot))
    columns = batch if is_kept.all() else {name: batch[name].filter(is_kept) for name in labels}
    none = pa.nulls(len(trips), pa.string())
    ids, vehicles = (spell(columns[name]) if name else none for name in (roles.id, roles.vehicle))
    codes, written = factorize(columns[roles.depot] if roles.depot else none)
    spelt = spell(pa.array(written, pa.string())).to_pylist()
    names = ["" if is_blank(name) else clean(name) for name in spelt]
    depots = hash_texts(pa.array(names, pa.string()))
    rows = DepotTrips(
        **vars(trips), ids=hash_texts(ids), vehicles=hash_texts(vehicles), depots=depots[codes]
    )
    is_whole = roles.id and pa.types.is_integer(columns[roles.id].type)
    return TripLog(
        [PackedRows.of(rows)],
        _name_depots(zip(depots.tolist(), names, strict=True)),
        find_highest_number(columns[str(roles.id)] if is_whole else ids),
        pc.min(pc.utf8_length(ids)).as_py() or 0,
    )


def join_logs(logs: Sequence[TripLog]) -> TripLog:
    return TripLog(
        [piece for log in logs for piece in log.pieces],
        _name_depots(depot for log in logs for depot in log.depots.items()),
        max(log.highest_id for log in logs),
        min(log.shortest_id for log in logs),
    )


def _name_depots(spellings: Iterable[tuple[int, str]]) -> dict[int, str]:
    """Each by the first of its spellings in the alphabet, so that the rows' order is no matter."""
    return dict(sorted(spellings, key=lambda spelling: spelling[1], reverse=True))
