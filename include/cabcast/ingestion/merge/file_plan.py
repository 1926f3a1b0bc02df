"""How one file is read, as far as its columns and its first rows show."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.orders import NO_STATE
from cabcast.core.wording import option
from cabcast.filesystem import locate
from cabcast.sources.kinds import may_hold_hours
from cabcast.sources.trips.columns import TripColumns, find_trip_columns
from cabcast.sources.trips.routes import read_starts
from cabcast.sources.trips.states import read_status
from cabcast.tables.arrow import factorize, is_text
from cabcast.tables.batches import read_batches, read_types
from cabcast.tables.layout import Layout
from cabcast.tables.numbers import choose_decimal, parse_numbers
from cabcast.tables.opening import PARQUET, PLAIN, WORKBOOK
from cabcast.tables.options import COMMA, DATE_ORDERS, NO_COLUMN, POINT, ReadOptions, name_column
from cabcast.tables.roles import HOUR
from cabcast.tables.text import fold
from cabcast.tables.times import UNREADABLE, parse_times

_SAMPLE_ROWS, _SAMPLE_BYTES = 2000, 1 << 16
_CLOCK = re.compile(r"(?i)\s*\d\d?:\d\d[\d:.,]*\s*([ap]m)?\s*")
_AGREEING_SHARE = 0.9


@dataclass(frozen=True)
class FilePlan:
    layout: Layout
    roles: TripColumns
    decimal: str = POINT  # in its totals and durations
    is_dropoff_a_clock: bool = False  # a time of day, with no date

    @property
    def types(self) -> dict[str, pa.DataType]:
        """The likely type of each column, for the kernel. A wrong guess only costs time."""
        roles = self.roles
        amounts = (roles.total, roles.seconds, roles.minutes) if self.decimal == POINT else ()
        likely = {
            pa.float64(): amounts,
            pa.int64(): (roles.zone, roles.dropoff_zone, roles.count, roles.id, roles.vehicle),
            pa.timestamp("s"): (roles.time, roles.dropoff_time, roles.booked, roles.wanted),
        }
        return {column: kind for kind, columns in likely.items() for column in columns if column}

    def describe(self, column: str | None) -> str:
        """As a message names it."""
        return f"{self.layout.name}, column {column!r}" if column else self.layout.name


def plan_file(layout: Layout, options: ReadOptions) -> FilePlan:
    roles = _find_columns(layout, options)
    roles = _check_clock(layout, roles) if roles.clock else roles
    if roles.status and fold(roles.status) == "state" and "status" not in options.columns:
        # A column called `state` is as often part of an address.
        sample = read_first_rows(layout, [roles.status])
        words = factorize(sample[roles.status])[1] if sample else []
        if all(read_status(word, {}) in (None, NO_STATE) for word in words):
            roles = replace(roles, status=None)
    amounts = [column for column in (roles.total, roles.minutes) if column]
    times = (roles.time, roles.dropoff_time, roles.booked, roles.wanted)
    sample = read_sample(layout, [*amounts, *filter(None, times)])
    clocks = {column for column in times[1:] if column in sample and holds_clocks(sample[column])}
    roles = replace(
        roles,
        booked_date=roles.booked_date if roles.booked in clocks else None,
        wanted_date=roles.wanted_date if roles.wanted in clocks else None,
    )
    may_lack_clock = not (roles.clock or "clock" in options.columns)
    if may_lack_clock and roles.time in sample and holds_dates(sample[roles.time]):
        _ask_for_clock(layout, roles)
    numbers = [sample[column] for column in amounts if column in sample]
    decimal = options.decimal or _guess_decimal(numbers, layout.separator)
    return FilePlan(layout, roles, decimal, roles.dropoff_time in clocks)


def read_first_rows(layout: Layout, columns: Sequence[str]) -> dict[str, pa.Array]:
    for batch in read_batches(layout, columns, optional=True):
        if len(batch.columns[0]):
            rows = (column.slice(0, _SAMPLE_ROWS) for column in batch.columns)
            return dict(zip(columns, rows, strict=True))
    return {}


def read_sample(layout: Layout, columns: Sequence[str]) -> dict[str, pa.Array]:
    """The first rows of those columns that are not already typed as times or floats."""
    if types := read_types(layout):
        typed = (pa.types.is_timestamp, pa.types.is_floating)
        columns = [name for name in columns if not any(test(types[name]) for test in typed)]
    return read_first_rows(layout, columns) if columns else {}


def estimate_text_rows(layout: Layout) -> int:
    """A CSV file's rows, from its size and from how well its first bytes compress."""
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
    """Whether it has coordinates. A column called `route` may as well name a line."""
    sample = read_first_rows(layout, [column])
    return bool(sample) and not np.isnan(read_starts(sample[column])[0]).all()


def check_hours(layout: Layout, time: str, timezone: str | None) -> None:
    """Refuses times in UTC that a column of hours shows to be on the local clock already."""
    hour = HOUR.pick([column for column in layout.columns if column != time])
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


def _find_columns(layout: Layout, options: ReadOptions) -> TripColumns:
    """Only its values show whether a `route`, or a `location`, holds points."""
    roles = find_trip_columns(layout.columns, options, layout.name)
    is_vague = roles.zone and fold(roles.zone).endswith("location") and not options.zone
    column = roles.route or (roles.zone if is_vague and not roles.count else None)
    if not column or "route" in options.columns:
        return roles
    if holds_routes(layout, column) == bool(roles.route):
        return roles
    named = {**options.columns, "route": NO_COLUMN if roles.route else column}
    return find_trip_columns(layout.columns, replace(options, columns=named), layout.name)


def _check_clock(layout: Layout, roles: TripColumns) -> TripColumns:
    """Of a date column and a time column, keeps only one if that one holds both."""
    assert roles.clock
    for batch in read_batches(layout, [roles.time, roles.clock]):
        dates, clocks = batch.columns
        filled = len(clocks) - clocks.null_count
        dated = (np.sum(parse_times(clocks, order).seconds != UNREADABLE) for order in DATE_ORDERS)
        if any(2 * rows > filled for rows in dated):
            return replace(roles, time=roles.clock, clock=None)
        seconds = parse_times(dates, DATE_ORDERS[0]).seconds
        if np.any(seconds[seconds != UNREADABLE] % DAY_SECONDS):
            return replace(roles, clock=None)
        if filled:
            return roles
    return replace(roles, clock=None)


def _ask_for_clock(layout: Layout, found: TripColumns) -> None:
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


def _guess_decimal(columns: Sequence[pa.Array], separator: str) -> str:
    """An ambiguous amount such as 12.500 changes no count, so it refuses no file."""
    texts = [column for column in columns if is_text(column)]
    try:
        return choose_decimal(texts[0], texts[1:], separator, "") if texts else POINT
    except CabcastError:
        return COMMA if separator == ";" else POINT
