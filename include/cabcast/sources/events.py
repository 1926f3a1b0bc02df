"""Tables of events, holidays and excluded spans."""

import datetime as dt
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.history import Event, Uplift
from cabcast.core.limits import MAX_SPAN_YEARS
from cabcast.core.wording import command
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.options import LOCAL_CLOCK, UTC_CLOCK
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import is_blank, read_yes_or_no
from cabcast.tables.times import Times, add_clock, choose_date_order, parse_times, require_timezone

log = logging.getLogger(__name__)
_DAY = dt.timedelta(days=1)
_CLOCK_ALONE = re.compile(r"(?i)\d\d?(:\d\d(:\d\d(\.\d+)?)?)? ?([ap]\.?m\.?)?")


def is_events(columns: Sequence[str]) -> bool:
    """A start time and a name alone could be a trip's."""
    marks = (roles.EVENT_START, roles.UPLIFT, roles.LIKE, roles.EXCLUDE)
    return bool(roles.EVENT_NAME.match(columns)) and any(role.match(columns) for role in marks)


def is_overrides(table: Table) -> bool:
    """Dates, zones and pickups are a count table's too, but its rows are not all named events."""
    columns = table.columns
    if not (is_events(columns) and roles.EVENT_PICKUPS.match(columns)):
        return False
    if any(role.match(columns) for role in (roles.UPLIFT, roles.LIKE, roles.EXCLUDE)):
        return True
    names = [name for name in roles.EVENT_NAME.match(columns) if "event" in name.casefold()]
    return any(not any(map(is_blank, table.text(name))) for name in names)


def read_events(
    source: TableSource, options: ReadOptions | None = None, timezone: str | None = None
) -> tuple[Event, ...]:
    """Each distinct event, in order of date. Times with a UTC offset move to `timezone`."""
    table = read_table(source, options)
    spans = read_spans(table, timezone)
    zones = _read_optional(table, table.find(roles.SIDE_ZONE, table.options.zone))
    excludes = _read_optional(table, table.find(roles.EXCLUDE))
    uplifts = _read_uplifts(table)
    likes = _read_optional(table, table.find(roles.LIKE))
    overrides = _read_pickups(table)
    names = _read_names(table)

    events = []
    for row, (name, span) in enumerate(zip(names, spans, strict=True)):
        if not name and span is None:
            continue
        where = f"{table.name}, row {row + 1:,}"
        if not name or span is None:
            raise CabcastError(f"{where}: an event needs a date and a name. Fill in both.")
        if uplifts[row] and likes[row]:
            raise CabcastError(f"{where}: the event has both an uplift and a like. Keep one.")
        if overrides[row] is not None and (uplifts[row] or likes[row]):
            other = "an uplift" if uplifts[row] else "a like"
            raise CabcastError(f"{where}: the event has both pickups and {other}. Keep one.")
        start, until = span
        event = Event(
            name,
            start.date(),
            (until - dt.timedelta(seconds=1)).date(),
            name_zone(zones[row]) or None,
            _read_exclude(where, excludes[row]),
            _unless_midnight(start),
            _unless_midnight(until),
            uplifts[row],
            likes[row] or None,
            overrides[row],
        )
        events.append(event)
    return tuple(sorted(dict.fromkeys(events), key=lambda event: event.start))


def _read_names(table: Table) -> list[str]:
    """A table with no column that could hold names lists the days of one event."""
    if table.left_out:
        return list(table.text(table.require_role(roles.EVENT_NAME)))
    name = PurePath(table.name).stem
    log.warning("%s has no column of names, so all its rows are one event, %r.", table.name, name)
    return [name] * len(table)


def _unless_midnight(moment: dt.datetime) -> dt.time | None:
    return None if moment.time() == dt.time() else moment.time()


def _read_optional(table: Table, column: str | None) -> list[str]:
    cells = table.text(column) if column else np.full(len(table), "", object)
    return ["" if is_blank(cell) else cell for cell in cells]


def _read_uplifts(table: Table) -> list[Uplift | None]:
    column = table.find(roles.UPLIFT)
    if column is None:
        return [None] * len(table)
    in_percent = re.search(r"(?i)%|pct|percent", column) is not None
    in_pickups = re.search(r"(?i)pickups|trips", column) is not None
    uplifts: list[Uplift | None] = []
    for row, (cell, amount) in enumerate(
        zip(table.text(column), table.numbers(column).tolist(), strict=True), 1
    ):
        is_share = in_percent or "%" in cell
        where = f"{table.name}, row {row:,}: the uplift is {cell[:60]!r}"
        if is_share and amount < -100:
            raise CabcastError(f"{where}, and demand cannot fall by more than 100%. Correct it.")
        # A spreadsheet holds a cell that shows 20% as 0.2.
        may_be_share = table.is_workbook or (amount % 1 > 0 and not is_share)
        if may_be_share and "%" not in cell and 0 < abs(amount) < 10 and not in_pickups:
            raise CabcastError(
                f"{where}, which may stand for {amount:.0%}. Write a share with its sign (in a "
                f"workbook as text: '{amount:.0%}), or call the column uplift_pickups."
            )
        uplifts.append(
            None if np.isnan(amount) else Uplift(amount / 100 if is_share else amount, is_share)
        )
    return uplifts


def _read_pickups(table: Table) -> list[float | None]:
    if not (column := table.find(roles.EVENT_PICKUPS)):
        return [None] * len(table)
    amounts = table.numbers(column)
    for row, (cell, amount) in enumerate(zip(table.text(column), amounts, strict=True), 1):
        if "%" in cell or amount < 0:
            raise CabcastError(
                f"{table.name}, row {row:,}: pickups are a count from 0, not {cell[:60]!r}. For a "
                "change from the usual, use a column called uplift."
            )
    return [None if np.isnan(amount) else amount for amount in amounts.tolist()]


def _read_exclude(where: str, cell: str) -> bool:
    answer = cell.lower() in ("exclude", "excluded") or read_yes_or_no(cell or "no")
    if answer is None:
        raise CabcastError(
            f"{where}: exclude is {cell[:60]!r}. Write yes or no, or leave it empty."
        )
    return answer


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
