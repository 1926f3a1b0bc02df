"""The options of every command that reads a table."""

import functools
from collections.abc import Callable
from typing import Any

import click

from cabcast.tables.options import (
    CLOCKS,
    DATE_ORDERS,
    DECIMAL_MARKS,
    KINDS,
    WEATHER_UNITS,
    ReadOptions,
)

Callback = Callable[..., Any]

_OPTIONS = {
    "time": click.option("--time", metavar="COLUMN", help="The column of dates or times."),
    "zone": click.option("--zone", metavar="COLUMN", help="The column of zones."),
    "value": click.option("--value", metavar="COLUMN", help="The column of counts or values."),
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
        help="Whether Unix times hold the local wall clock, or UTC.",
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
