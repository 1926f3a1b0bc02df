"""When each event of a table starts and ends. A date and its time may share a cell, or not."""

import re

import numpy as np
import pyarrow as pa

from cabcast.core.limits import MAX_SPAN_YEARS
from cabcast.tables import Table, roles
from cabcast.tables.opening import WORKBOOK
from cabcast.tables.options import LOCAL_CLOCK, UTC_CLOCK
from cabcast.tables.times import (
    Times,
    add_clock,
    choose_date_order,
    has_times_of_day,
    parse_times,
    require_timezone,
)

_MIDNIGHT, _DAY = np.timedelta64(0, "s"), np.timedelta64(1, "D")
_NO_DAY, _NO_CLOCK = np.datetime64("NaT", "D"), np.timedelta64("NaT", "s")
_CLOCK_ALONE = re.compile(r"(?i)\d\d?(:\d\d(:\d\d(\.\d+)?)?)? ?([ap]\.?m\.?)?")

_Moments = tuple[np.ndarray, np.ndarray]  # days and times of day, NaT where a row gives none


def read_spans(table: Table, timezone: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's start, and its end (not included). Both are NaT where it has no date."""
    columns = []
    for role in (roles.EVENT_START, roles.EVENT_END, roles.EVENT_START_TIME, roles.EVENT_END_TIME):
        columns.append(table.find(role))
        table.reserve(columns[-1])
    if not (columns[0] or columns[2]):
        raise roles.EVENT_START.explain_absence(table.columns, table.name)
    # A date in any of the columns can show the order of day and month.
    cells = [pa.array(table.text(column), pa.string()) for column in columns if column]
    order = choose_date_order(cells, table.options.date_order, table.name)
    parsed = [parse_times(array, order) for array in cells]
    target = _choose_timezone(table, parsed, timezone)
    start, end, start_time, end_time = (_read_moments(table, c, order, target) for c in columns)
    start = _fill(start[0], start_time[0]), _fill(start_time[1], start[1])
    end = _fill(end[0], end_time[0]), _fill(end_time[1], end[1])
    is_plain_utc = table.options.clock == UTC_CLOCK and all(t.is_zoned is None for t in parsed)
    if is_plain_utc and not np.isnat([start[1], end[1]]).all():
        target = require_timezone(timezone, table.name)
        start, end = _move_from_utc(start, start[0], target), _move_from_utc(end, start[0], target)
    return _settle_spans(table, *start, *end)


def _fill(times: np.ndarray, others: np.ndarray | np.generic) -> np.ndarray:
    return np.where(np.isnat(times), others, times)


def _choose_timezone(table: Table, columns: list[Times], timezone: str | None) -> str | None:
    """The one that times with a UTC offset move to, or None to take them as written."""
    # Midnight throughout is how many programs write plain dates, whatever offset they add.
    is_timed = any(has_times_of_day(times.to_datetimes()) for times in columns)
    if table.options.clock == LOCAL_CLOCK or not is_timed:
        return None
    is_utc = (np.any(t.is_zoned & (t.offsets == 0)) for t in columns if t.is_zoned is not None)
    return require_timezone(timezone, table.name) if any(is_utc) else timezone


def _read_moments(
    table: Table, column: str | None, order: str | None, timezone: str | None
) -> _Moments:
    if column is None:
        return np.full(len(table), _NO_DAY), np.full(len(table), _NO_CLOCK)
    cells = table.text(column)
    array = pa.array(cells, pa.string())
    times = parse_times(array, order).to_datetimes(timezone)
    clocks = add_clock(Times(np.zeros(len(cells), np.int64)), array).seconds.view("m8[s]")
    clocks[[not _CLOCK_ALONE.fullmatch(cell) for cell in cells]] = _NO_CLOCK
    table.check_cells(column, np.isnat(times) & np.isnat(clocks), "is not a date or time")
    days = times.astype("M8[D]")
    days[[bool(re.search("[ T]24:00", cell)) for cell in cells]] -= _DAY
    has_clock = (times > days) | np.array([":" in cell for cell in cells], bool)
    return days, _fill(clocks, np.where(has_clock, times - days, _NO_CLOCK))


def _move_from_utc(moments: _Moments, first_days: np.ndarray, timezone: str) -> _Moments:
    """A date alone stays. A time alone is moved as one on the event's first day."""
    days, clocks = moments
    local = Times((_fill(days, first_days) + clocks).view(np.int64)).in_utc().to_datetimes(timezone)
    midnights = local.astype("M8[D]")
    return np.where(np.isnat(days), days, _fill(midnights, days)), local - midnights


def _settle_spans(
    table: Table, days: np.ndarray, clocks: np.ndarray, end_days: np.ndarray, end_clocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    starts, last_days = days + _fill(clocks, _MIDNIGHT), _fill(end_days, days)
    starts_timed, ends_timed = clocks > _MIDNIGHT, end_clocks > _MIDNIGHT
    is_workbook = table.layout.format == WORKBOOK
    table.check_rows(
        is_workbook & starts_timed & np.isnat(end_clocks) & (last_days > days),
        "a workbook does not show whether {} is that whole day or the midnight before it. Give the "
        "end a time, such as 23:59.",
        last_days,
    )
    ends = last_days + np.where(ends_timed, end_clocks, _DAY)
    ends[np.isnat(end_days) & (ends <= starts)] += _DAY  # from 22:00 to 02:00
    # An end at 00:00 is a time only if the start has one. Otherwise it is a plain date.
    at_midnight = starts_timed & (end_clocks == _MIDNIGHT) & (last_days > starts)
    ends = np.where(at_midnight, last_days, ends)
    shown = np.where(ends_timed, ends.astype(str), last_days.astype(str))
    message = "the event ends on {}, before {}. Correct its dates."
    table.check_rows(ends <= starts, message, np.char.replace(shown, "T", " "), starts)
    table.check_rows(
        last_days.astype("M8[Y]") - days.astype("M8[Y]") > np.timedelta64(MAX_SPAN_YEARS, "Y"),
        f"the event runs from {{}} to {{}}, and the limit is {MAX_SPAN_YEARS} years. Correct them.",
        days,
        last_days,
    )
    return starts, ends
