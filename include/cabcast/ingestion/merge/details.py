"""What a log says of a trip besides its pickup. No fault in these sets a row aside."""

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.trips import NO_TIME
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.rows import to_local_clock
from cabcast.tables.numbers import parse_numbers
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


def read_other_times(
    columns: dict[str, pa.Array], source: SourcePlan, file: FilePlan
) -> dict[str, np.ndarray]:
    """By their names in a record. Only their order matters, so `updated` needs no time zone."""
    if not file.roles.updated:
        return {}
    times = parse_times(columns[file.roles.updated], source.date_order)
    return {"updated_time": times.move_to("UTC")}
