"""Tables of events, holidays and excluded spans."""

import datetime as dt
import logging
import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.history import Event, Uplift
from cabcast.sources.event_times import read_spans
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.text import is_blank, read_yes_or_no

log = logging.getLogger(__name__)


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
