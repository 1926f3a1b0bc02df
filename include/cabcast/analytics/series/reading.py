"""A series from a file, a DataFrame or a pandas Series."""

import logging
import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from cabcast.analytics.series.series import Series
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import sort_zones
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.date_and_clock import pair_date_and_clock, read_moments
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)

_VALUE_WORDS = re.compile(r"(?<![a-z])(value|pickups|count|trips|demand|flow|volume)(?![a-z])")


def read_series(source: TableSource, options: ReadOptions | None, zone: str | None) -> Series:
    """`zone` picks one out of a table of several."""
    if isinstance(source, pd.Series):
        source = source.to_frame("value")
    table = read_table(source, options)
    time = find_time_columns(table)
    times, values = read_moments(table, time), table.numbers(find_value_column(table, time))
    series = Series(table.name, PurePath(table.name).name, times, values)
    series = series[_find_zone_rows(table, zone)]
    if not len(series.tidy()):
        raise CabcastError(
            f"{table.name} has no row with both a time and a value. Name their columns with "
            f"{option('time')} and {option('value')}."
        )
    return series


def holds_several(frame: pd.DataFrame, options: ReadOptions | None) -> bool:
    """Whether it has the series of more than one zone."""
    if isinstance(frame, pd.Series):
        return False
    column = find_zone_column(table := read_table(frame, options))
    return bool(column and table.encode(column)[1][1:])


def find_time_columns(table: Table) -> tuple[str, ...]:
    """One column, or a column of dates and one of clock times."""
    if not (column := table.find(roles.SERIES_TIME, table.options.time) or ""):
        # Numbers can pass for a spreadsheet's dates, so text is tried first.
        for column in sorted(table.columns, key=table.is_numeric):
            if np.isnat(table.times(column, strict=False)).mean() < 0.5:
                break
        else:
            raise roles.SERIES_TIME.explain_absence(table.columns, table.name)
    return pair_date_and_clock(table, column)


def find_value_column(table: Table, time: tuple[str, ...]) -> str:
    if named := table.find(roles.SERIES_VALUE, table.options.value):
        return named
    taken = {*time, find_zone_column(table)}
    others = [column for column in table.columns if column not in taken]
    if len(others) == 1:
        return others[0]
    numeric = [column for column in others if table.is_numeric(column)]
    likely = [column for column in numeric if _VALUE_WORDS.search(column.lower())] or [
        column for column in numeric if not _numbers_the_rows(table, column)
    ]
    if len(likely) != 1:
        raise CabcastError(
            f"{table.name} has no one evident column of values. Name it with {option('value')}. It "
            f"has: {list_columns(table.columns)}."
        )
    log.info("Reading the values of %s from its column %r", table.name, likely[0])
    return likely[0]


def find_zone_column(table: Table) -> str | None:
    return table.find(roles.PLAIN_ZONE, table.options.zone)


def _numbers_the_rows(table: Table, column: str) -> bool:
    numbers = table.numbers(column, strict=False)
    is_nameless = column == "column1" and table.columns[1] != "column2"
    return is_nameless or (len(numbers) > 1 and bool(np.all(np.diff(numbers) == 1)))


def _find_zone_rows(table: Table, zone: str | None) -> np.ndarray | slice:
    column = find_zone_column(table)
    if column is None:
        if zone is not None:
            log.info(
                "%s has no column of zones, so all its rows count as zone %s", table.name, zone
            )
        return slice(None)
    texts, places = np.unique(table.text(column), return_inverse=True)
    names = np.array([name_zone(text) or "" for text in texts], object)
    zones = sort_zones(filter(None, names))
    if zone is None and len(zones) <= 1:
        return slice(None)
    if zone not in zones:
        problem = "holds several zones" if zone is None else f"has no zone {zone!r}"
        raise CabcastError(
            f"{table.name} {problem}. Choose one with {option('in-zone')}: {list_columns(zones)}."
        )
    return (names == zone)[places]
