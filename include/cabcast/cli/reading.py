"""The options of every command that reads a table."""

import functools
from collections.abc import Callable
from typing import Any

import click

from cabcast.tables.options import DATE_ORDERS, DECIMAL_MARKS, WEATHER_UNITS, ReadOptions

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
}


def reading_options(*fields: str) -> Callable[[Callback], Callback]:
    """Adds an option for each named field of `ReadOptions`, or for all of them.

    The command gets them as one argument, `options`.
    """
    fields = fields or tuple(_OPTIONS)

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
