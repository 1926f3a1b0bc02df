"""A series from a file, a DataFrame or a pandas Series."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa

from cabcast.analytics.series.series import Series
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import sort_zones
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.date_and_clock import pair_date_and_clock, read_moments
from cabcast.tables.heading import MAX_TITLE_ROWS, SEPARATORS
from cabcast.tables.layout import Layout, read_header
from cabcast.tables.numbers import choose_decimal
from cabcast.tables.options import DATE_ORDERS, POINT
from cabcast.tables.text import clean, list_columns
from cabcast.tables.times import UNREADABLE, choose_date_order, parse_times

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


log = logging.getLogger(__name__)

_NAME = "Standard input"


def follow_feed(
    lines: Iterable[str], options: ReadOptions | None, zone: str | None
) -> Iterator[tuple[np.datetime64, float]]:
    """Each row's time and value. A cell that cannot be read is a blank, so the feed goes on.

    The header is found in the lines up to the first that holds a time.
    """
    filled = ((at, line) for at, line in enumerate(lines, 1) if clean(line).strip(SEPARATORS))
    head = []
    for first in islice(filled, MAX_TITLE_ROWS):
        head.append(first[1].lstrip("\ufeff"))
        if any(_is_time(cell) for mark in SEPARATORS for cell in _split(first[1], mark)):
            break
    else:
        problem = "has no row with a time" if head else "is empty"
        raise CabcastError(f"{_NAME} {problem}. Send it rows such as 2024-03-25 08:00,17.")
    # A lone row counts twice, since a header is told by the rows below it.
    layout = read_header([*head, head[-1]], _NAME)
    above = [_split(line, layout.separator) for line in head[:-1]]
    reader = _RowReader(layout, options or ReadOptions(), _split(head[-1], layout.separator), zone)
    for number, line in chain([first], filled):
        cells = _split(line, layout.separator)
        # The header comes again when the feed's writer restarts.
        if cells not in above and reader.is_wanted(cells):
            yield reader.read(cells, number)


class _RowReader:
    """Takes its columns from the first row, and the form of dates from the first that shows it."""

    def __init__(
        self, layout: Layout, options: ReadOptions, first: list[str], zone: str | None
    ) -> None:
        self.layout, self.options = layout, options
        table = self._tabulate(first)
        self.time = find_time_columns(table)
        self.value = find_value_column(table, self.time)
        self.zone_column = find_zone_column(table)
        self.is_zone_chosen = zone is not None and self.zone_column is not None
        self.zone = name_zone(zone) if zone else self._read_zone(first)

    def is_wanted(self, cells: list[str]) -> bool:
        zone = self._read_zone(cells)
        if zone and zone != self.zone and not self.is_zone_chosen:
            raise CabcastError(f"{_NAME} holds several zones. Choose one with {option('in-zone')}.")
        return zone == self.zone or not self.is_zone_chosen

    def read(self, cells: list[str], number: int) -> tuple[np.datetime64, float]:
        time, value = np.datetime64("NaT", "s"), np.nan
        if any(cells[len(self.layout.columns) :]):
            log.warning("%s, line %s has too many fields, so it counts as blank.", _NAME, number)
            return time, value
        self._settle_forms(cells)
        table = self._tabulate(cells)
        with suppress(CabcastError):
            time = read_moments(table, self.time)[0]
        value = table.numbers(self.value, strict=False)[0]
        if np.isnat(time) or np.isnan(value):
            lacking = "time" if np.isnat(time) else "value"
            log.warning("%s, line %s has no readable %s.", _NAME, number, lacking)
        return time, value

    def _settle_forms(self, cells: list[str]) -> None:
        """A date or number that could be read two ways stops the feed: every later one could."""
        arrays = self._to_arrays(cells)
        if not self.options.date_order:
            order = choose_date_order([arrays[self.time[0]]], None, _NAME)
            self.options = replace(self.options, date_order=order)
        value = arrays[self.value]
        if not self.options.decimal:
            mark = choose_decimal(value, [], self.layout.separator, _NAME)
            if mark != POINT or "." in value[0].as_py():
                self.options = replace(self.options, decimal=mark)

    def _read_zone(self, cells: list[str]) -> str | None:
        row = dict(zip(self.layout.columns, cells, strict=False))
        return name_zone(row.get(self.zone_column, "")) if self.zone_column else None

    def _to_arrays(self, cells: list[str]) -> dict[str, pa.Array]:
        padded = cells + [""] * len(self.layout.columns)
        return {
            name: pa.array([cell]) for name, cell in zip(self.layout.columns, padded, strict=False)
        }

    def _tabulate(self, cells: list[str]) -> Table:
        return Table(self.layout, self.options, self._to_arrays(cells))


def _is_time(cell: str) -> bool:
    return any(parse_times(pa.array([cell]), way).seconds[0] != UNREADABLE for way in DATE_ORDERS)


def _split(line: str, separator: str) -> list[str]:
    cells = csv.reader([line.strip("\ufeff\r\n")], delimiter=separator, skipinitialspace=True)
    return [clean(cell) for cell in next(cells)]
