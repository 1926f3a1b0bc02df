"""Times that come in one column, or in one of dates and one of times of day."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.tables import Table, roles
from cabcast.tables.options import LOCAL_CLOCK, UTC_CLOCK
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import fold, is_blank
from cabcast.tables.times import Times, add_clock, require_timezone

_CLOCK = re.compile(r"\d\d?(:\d\d.*|\.0+| ?[ap]m)?", re.IGNORECASE)


def pair_date_and_clock(table: Table, column: str) -> tuple[str, ...]:
    """The column alone or, where it holds half of each time, the dates and the times of day."""
    finder = RoleFinder(table.columns, table.options, table.name)
    if finder.is_named("clock"):
        return tuple(filter(None, (column, finder.get_named("clock"))))
    if (date := finder.get_named("date")) and (time := finder.get_named("time")):
        return date, time
    if _holds_clocks(table, column):
        dates = [name for name in table.columns if fold(name).endswith("date")]
        date = roles.find_twin(table.columns, column, "time", "date")
        date = date or (dates[0] if len(dates) == 1 else finder.find(roles.DATE))
        return (date, column) if date else (column,)
    clock = roles.find_twin(table.columns, column, "date", "time", "hour")
    clock = clock or roles.CLOCK.find([n for n in finder.free if n != column], table.name)
    if not clock or _has_times_of_day(table, column):
        return (column,)
    if _holds_clocks(table, clock):
        return column, clock
    is_whole = table.layout.date_parts and _has_times_of_day(table, clock)
    return (clock if is_whole else column,)


def read_moments(table: Table, columns: tuple[str, ...], *, strict: bool = True) -> np.ndarray:
    """As `Table.times`, for what `pair_date_and_clock` gives."""
    times = table.times(columns[0], strict=strict)
    if len(columns) == 1:
        return times
    days, clocks = times.astype("M8[D]").astype("M8[s]"), table.text(columns[1])
    moments = add_clock(Times(days.view(np.int64)), pa.array(clocks)).seconds.view("M8[s]")
    for row in np.flatnonzero(np.isnat(moments) & ~np.isnat(days) & strict):
        if not is_blank(clocks[row]):
            raise CabcastError(
                f"{table.name}, column {columns[1]!r}, row {row + 1:,}: {clocks[row][:60]!r} is "
                "not a time of day. Correct it, or leave the cell empty."
            )
    return moments


def read_wall_times(
    table: Table, columns: tuple[str, ...], timezone: str | None, *, strict: bool = True
) -> np.ndarray:
    """As `read_moments`, on the clock of `timezone`. A date is the same date in any time zone."""
    times, clock = read_moments(table, columns, strict=strict), table.options.clock
    if clock == LOCAL_CLOCK or not (times > times.astype("M8[D]")).any():
        return times
    marked = table.parse_times(columns[0])
    if columns[1:]:
        days = Times(times.astype("M8[D]").astype("M8[s]").view(np.int64))
        marked = add_clock(days, pa.array(table.text(columns[1])))
        marked = replace(marked, seconds=times.view(np.int64))
    if clock == UTC_CLOCK or (timezone and roles.is_in_utc(columns[-1])):
        marked, timezone = marked.in_utc(), require_timezone(timezone, table.name)
    return np.array(marked.move_to(timezone)).view("M8[s]") if timezone else times


def _has_times_of_day(table: Table, column: str) -> bool:
    times = table.times(column, strict=False)
    return bool((times > times.astype("M8[D]")).any())


def _holds_clocks(table: Table, column: str) -> bool:
    first = next((text for text in table.text(column) if not is_blank(text)), "")
    return _CLOCK.fullmatch(first) is not None
