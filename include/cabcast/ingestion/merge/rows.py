"""What trips and counts share: reading a split's times and zones, and setting rows aside."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS
from cabcast.ingestion.merge import tally as reasons
from cabcast.ingestion.merge.plan import FilePlan, SourcePlan
from cabcast.ingestion.merge.tally import Tally, check_malformed
from cabcast.tables.arrow import factorize
from cabcast.tables.batches import read_batches
from cabcast.tables.options import LOCAL_CLOCK, UTC_CLOCK
from cabcast.tables.roles import is_in_utc
from cabcast.tables.times import UNREADABLE, Times, add_clock, parse_times, require_timezone

_HOPELESS_ROWS = 200_000  # past so many malformed ones, a split need not be read to its end


def read_rows(
    source: SourcePlan, file: FilePlan, part: range | None, tally: Tally
) -> Iterator[tuple[Times, dict[str, pa.Array]]]:
    """Each batch's times, and its columns by name."""
    roles = file.roles
    types = file.types if source.uses_kernel else None
    for batch in read_batches(file.layout, roles.columns, part, extras=roles.extras, types=types):
        columns = dict(zip(roles.columns + roles.extras, batch.columns, strict=True))
        rows = len(columns[roles.time])
        tally.rows[reasons.READ] += rows + len(batch.malformed) + batch.notes
        tally.rows[reasons.NOTE] += batch.notes
        if batch.malformed:
            tally.rows[reasons.MALFORMED] += len(batch.malformed)
            tally.examples.setdefault(reasons.MALFORMED, batch.malformed[0])
            if tally.rows[reasons.MALFORMED] > _HOPELESS_ROWS:
                check_malformed(tally, source)
        if not rows:
            continue
        times = parse_times(columns[roles.time], source.date_order)
        tally.clues += times.clues
        if roles.clock:
            times = add_clock(times, columns[roles.clock])
        if reasons.NO_TIME not in tally.examples and times.seconds.min() == UNREADABLE:
            row = int(times.seconds.argmin())
            cells = (columns[name].slice(row, 1) for name in (roles.time, roles.clock) if name)
            tally.examples[reasons.NO_TIME] = " ".join(factorize(c)[1][0][:60] for c in cells)
        yield times, columns


def to_local_clock(times: Times, source: SourcePlan, column: str) -> np.ndarray:
    if source.options.clock == LOCAL_CLOCK or column in source.date_columns:
        return times.seconds
    if source.options.clock == UTC_CLOCK or is_in_utc(column):
        times = times.in_utc()
    if times.is_zoned is None or not times.is_zoned.any():
        return times.seconds
    return times.move_to(require_timezone(source.timezone, source.name))


def set_aside(tally: Tally, seconds: np.ndarray, faults: dict[str, np.ndarray]) -> None:
    """Tallies rows that do not count, each under the first fault that it has."""
    left = seconds != UNREADABLE
    tally.rows[reasons.NO_TIME] += len(left) - int(np.count_nonzero(left))
    days, rows = np.unique(seconds[left] // DAY_SECONDS, return_counts=True)
    tally.days_set_aside.update(dict(zip(days.tolist(), rows.tolist(), strict=True)))
    for reason, has_fault in faults.items():
        tally.rows[reason] += int(np.count_nonzero(left & has_fault))
        left &= ~has_fault
