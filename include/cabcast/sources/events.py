"""Tables of events, holidays and excluded spans."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.history import Event
from cabcast.core.limits import MAX_SPAN_YEARS
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.text import is_blank
from cabcast.tables.times import choose_date_order

_YES = frozenset({"yes", "y", "true", "t", "1", "1.0", "x", "exclude", "excluded"})
_NO = frozenset({"no", "n", "false", "f", "0", "0.0"})


def is_events(columns: Sequence[str]) -> bool:
    return bool(roles.EVENT_START.match(columns) and roles.EVENT_NAME.match(columns))


def read_events(source: TableSource, options: ReadOptions | None = None) -> tuple[Event, ...]:
    """Each distinct event, in order of date."""
    table = read_table(source, options)
    start_column = table.require_role(roles.EVENT_START, table.options.time)
    starts, ends = _read_spans(table, start_column, table.find(roles.EVENT_END))
    names = table.text(table.require_role(roles.EVENT_NAME))
    zones = _read_optional(table, table.find(roles.PLAIN_ZONE, table.options.zone))
    excludes = _read_optional(table, table.find(roles.EXCLUDE))

    events = []
    rows = zip(names, starts, ends, zones, excludes, strict=True)
    for row, (name, start, end, zone, exclude) in enumerate(rows, 1):
        if not name and start is None:
            continue
        where = f"{table.name}, row {row:,}"
        if not name or start is None:
            raise CabcastError(f"{where}: an event needs a date and a name. Fill in both.")
        end = end or start
        _check_span(where, start, end)
        events.append(
            Event(name, start, end, name_zone(zone) or None, _read_yes_or_no(where, exclude))
        )
    return tuple(sorted(dict.fromkeys(events), key=lambda event: event.start))


def _read_spans(
    table: Table, start: str, end: str | None
) -> tuple[list[dt.date | None], list[dt.date | None]]:
    """The first and last days. A date in either column can show the order of day and month."""
    if end is None:
        return table.times(start).astype("M8[D]").tolist(), [None] * len(table)
    cells = [pa.array([*table.text(start), *table.text(end)], pa.string())]
    order = choose_date_order(cells, table.options.date_order, table.name)
    table.options = replace(table.options, date_order=order)
    return table.times(start).astype("M8[D]").tolist(), table.times(end).astype("M8[D]").tolist()


def _read_optional(table: Table, column: str | None) -> list[str]:
    cells = table.text(column) if column else np.full(len(table), "", object)
    return ["" if is_blank(cell) else cell for cell in cells]


def _check_span(where: str, start: dt.date, end: dt.date) -> None:
    if end < start:
        raise CabcastError(f"{where}: the event ends on {end}, before {start}. Correct its dates.")
    if end.year - start.year > MAX_SPAN_YEARS:
        raise CabcastError(
            f"{where}: the event runs from {start} to {end}, and the limit is {MAX_SPAN_YEARS} "
            "years. Correct its dates."
        )


def _read_yes_or_no(where: str, cell: str) -> bool:
    if cell and cell.lower() not in _YES | _NO:
        raise CabcastError(
            f"{where}: exclude is {cell[:60]!r}. Write yes or no, or leave it empty."
        )
    return cell.lower() in _YES
