"""Pickups' coordinates and card taps, from tables whose columns have any of the usual names."""

import logging
import re

import numpy as np
import pandas as pd

from cabcast.columns.moments import pair_date_and_clock, read_moments
from cabcast.errors import CabcastError
from cabcast.kmeans.hotspots import Pickups
from cabcast.limits import MAX_TABLE_ROWS
from cabcast.tables import Table
from cabcast.tables.text import fold, is_blank, list_columns

log = logging.getLogger(__name__)

# Patterns for a name without its case and punctuation, the surest first.
_PICKUP = "(pickup|pu|start|origin|from)"
_NAMES = {
    "lat": (f".*{_PICKUP}.*lat(itude)?", "(gps)?lat(itude)?(deg)?"),
    "lon": (f".*{_PICKUP}.*(lon|lng|long|longitude)", "(gps)?(lon|lng|long|longitude)(deg)?"),
    "time": (
        "(.*pickup|tap|swipe|deal|transaction|boarding|(trip)?start)(datetime|time(stamp)?|at)",
        "datetime|timestamp",
        "time",
        ".*(time|timestamp)",
        ".*date",
    ),
    "line": ("(bus)?(line|route)(id|no|number|name)?",),
    "vehicle": ("(vehicle|bus|car|plate)(id|no|number)?",),
}
_COUNT_NAMES = ("pickups", "trips", "rides", "count")


def read_pickups(table: Table, lat: str | None, lon: str | None) -> Pickups:
    lat, lon = _require_column(table, "lat", lat), _require_column(table, "lon", lon)
    degrees = [table.numbers(column, strict=False) for column in (lat, lon)]
    hours = np.full(len(table), np.nan)
    if time := _find_column(table, "time", table.options.time):
        times = read_moments(table, pair_date_and_clock(table, time), strict=False)
        hours = np.floor((times - times.astype("M8[D]")) / np.timedelta64(1, "h"))
    if not (hours > 0).any():
        log.info("Found no times of day, so no busiest hours. --time names their column")
        hours[:] = np.nan
    pickups = Pickups(table.name, degrees[0], degrees[1], hours)
    column = table.find(*_COUNT_NAMES)
    return pickups.select(_repeat_rows(table, column)) if column else pickups


def read_taps(table: Table, line: str | None, vehicle: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each tap's code for its line and vehicle (-1 where one is blank), and its time."""
    time = _require_column(table, "time", table.options.time)
    times = read_moments(table, pair_date_and_clock(table, time))
    if not (times > times.astype("M8[D]")).any():
        raise CabcastError(
            f"{table.name}, column {time!r} has no times of day. Name a column that holds each "
            "tap's date and time with --time."
        )
    codes = np.zeros(len(times), np.int64)
    is_unknown = np.zeros(len(times), bool)
    for role, given in (("line", line), ("vehicle", vehicle)):
        column = _find_column(table, role, given)
        places, names = pd.factorize(table.text(column) if column else np.empty(0), sort=True)
        blanks = np.array([is_blank(name) for name in names], bool)
        if blanks.all():
            log.warning("Found no %ss, so all taps count as one's. --%s names them", role, role)
            continue
        codes = codes * len(names) + places
        is_unknown |= blanks[places]
    return np.where(is_unknown, -1, codes), times


def _repeat_rows(table: Table, column: str) -> np.ndarray:
    """Each row's number, once for each pickup that it counts."""
    counts = np.nan_to_num(table.numbers(column))
    if (counts < 0).any() or (counts % 1).any() or not 0 < counts.sum() <= MAX_TABLE_ROWS:
        raise CabcastError(
            f"{table.name}, column {column!r} must hold whole counts that add up to between 1 and "
            f"{MAX_TABLE_ROWS:,}. Correct it, or rename it to count each row as one pickup."
        )
    log.info("Each row counts as many pickups as its column %r says", column)
    return np.repeat(np.arange(len(counts)), counts.astype(int))


def _find_column(table: Table, role: str, given: str | None) -> str | None:
    if given:
        return table.require(given)
    for pattern in _NAMES[role]:
        found = [name for name in table.columns if re.fullmatch(pattern, fold(name))]
        if len(found) > 1:
            raise CabcastError(
                f"{table.name} has several columns that could be the {role}: "
                f"{list_columns(found)}. Name one with --{role}."
            )
        if found:
            return found[0]
    return None


def _require_column(table: Table, role: str, given: str | None) -> str:
    if column := _find_column(table, role, given):
        return column
    raise CabcastError(
        f"{table.name} has no evident {role} column. Name it with --{role}. "
        f"It has: {list_columns(table.columns)}."
    )
