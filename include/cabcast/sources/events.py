"""Tables of events, holidays and excluded spans."""

import datetime as dt
import logging
import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from cabcast.core.history import Event, Uplift
from cabcast.core.limits import MAX_SPAN_YEARS
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.opening import WORKBOOK
from cabcast.tables.options import LOCAL_CLOCK, UTC_CLOCK
from cabcast.tables.text import read_yes_or_no
from cabcast.tables.times import (
    Times,
    add_clock,
    choose_date_order,
    has_times_of_day,
    parse_times,
    require_timezone,
)

log = logging.getLogger(__name__)

_MIDNIGHT, _DAY = np.timedelta64(0, "s"), np.timedelta64(1, "D")
_NO_DAY, _NO_CLOCK = np.datetime64("NaT", "D"), np.timedelta64("NaT", "s")
_CLOCK_ALONE = re.compile(r"(?i)\d\d?(:\d\d(:\d\d(\.\d+)?)?)? ?([ap]\.?m\.?)?")

_Moments = tuple[np.ndarray, np.ndarray]  # days and times of day, NaT where a row gives none


def is_events(columns: Sequence[str]) -> bool:
    """Whether they have a name and a date or an effect. A name and a time could be a trip's."""
    marks = (roles.EVENT_START, roles.UPLIFT, roles.LIKE, roles.EXCLUDE)
    return bool(roles.EVENT_NAME.match(columns)) and any(role.match(columns) for role in marks)


def read_events(
    source: TableSource, options: ReadOptions | None = None, timezone: str | None = None
) -> tuple[Event, ...]:
    """Each distinct event, in order of date. Times with a UTC offset move to `timezone`."""
    table = read_table(source, options)
    starts, ends = _read_spans(table, timezone)
    zones, excludes = table.read_optional(roles.SIDE_ZONE), _read_excludes(table)
    uplifts, likes = _read_uplifts(table), table.read_optional(roles.LIKE)
    pickups, names = _read_pickups(table), _read_names(table)
    is_dated = ~np.isnat(starts)
    table.check_rows(is_dated == (names == ""), "an event needs a date and a name. Fill in both.")
    effects = np.sum([uplifts.astype(bool), likes != "", ~np.isnan(pickups)], axis=0)
    message = "the event has more than one of uplift, like and pickups. Keep one."
    table.check_rows(is_dated & (effects > 1), message)

    events = []
    for row in np.flatnonzero(is_dated):
        start, end = starts[row].item(), ends[row].item()
        event = Event(
            names[row],
            start.date(),
            (end - dt.timedelta(seconds=1)).date(),
            name_zone(zones[row]) or None,
            excludes[row],
            None if start.time() == dt.time() else start.time(),
            None if end.time() == dt.time() else end.time(),
            uplifts[row],
            likes[row] or None,
            None if np.isnan(pickups[row]) else float(pickups[row]),
        )
        events.append(event)
    return tuple(sorted(dict.fromkeys(events), key=lambda event: event.start))


def _read_names(table: Table) -> np.ndarray:
    """A table with no column that could hold names lists the days of one event."""
    if table.left_out:
        return table.text(table.require_role(roles.EVENT_NAME))
    name = PurePath(table.name).stem
    log.warning("%s has no column of names, so all its rows are one event, %r.", table.name, name)
    return np.full(len(table), name, object)


def _read_excludes(table: Table) -> list[bool]:
    cells = [cell.lower() or "no" for cell in table.read_optional(roles.EXCLUDE)]
    answers = [cell in ("exclude", "excluded") or read_yes_or_no(cell) for cell in cells]
    is_unread = np.array([answer is None for answer in answers])
    table.check_rows(is_unread, "exclude is {!r}. Write yes or no.", np.array(cells))
    return list(map(bool, answers))


def _read_uplifts(table: Table) -> np.ndarray:
    """An `Uplift` for each row, or None."""
    uplifts = np.full(len(table), None)
    if not (column := table.find(roles.UPLIFT)):
        return uplifts
    amounts, has_sign = table.numbers(column), _find_percent_signs(table, column)
    is_share = has_sign | bool(re.search("(?i)%|pct|percent", column))
    table.check_cells(column, is_share & (amounts < -100), "is a fall of more than 100%")
    if not re.search("(?i)pickups|trips", column):
        # A spreadsheet holds a cell that shows 20% as 0.2.
        may_be_share = (table.layout.format == WORKBOOK) | ((amounts % 1 > 0) & ~is_share)
        table.check_rows(
            may_be_share & ~has_sign & (amounts != 0) & (np.abs(amounts) < 10),
            "the uplift is {0:g}, which may stand for {0:.0%}. Write a share with its sign (in a "
            "workbook as text: '{0:.0%}), or call the column uplift_pickups.",
            amounts,
        )
    amounts = np.where(is_share, amounts / 100, amounts)
    for row in np.flatnonzero(~np.isnan(amounts)):
        uplifts[row] = Uplift(float(amounts[row]), bool(is_share[row]))
    return uplifts


def _read_pickups(table: Table) -> np.ndarray:
    if not (column := table.find(roles.EVENT_PICKUPS)):
        return np.full(len(table), np.nan)
    amounts, is_share = table.numbers(column), _find_percent_signs(table, column)
    remedy = "For a change from the usual, use a column called uplift"
    table.check_cells(column, is_share | (amounts < 0), "is not a count from 0", remedy)
    return amounts


def _find_percent_signs(table: Table, column: str) -> np.ndarray:
    return np.array(["%" in cell for cell in table.text(column)], bool)


def _read_spans(table: Table, timezone: str | None) -> tuple[np.ndarray, np.ndarray]:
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
