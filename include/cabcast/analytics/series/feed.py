"""Rows of CSV that arrive one at a time, each read before the next is asked for."""

import csv
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from cabcast.analytics.series.reading import find_time_columns, find_value_column, find_zone_column
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table
from cabcast.tables.date_and_clock import read_moments
from cabcast.tables.heading import MAX_TITLE_ROWS, SEPARATORS
from cabcast.tables.layout import Layout, read_header
from cabcast.tables.numbers import choose_decimal
from cabcast.tables.options import DATE_ORDERS, POINT
from cabcast.tables.text import clean
from cabcast.tables.times import UNREADABLE, choose_date_order, parse_times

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
