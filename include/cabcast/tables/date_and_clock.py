"""Times that come in one column, or in one of dates and one of times of day."""

import re

import numpy as np
import pyarrow as pa

from cabcast.tables import Table, roles
from cabcast.tables.options import LOCAL_CLOCK, UTC_CLOCK
from cabcast.tables.text import fold, is_blank
from cabcast.tables.times import Times, add_clock, has_times_of_day, require_timezone

_CLOCK = re.compile(r"\d\d?(:\d\d.*|\.0+| ?[ap]m)?", re.IGNORECASE)


def find_time_columns(table: Table, role: roles.Role) -> tuple[str, ...]:
    """The role's column, or a pair of dates and times of day. Records them for the receipt."""
    columns = pair_date_and_clock(table, table.require_role(role))
    del table.taken[role.noun]
    table.taken |= dict(zip((roles.DATE.noun, roles.CLOCK.noun), columns, strict=False))
    return columns


def pair_date_and_clock(table: Table, column: str) -> tuple[str, ...]:
    """The column alone or, where it holds half of each time, the dates and the times of day."""
    if table.has_named("clock"):
        return tuple(filter(None, (column, table.get_named("clock"))))
    if (date := table.get_named("date")) and (time := table.get_named("time")):
        return date, time
    if _holds_clocks(table, column):
        dates = [name for name in table.columns if fold(name).endswith("date")]
        date = roles.find_twin(table.columns, column, "time", "date")
        date = date or (dates[0] if len(dates) == 1 else table.find(roles.DATE))
        return (date, column) if date else (column,)
    clock = roles.find_twin(table.columns, column, "date", "time", "hour")
    clock = clock or roles.CLOCK.find([n for n in table.free if n != column], table.name)
    if not clock or has_times_of_day(table.times(column, strict=False)):
        return (column,)
    if _holds_clocks(table, clock):
        return column, clock
    is_whole = table.layout.date_parts and has_times_of_day(table.times(clock, strict=False))
    return (clock if is_whole else column,)


def read_moments(table: Table, columns: tuple[str, ...], *, strict: bool = True) -> np.ndarray:
    """As `Table.times`, for what `pair_date_and_clock` gives."""
    return _parse_moments(table, columns, strict).to_datetimes()


def read_wall_times(
    table: Table, columns: tuple[str, ...], timezone: str | None, *, strict: bool = True
) -> np.ndarray:
    """As `read_moments`, on the clock of `timezone`. A date is the same date in any time zone."""
    times, clock = _parse_moments(table, columns, strict), table.options.clock
    if clock == LOCAL_CLOCK or not has_times_of_day(times.to_datetimes()):
        return times.to_datetimes()
    if clock == UTC_CLOCK or (timezone and roles.is_in_utc(columns[-1])):
        return times.in_utc().to_datetimes(require_timezone(timezone, table.name))
    return times.to_datetimes(timezone)


def _parse_moments(table: Table, columns: tuple[str, ...], strict: bool) -> Times:
    times = table.parse_times(columns[0], strict=strict)
    if len(columns) == 1:
        return times
    days = times.to_datetimes().astype("M8[D]").astype("M8[s]")
    times = add_clock(Times(days.view(np.int64)), pa.array(table.text(columns[1])))
    is_unread = np.isnat(times.to_datetimes()) & ~np.isnat(days)
    table.check_cells(columns[1], is_unread & strict, "is not a time of day")
    return times


def _holds_clocks(table: Table, column: str) -> bool:
    first = next((text for text in table.text(column) if not is_blank(text)), "")
    return _CLOCK.fullmatch(first) is not None
