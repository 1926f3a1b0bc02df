"""Pickups' coordinates and card taps, from tables whose columns have any of the usual names."""

import logging

import numpy as np
import pandas as pd

from cabcast.analytics.clustering.hotspots import Pickups
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_TABLE_ROWS
from cabcast.core.wording import option
from cabcast.tables import Table, roles
from cabcast.tables.date_and_clock import pair_date_and_clock, read_moments
from cabcast.tables.text import is_blank

log = logging.getLogger(__name__)


def read_pickups(table: Table, lat: str | None, lon: str | None) -> Pickups:
    lat, lon = table.require_role(roles.LATITUDE, lat), table.require_role(roles.LONGITUDE, lon)
    degrees = [table.numbers(column, strict=False) for column in (lat, lon)]
    hours = np.full(len(table), np.nan)
    if time := table.find(roles.TAP_TIME, table.options.time):
        times = read_moments(table, pair_date_and_clock(table, time), strict=False)
        hours = np.floor((times - times.astype("M8[D]")) / np.timedelta64(1, "h"))
    if not (hours > 0).any():
        log.info(f"Found no times of day, so no busiest hours. {option('time')} names their column")
        hours[:] = np.nan
    pickups = Pickups(table.name, degrees[0], degrees[1], hours)
    column = table.find(roles.POINT_COUNT)
    return pickups.select(_repeat_rows(table, column)) if column else pickups


def read_taps(table: Table, line: str | None, vehicle: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each tap's code for its line and vehicle (-1 where one is blank), and its time."""
    time = table.require_role(roles.TAP_TIME, table.options.time)
    times = read_moments(table, pair_date_and_clock(table, time))
    if not (times > times.astype("M8[D]")).any():
        raise CabcastError(
            f"{table.name}, column {time!r} has no times of day. Name a column that holds each "
            f"tap's date and time with {option('time')}."
        )
    codes = np.zeros(len(times), np.int64)
    is_unknown = np.zeros(len(times), bool)
    for role, given in ((roles.LINE, line), (roles.VEHICLE, vehicle)):
        column = table.find(role, given)
        places, names = pd.factorize(table.text(column) if column else np.empty(0), sort=True)
        blanks = np.array([is_blank(name) for name in names], bool)
        if blanks.all():
            flag = option(str(role.option))
            log.warning("Found no %s, so all taps count as one's. %s names them", role.noun, flag)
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
