"""What a log says of a trip besides its pickup. No fault in these sets a row aside."""

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.orders import NO_STATE
from cabcast.core.trips import NO_TIME
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.rows import to_local_clock
from cabcast.ingestion.merge.tally import Tally
from cabcast.sources.trips.states import read_cancellation, read_status
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.text import fold, read_text
from cabcast.tables.times import Times, add_clock, parse_times

_MOST_UNKNOWN_WORDS = 100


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
    columns: dict[str, pa.Array], written: np.ndarray, source: SourcePlan, file: FilePlan
) -> dict[str, np.ndarray]:
    """By their names in a record. `written` are those of the column of times."""
    roles, found = file.roles, {}
    for role in ("pickup", "wanted", "booked"):
        if column := getattr(roles, role):
            date = getattr(roles, f"{role}_date", None)
            times = parse_times(columns[date or column], source.date_order)
            times = add_clock(times, columns[column]) if date else times
            is_same = column == roles.time
            found[f"{role}_time"] = written if is_same else to_local_clock(times, source, column)
    if roles.wanted and not roles.pickup:
        found = {"pickup_time": written} | found
    if roles.updated:  # Only their order matters, so they need no time zone.
        found["updated_time"] = parse_times(columns[roles.updated], source.date_order).move_to(
            "UTC"
        )
    return found


def choose_times(written: np.ndarray, others: dict[str, np.ndarray]) -> np.ndarray:
    """A row counts at the last that it has of when it was booked, wanted and picked up."""
    for name in ("pickup_time", "wanted_time", "booked_time"):
        if name in others:
            written = np.where(written == NO_TIME, others[name], written)
    return written


def read_states(
    columns: dict[str, pa.Array], source: SourcePlan, file: FilePlan, tally: Tally
) -> np.ndarray | None:
    """Words that are not known are tallied, so that all of them can be asked about at once."""
    if not (column := file.roles.status or file.roles.cancelled):
        return None
    read = read_status if file.roles.status else read_cancellation
    taught = {fold(word): state for word, state in source.options.statuses.items()}
    codes, words = read_text(columns[column], f"{file.layout.name}, column {column!r},")
    states = [read(word, taught) for word in words]
    for word, state, rows in zip(words, states, np.bincount(codes).tolist(), strict=True):
        if state is None and (word in tally.statuses or len(tally.statuses) < _MOST_UNKNOWN_WORDS):
            tally.statuses[word] += rows
    return np.array([NO_STATE if state is None else state for state in states], np.int8)[codes]
