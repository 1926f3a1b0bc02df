"""Count tables with the dates, or the zones, across the top."""

import re

import numpy as np
import pyarrow as pa

from cabcast.core.clock import SLOT_SECONDS, find_resolution
from cabcast.core.errors import CabcastError
from cabcast.tables import Table, roles
from cabcast.tables.date_and_clock import pair_date_and_clock, read_moments
from cabcast.tables.options import DATE_ORDERS
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.text import TOTALS, fold
from cabcast.tables.times import UNREADABLE, choose_date_order, parse_times

_DISTINCT_SHARE = 0.9
_CALENDAR = re.compile("(?:week)?day(?:ofweek|name)?|dow|week|month|year|index")
_NO_PLACE = re.compile(
    r"(?i)(?:\b|_)(?:price|fare|revenue|amount|cost|surge|promo\w*|distance|duration|passengers?"
    r"|cabs|drivers|vehicles|id)(?:\b|_)"
)


def is_wide(table: Table) -> bool:
    return bool(_list_dates(table) or _list_zones(table))


def melt(table: Table) -> dict[str, pa.Array]:
    """A wide table's cells, one to a row, with the usual columns of a count table."""
    if dates := _list_dates(table):
        order = choose_date_order([pa.array(dates)], table.options.date_order, table.name)
        times = parse_times(pa.array(dates), order).to_datetimes()
        labels = {
            "time": times.repeat(len(table)),
            "zone": np.tile(table.text(_find_labels(table, dates)), len(dates)),
        }
        across = dates
    else:
        across, keys = _list_zones(table), _list_time_columns(table)
        labels = {
            name: np.tile(table.text(column), len(across))
            for name, column in zip(("date", "time"), keys, strict=False)
        }
        labels["zone"] = np.array(across, object).repeat(len(table))
    pickups = np.concatenate([table.numbers(column) for column in across])
    columns = {name: pa.array(values) for name, values in labels.items()}
    return columns | {"pickups": pa.array(pickups, from_pandas=True)}


def _list_dates(table: Table) -> list[str]:
    """The column names that are dates. A bare number is taken for a zone's id."""
    names = [name for name in table.columns if re.search(r"\d\D+\d|^(?:19|20)\d{6}$", name)]
    if 2 * len(names) < len(table.columns) or table.options.time:
        return []
    readings = [parse_times(pa.array(names), order).seconds for order in DATE_ORDERS]
    is_date = np.any(np.array(readings) != UNREADABLE, axis=0)
    return [name for name, kept in zip(names, is_date, strict=True) if kept]


def _find_labels(table: Table, dates: list[str]) -> str:
    others = [name for name in table.columns if name not in dates and not TOTALS.fullmatch(name)]
    if not others:
        raise CabcastError(f"{table.name} has dates across the top. Add a column of zones to it.")
    if len(others) == 1:
        return others[0]
    finder = RoleFinder(others, table.options, table.name)
    return finder.find(roles.ZONE) or finder.require_role(roles.VAGUE_ZONE)


def _list_time_columns(table: Table) -> list[str]:
    date, clock = table.pick(roles.DATE), table.pick(roles.CLOCK)
    time = table.get_named("time") or (clock and date) or table.find(roles.TRIP_TIME)
    # A pivot table has no name above its dates, or "Row Labels".
    return list(pair_date_and_clock(table, time)) if time else [table.columns[0]]


def _list_zones(table: Table) -> list[str]:
    """The columns beside the time, if there are several and all of them hold counts."""
    options, keys = table.options, _list_time_columns(table)
    named = filter(table.is_named, table.layout.list_others(keys))
    others = [name for name in named if not _CALENDAR.fullmatch(fold(name))]
    is_long = options.zone or options.value or roles.ZONE.match(others) or roles.COUNT.match(others)
    if is_long or len(others) < 2 or (any(map(_NO_PLACE.search, others)) and not options.kind):
        return []
    times = read_moments(table, tuple(keys), strict=False)
    seconds = times[~np.isnat(times)].view(np.int64)
    # A clock change repeats an hour; a table in long form repeats every time.
    is_grid = len(np.unique(seconds)) > _DISTINCT_SHARE * (len(times) - 1) > 0
    if not is_grid or find_resolution(seconds) < SLOT_SECONDS:
        return []
    for column in others:
        numbers = table.numbers(column, strict=False)
        # A stray word among counts is refused later, by its row.
        is_text = len(table.find_filled(column, np.isnan(numbers))) and not table.is_numeric(column)
        if is_text or np.any(numbers % 1 > 0) or np.any(numbers < 0):
            return []
    return others
