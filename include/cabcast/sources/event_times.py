"""When each event of a table starts and ends. A date and its time may share a cell, or not."""

import datetime as dt
import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_SPAN_YEARS
from cabcast.core.wording import command
from cabcast.tables import Table, roles
from cabcast.tables.clock import require_timezone
from cabcast.tables.options import LOCAL_CLOCK, UTC_CLOCK
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import is_blank
from cabcast.tables.times import Times, add_clock, choose_date_order, parse_times

_DAY = dt.timedelta(days=1)
_CLOCK_ALONE = re.compile(r"(?i)\d\d?(:\d\d(:\d\d(\.\d+)?)?)? ?([ap]\.?m\.?)?")


@dataclass(frozen=True)
class _Moment:
    """What a row says of a start or an end."""

    day: dt.datetime | None
    clock: dt.timedelta | None


def read_spans(table: Table, timezone: str | None) -> list[tuple[dt.datetime, dt.datetime] | None]:
    """Each row's from and until (not included), or None where it has no date."""
    start = table.find(roles.EVENT_START, table.options.time)
    end = table.find(roles.EVENT_END)
    clocks, finder = [], RoleFinder(table.columns, table.options, table.name)
    for role in (roles.EVENT_START_TIME, roles.EVENT_END_TIME):
        finder.take(*table.taken.values())
        clocks.append(finder.find(role))
        table.taken |= {role.noun: clocks[-1]} if clocks[-1] else {}
    if not (start or clocks[0]):
        raise roles.EVENT_START.explain_absence(table.columns, table.name)
    # A date in any of the columns can show the order of day and month.
    cells = [pa.array(table.text(c), pa.string()) for c in (start, end, *clocks) if c]
    order = choose_date_order(cells, table.options.date_order, table.name)
    parsed = [parse_times(array, order) for array in cells]
    is_plain_utc = table.options.clock == UTC_CLOCK and all(t.is_zoned is None for t in parsed)
    city, timezone = timezone, _choose_clock(table, parsed, timezone)
    starts, ends, start_clocks, end_clocks = (
        _read_moments(table, column, order, timezone) for column in (start, end, *clocks)
    )
    rows = zip(map(_join, starts, start_clocks), map(_join, ends, end_clocks), strict=True)
    pairs = (_move_from_utc(*pair, city, table.name) if is_plain_utc else pair for pair in rows)
    return [_settle(table, row, *pair) for row, pair in enumerate(pairs, 1)]


def _choose_clock(table: Table, columns: list[Times], timezone: str | None) -> str | None:
    """The time zone that times with a UTC offset move to, or None to take them as written."""
    moments = np.concatenate([times.seconds for times in columns]).view("M8[s]")
    # Midnight throughout is how many programs write plain dates, whatever offset they add.
    if table.options.clock == LOCAL_CLOCK or not (moments > moments.astype("M8[D]")).any():
        return None
    is_utc = (np.any(t.is_zoned & (t.offsets == 0)) for t in columns if t.is_zoned is not None)
    if not timezone and any(is_utc):
        raise CabcastError(
            f"{table.name} has times in UTC, and the city's time zone is not known. Set it with "
            f"{command('configure', timezone=None)}."
        )
    return timezone


def _read_moments(
    table: Table, column: str | None, order: str | None, timezone: str | None
) -> list[_Moment]:
    if column is None:
        return [_Moment(None, None)] * len(table)
    cells = table.text(column)
    array = pa.array(cells, pa.string())
    parsed = parse_times(array, order)
    times = np.array(parsed.move_to(timezone) if timezone else parsed.seconds).view("M8[s]")
    clocks = add_clock(Times(np.zeros(len(cells), np.int64)), array).seconds.view("m8[s]")
    moments = []
    for row, (cell, time, clock) in enumerate(
        zip(cells, times.tolist(), clocks.tolist(), strict=True), 1
    ):
        if is_blank(cell):
            moments.append(_Moment(None, None))
        elif clock is not None and _CLOCK_ALONE.fullmatch(cell):
            moments.append(_Moment(None, clock))
        elif time is not None:
            day = dt.datetime.combine(time.date(), dt.time())
            if re.search(r"[ T]24:00", cell):
                day -= _DAY
            moments.append(_Moment(day, time - day if time > day or ":" in cell else None))
        else:
            raise CabcastError(
                f"{table.name}, column {column!r}, row {row:,}: {cell[:60]!r} is not a date or "
                "time. Correct it, or leave the cell empty."
            )
    return moments


def _join(date: _Moment, time: _Moment) -> _Moment:
    return _Moment(date.day or time.day, date.clock if time.clock is None else time.clock)


def _move_from_utc(
    first: _Moment, last: _Moment, timezone: str | None, name: str
) -> tuple[_Moment, _Moment]:
    def move(moment: _Moment) -> _Moment:
        if (day := moment.day or first.day) is None or moment.clock is None:
            return moment
        city = ZoneInfo(require_timezone(timezone, name))
        local = (day + moment.clock).replace(tzinfo=dt.UTC).astimezone(city).replace(tzinfo=None)
        midnight = dt.datetime.combine(local.date(), dt.time())
        return _Moment(moment.day and midnight, local - midnight)

    return move(first), move(last)


def _settle(
    table: Table, row: int, first: _Moment, last: _Moment
) -> tuple[dt.datetime, dt.datetime] | None:
    if first.day is None:
        return None
    where = f"{table.name}, row {row:,}"
    start, last_day = first.day + (first.clock or dt.timedelta()), last.day or first.day
    if table.is_workbook and first.clock and last.clock is None and last_day > first.day:
        raise CabcastError(
            f"{where}: a workbook does not show whether {last_day.date()} is that whole day or the "
            "midnight before it. Give the end a time, such as 23:59."
        )
    until = last_day + (last.clock or _DAY)
    if last.day is None and until <= start:  # from 22:00 to 02:00
        until += _DAY
    elif first.clock and last.clock == dt.timedelta() and last_day > start:
        until = last_day  # Only after a start with a time is 00:00 a time, and not a plain date.
    if until <= start:
        shown = until if last.clock else last_day.date()
        raise CabcastError(
            f"{where}: the event ends on {shown}, before {start}. Correct its dates."
        )
    if last_day.year - start.year > MAX_SPAN_YEARS:
        raise CabcastError(
            f"{where}: the event runs from {start.date()} to {last_day.date()}, and the limit is "
            f"{MAX_SPAN_YEARS} years. Correct its dates."
        )
    return start, until
