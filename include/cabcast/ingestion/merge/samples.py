"""What a file's first rows settle for all of its splits."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.orders import NO_STATE
from cabcast.core.wording import option
from cabcast.filesystem import locate
from cabcast.sources.kinds import may_hold_hours
from cabcast.sources.trips.columns import TripColumns
from cabcast.sources.trips.routes import read_starts
from cabcast.sources.trips.states import read_status
from cabcast.tables import roles
from cabcast.tables.arrow import factorize, is_text
from cabcast.tables.batches import read_batches, read_types
from cabcast.tables.layout import Layout
from cabcast.tables.numbers import choose_decimal, parse_numbers
from cabcast.tables.opening import PARQUET, PLAIN, WORKBOOK
from cabcast.tables.options import COMMA, DATE_ORDERS, NO_COLUMN, POINT, name_column
from cabcast.tables.times import UNREADABLE, parse_times

_SAMPLE_ROWS, _SAMPLE_BYTES = 2000, 1 << 16
_CLOCK = re.compile(r"(?i)\s*\d\d?:\d\d[\d:.,]*\s*([ap]m)?\s*")
_AGREEING_SHARE = 0.9


def read_sample(layout: Layout, columns: Sequence[str]) -> dict[str, pa.Array]:
    """The first rows of those columns that need a look. Parquet's own types need none."""
    if types := read_types(layout):
        typed = (pa.types.is_timestamp, pa.types.is_floating)
        columns = [name for name in columns if not any(test(types[name]) for test in typed)]
    return read_first_rows(layout, columns) if columns else {}


def estimate_text_rows(layout: Layout) -> int:
    """Those of a CSV file, by how the start of its text packs."""
    if layout.format in (PARQUET, WORKBOOK) or layout.fields:
        return 0
    with layout.open_text() as stream:
        text = stream.read(_SAMPLE_BYTES)
    stored = text if layout.format == PLAIN else zlib.compress(text)
    return locate(layout.url).size() * text.count(layout.line_end.encode()) // len(stored)


def holds_clocks(column: pa.Array) -> bool:
    return any(map(_CLOCK.fullmatch, factorize(column)[1]))


def holds_dates(column: pa.Array) -> bool:
    """Whether it has dates, and none with a time of day."""
    seconds = np.concatenate([parse_times(column, order).seconds for order in DATE_ORDERS])
    seconds = seconds[seconds != UNREADABLE]
    return bool(len(seconds)) and not np.any(seconds % DAY_SECONDS)


def holds_routes(layout: Layout, column: str) -> bool:
    """A column called `route` is as often a line's name."""
    sample = read_first_rows(layout, [column])
    return bool(sample) and not np.isnan(read_starts(sample[column])[0]).all()


def ask_for_clock(layout: Layout, found: TripColumns) -> None:
    """Refuses a table of dates alone if a column that has no role holds times of day."""
    others = layout.list_others(found.taken.values())
    keys = [name for name in (found.time, found.zone) if name]
    sample = read_first_rows(layout, [*keys, *others]) if others else {}
    rows = list(zip(*(sample[name].to_pylist() for name in keys if sample), strict=True))
    if not rows or (found.count and len(set(rows)) < len(rows)):
        return  # Counts that repeat a date and a zone are refused later, with closer advice.
    for column in others:
        if holds_clocks(sample[column]) or may_hold_hours(column, sample[column]):
            raise CabcastError(
                f"{layout.name}: column {found.time!r} has dates alone, and column {column!r} has "
                f"times of day. If those are the pickups', use {name_column('clock', column)}. To "
                f"count by the day, use {name_column('clock', NO_COLUMN)}."
            )


def holds_statuses(layout: Layout, column: str) -> bool:
    """A column called `state` is as often part of an address."""
    sample = read_first_rows(layout, [column])
    words = factorize(sample[column])[1] if sample else []
    return any(read_status(word, {}) not in (None, NO_STATE) for word in words)


def guess_decimal(columns: Sequence[pa.Array], separator: str) -> str:
    """Amounts like 12.500 count no trip more or less, so doubt about them refuses no file."""
    texts = [column for column in columns if is_text(column)]
    try:
        return choose_decimal(texts[0], texts[1:], separator, "") if texts else POINT
    except CabcastError:
        return COMMA if separator == ";" else POINT


def check_hours(layout: Layout, time: str, timezone: str | None) -> None:
    """Refuses times in UTC that a column of hours shows to be on the local clock already."""
    hour = roles.HOUR.pick([column for column in layout.columns if column != time])
    if not (hour and (sample := read_first_rows(layout, [time, hour]))):
        return
    times, hours = parse_times(sample[time], None), parse_numbers(sample[hour], POINT)
    if times.is_zoned is None or np.any(times.offsets):
        return

    def agrees(seconds: np.ndarray) -> bool:
        return bool(np.mean(seconds // HOUR_SECONDS % 24 == hours) >= _AGREEING_SHARE)

    if agrees(times.seconds) and not (timezone and agrees(times.move_to(timezone))):
        raise CabcastError(
            f"{layout.name}: column {time!r} would be moved from UTC, but column {hour!r} has its "
            f"hours as they stand. If that is the local clock, use {option('clock', 'local')}. If "
            f"both are in UTC, use {option('clock', 'utc')}."
        )


def read_first_rows(layout: Layout, columns: Sequence[str]) -> dict[str, pa.Array]:
    for batch in read_batches(layout, columns, optional=True):
        if len(batch.columns[0]):
            rows = (column.slice(0, _SAMPLE_ROWS) for column in batch.columns)
            return dict(zip(columns, rows, strict=True))
    return {}
