"""A series from a file, a DataFrame, a pandas Series or a live feed of CSV rows."""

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

_STDIN = "Standard input"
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
        column for column in numeric if not _is_row_number(table, column)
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


def _is_row_number(table: Table, column: str) -> bool:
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
    places, texts = pd.factorize(table.text(column))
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


def follow_feed(
    lines: Iterable[str], options: ReadOptions | None, zone: str | None
) -> Iterator[tuple[np.datetime64, float]]:
    """Each row's time and value, as it arrives. An unreadable cell is blank, and the feed goes on.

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
        raise CabcastError(f"{_STDIN} {problem}. Send it rows such as 2024-03-25 08:00,17.")
    # A header is recognised by the rows below it, so the only row so far is given twice.
    layout, options = read_header([*head, head[-1]], _STDIN), options or ReadOptions()
    *above, cells = (_split(line, layout.separator) for line in head)
    table = Table(layout, options, row := _to_arrays(layout, cells))
    times, zones = find_time_columns(table), find_zone_column(table)
    values = find_value_column(table, times)
    wanted = zones and name_zone(zone or row[zones][0].as_py())

    for number, line in chain([first], filled):
        if (cells := _split(line, layout.separator)) in above:
            continue  # The header comes again when the feed's writer restarts.
        row = _to_arrays(layout, cells)
        if zones and (own := name_zone(row[zones][0].as_py())) != wanted:
            if zone is not None:
                continue
            if own:
                raise CabcastError(
                    f"{_STDIN} holds several zones. Choose one with {option('in-zone')}."
                )
        time, value = np.datetime64("NaT", "s"), np.nan
        if any(cells[len(layout.columns) :]):
            log.warning("%s, line %s has too many fields, so it counts as blank.", _STDIN, number)
        else:
            options = _fix_formats(options, row[times[0]], row[values], layout.separator)
            table = Table(layout, options, row)
            with suppress(CabcastError):
                time = read_moments(table, times)[0]
            value = table.numbers(values, strict=False)[0]
            if np.isnat(time) or np.isnan(value):
                lacking = "time" if np.isnat(time) else "value"
                log.warning("%s, line %s has no readable %s.", _STDIN, number, lacking)
        yield time, value


def _fix_formats(options: ReadOptions, time: pa.Array, value: pa.Array, sep: str) -> ReadOptions:
    """Keep the first date order and decimal mark that a row shows. An ambiguous one is refused."""
    order, mark = options.date_order or choose_date_order([time], None, _STDIN), options.decimal
    if not mark:
        guess = choose_decimal(value, [], sep, _STDIN)
        mark = guess if guess != POINT or "." in value[0].as_py() else None
    return replace(options, date_order=order, decimal=mark)


def _to_arrays(layout: Layout, cells: list[str]) -> dict[str, pa.Array]:
    padded = cells + [""] * len(layout.columns)
    return {name: pa.array([cell]) for name, cell in zip(layout.columns, padded, strict=False)}


def _is_time(cell: str) -> bool:
    return any(parse_times(pa.array([cell]), way).seconds[0] != UNREADABLE for way in DATE_ORDERS)


def _split(line: str, separator: str) -> list[str]:
    cells = csv.reader([line.strip("\ufeff\r\n")], delimiter=separator, skipinitialspace=True)
    return [clean(cell) for cell in next(cells)]
