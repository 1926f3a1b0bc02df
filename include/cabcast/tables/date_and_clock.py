"""Times that come in one column, or in one of dates and one of times of day."""

import re

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.tables import Table, roles
from cabcast.tables.text import fold, is_blank
from cabcast.tables.times import Times, add_clock

_CLOCK = re.compile(r"\d\d?(:\d\d.*|\.0+| ?[ap]m)?", re.IGNORECASE)


def pair_date_and_clock(table: Table, column: str) -> tuple[str, ...]:
    """The column alone or, where it holds half of each time, the dates and the times of day."""
    dates = [name for name in table.columns if re.fullmatch(".*date", fold(name))]
    date = dates[0] if len(dates) == 1 else roles.DATE.find(table.columns, table.name)
    clock = roles.CLOCK.find(table.columns, table.name) if column == date else column
    if date and clock and _holds_clocks(table, clock):
        days = table.times(date, strict=False)
        if column == clock or not (days > days.astype("M8[D]")).any():
            return date, clock
    return (column,)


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
    times = read_moments(table, columns, strict=strict)
    is_moved = timezone and not columns[1:] and (times > times.astype("M8[D]")).any()
    return table.times(columns[0], timezone, strict=strict) if is_moved else times


def _holds_clocks(table: Table, column: str) -> bool:
    first = next((text for text in table.text(column) if not is_blank(text)), "")
    return _CLOCK.fullmatch(first) is not None
