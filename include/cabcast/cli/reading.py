"""The options of every command that reads a table."""

import functools
from collections.abc import Callable
from typing import Any

import click

from cabcast.tables.options import (
    CLOCKS,
    DATE_ORDERS,
    DECIMAL_MARKS,
    DEFAULT_CELLS,
    FINEST_CELLS,
    KINDS,
    WEATHER_UNITS,
    ReadOptions,
)

Callback = Callable[..., Any]


def _pair_up(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """A status word or a column's name may itself hold an equals sign."""
    split = str.rpartition if param.name == "statuses" else str.partition
    pairs = [split(each, "=") for each in given]
    if not all(key and value for key, _, value in pairs):
        raise click.BadParameter(f"write it as {param.metavar}.")
    return {key: value for key, _, value in pairs}


_OPTIONS = {
    "time": click.option("--time", metavar="COLUMN", help="The column of dates or times."),
    "zone": click.option("--zone", metavar="COLUMN", help="The column of zones."),
    "value": click.option("--value", metavar="COLUMN", help="The column of counts or values."),
    "columns": click.option(
        "--column",
        "columns",
        metavar="ROLE=NAME",
        multiple=True,
        callback=_pair_up,
        help="The column of any role, or none, as in booked=made_at or wind=FM:m/s. A feed "
        "remembers it.",
    ),
    "statuses": click.option(
        "--status",
        "statuses",
        metavar="WORD=STATE",
        multiple=True,
        callback=_pair_up,
        help="What a status means: served, unserved, cancelled or booked. The feed remembers it.",
    ),
    "date_order": click.option(
        "--date-order",
        type=click.Choice(DATE_ORDERS, case_sensitive=False),
        help="How to read 03/04/2021, where no date in the file settles it.",
    ),
    "decimal": click.option(
        "--decimal",
        type=click.Choice(DECIMAL_MARKS, case_sensitive=False),
        help="The decimal mark, where no number in the file settles it.",
    ),
    "units": click.option(
        "--units",
        type=click.Choice(WEATHER_UNITS, case_sensitive=False),
        help="A weather file's units: metric (°C, mm), standard (°F, inches) or NOAA's tenths.",
    ),
    "kind": click.option(
        "--kind",
        type=click.Choice(KINDS, case_sensitive=False),
        help="What the files hold, where their columns do not show it.",
    ),
    "id": click.option("--id", metavar="COLUMN", help="The column that tells trips apart."),
    "feed": click.option(
        "--feed", metavar="NAME", help="The depot or system that these files come from."
    ),
    "clock": click.option(
        "--clock",
        type=click.Choice(CLOCKS, case_sensitive=False),
        help="Whether the times show the local clock, or UTC.",
    ),
    "cells": click.option(
        "--cells",
        type=click.IntRange(1, FINEST_CELLS),
        metavar="N",
        help=f"Count coordinates in H3 cells of this resolution.  [default: {DEFAULT_CELLS}, with "
        "no shapes]",
    ),
    "skip_bad_rows": click.option(
        "--skip-bad-rows", is_flag=True, help="Load a file even if most of its rows are set aside."
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]"
    ),
    "sheet": click.option("--sheet", metavar="NAME", help="The sheet to read in a workbook."),
}


def reading_options(*fields: str) -> Callable[[Callback], Callback]:
    """Adds an option for each named field of `ReadOptions`, or for all of them.

    `encoding` and `sheet` always come along. The command gets them as one argument, `options`.
    """
    fields = (*fields, "encoding", "sheet") if fields else tuple(_OPTIONS)

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def gather(*args: Any, **given: Any) -> Any:
            options = ReadOptions(**{field: given.pop(field) for field in fields})
            return command(*args, options=options, **given)

        decorated: Callback = gather
        for field in reversed(fields):
            decorated = _OPTIONS[field](decorated)
        return decorated

    return decorate
