"""Tables of events, holidays and excluded spans."""

import datetime as dt
import logging
import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from cabcast.core.history import Event, Uplift
from cabcast.sources.event_times import read_spans
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.opening import WORKBOOK
from cabcast.tables.text import read_yes_or_no

log = logging.getLogger(__name__)


def is_events(columns: Sequence[str]) -> bool:
    """Whether they have a name and a date or an effect. A name and a time could be a trip's."""
    marks = (roles.EVENT_START, roles.UPLIFT, roles.LIKE, roles.EXCLUDE)
    return bool(roles.EVENT_NAME.match(columns)) and any(role.match(columns) for role in marks)


def read_events(
    source: TableSource, options: ReadOptions | None = None, timezone: str | None = None
) -> tuple[Event, ...]:
    """Each distinct event, in order of date. Times with a UTC offset move to `timezone`."""
    table = read_table(source, options)
    starts, ends = read_spans(table, timezone)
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
