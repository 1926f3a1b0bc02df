"""Options that several commands share. Each is a decorator, or makes one."""

import datetime as dt
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from cabcast.core.dates import parse_date
from cabcast.core.errors import CabcastError
from cabcast.tables import options as tables

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]

TABLE_SUFFIXES = (".csv", ".parquet", ".xlsx", ".json")


class _Date(click.ParamType):
    name = "date"

    def convert(self, value: Any, param: Any, ctx: Any) -> dt.date:
        try:
            return parse_date(str(value))
        except CabcastError as error:
            self.fail(str(error), param, ctx)


DATE = _Date()


def choice(flag: str, names: Sequence[str], **attributes: Any) -> Decorator:
    """An option that takes one of these names, in any letter case."""
    return click.option(flag, type=click.Choice(names, case_sensitive=False), **attributes)


def stack(*decorators: Decorator) -> Decorator:
    """Several options as one, in the order that --help lists them."""

    def decorate(command: Callback) -> Callback:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _inherit(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """Lets an option stand before the command's name as well as after it."""
    return value or (ctx.parent.params.get(str(param.name)) if ctx.parent else None)


store = click.option(
    "--store",
    metavar="FOLDER",
    callback=_inherit,
    help="A folder or an HDFS URL.  [default: CABCAST_STORE, or ./cabcast-store]",
)
engine = choice(
    "--engine",
    ["local", "hadoop"],
    callback=_inherit,
    help="Where jobs run.  [default: CABCAST_ENGINE, or local]",
)
store_and_service = stack(
    click.option("--service", metavar="NAME", help="Needed only if the store holds several."), store
)
span = stack(
    click.option("--from", "start", type=DATE, help="The first day."),
    click.option("--to", "end", type=DATE, help="The last day."),
)
days_ahead = stack(
    click.option("--start", type=DATE, help="The first day.  [default: today, or after the data]"),
    click.option("--days", default=7, help="How many days to forecast."),
)
overlap = stack(
    click.option(
        "--add", is_flag=True, help="The rows are other trips than the stored ones: a second depot."
    ),
    click.option(
        "--replace",
        is_flag=True,
        help="The file restates its span: the stored trips that it lacks are withdrawn.",
    ),
)
scenario = click.option(
    "--with",
    "scenario",
    metavar="FILE",
    multiple=True,
    help="What if: weather, events or covariates to lay over the store's. May be repeated.",
)
fleet = click.option(
    "--cabs", type=int, help="The most on the road at once.  [default: as many as are needed]"
)
by = click.option(
    "--by", metavar="borough|FILE", help="Add zones up by borough, or by a file of zone and area."
)


def shifts(default: str | None = None) -> Decorator:
    meaning = "When each shift starts and ends" + ("." if default else ", as in 06-14,14-22,22-06.")
    return click.option("--shifts", metavar="HOURS", default=default, help=meaning)


def measure(*others: str) -> Decorator:
    measures = ("pickups", "dropoffs", "revenue", "cab-hours", "requests", "unserved", "cancelled")
    return choice("--measure", [*measures, *others], default="pickups")


def output(*suffixes: str) -> Decorator:
    """--output, for a file with one of these endings: by default, those of a table."""
    suffixes = suffixes or TABLE_SUFFIXES

    def check(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
        """Refuses an unusable path before the work is done, and not after it."""
        if path and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"the name must end in {' or '.join(suffixes)}.")
        if path and path.parts[0].endswith(":"):
            raise click.BadParameter("give a local file, not a URL.")
        if path and not path.parent.is_dir():
            raise click.BadParameter(f"the folder {path.parent} does not exist.")
        return path

    file = click.Path(dir_okay=False, path_type=Path)
    meaning = f"Write to this file ({', '.join(suffixes)})."
    return click.option("--output", "-o", type=file, callback=check, help=meaning)


table_or_page = output(*TABLE_SUFFIXES, ".html")


def _split_pairs(ctx: click.Context, param: click.Parameter, given: list[str]) -> dict[str, str]:
    """A status word or a column's name may itself hold an equals sign."""
    split = str.rpartition if param.name == "statuses" else str.partition
    pairs = [split(each, "=") for each in given]
    if not all(key and value for key, _, value in pairs):
        raise click.BadParameter(f"write it as {param.metavar}.")
    return {key: value for key, _, value in pairs}


_READING = {
    "time": click.option("--time", metavar="COLUMN", help="The column of dates or times."),
    "zone": click.option("--zone", metavar="COLUMN", help="The column of zones."),
    "value": click.option("--value", metavar="COLUMN", help="The column of counts or values."),
    "columns": click.option(
        "--column",
        "columns",
        metavar="ROLE=NAME",
        multiple=True,
        callback=_split_pairs,
        help="The column of any role, or none, as in booked=made_at or wind=FM:m/s. A feed "
        "remembers it.",
    ),
    "statuses": click.option(
        "--status",
        "statuses",
        metavar="WORD=STATE",
        multiple=True,
        callback=_split_pairs,
        help="What a status means: served, unserved, cancelled or booked. The feed remembers it.",
    ),
    "date_order": choice(
        "--date-order",
        tables.DATE_ORDERS,
        help="How to read 03/04/2021, where no date in the file settles it.",
    ),
    "decimal": choice(
        "--decimal",
        tables.DECIMAL_MARKS,
        help="The decimal mark, where no number in the file settles it.",
    ),
    "units": choice(
        "--units",
        tables.WEATHER_UNITS,
        help="A weather file's units: metric (°C, mm), standard (°F, inches) or NOAA's tenths.",
    ),
    "kind": choice("--kind", tables.KINDS, help="What the files hold, if no column shows it."),
    "id": click.option("--id", metavar="COLUMN", help="The column that tells trips apart."),
    "feed": click.option(
        "--feed", metavar="NAME", help="The depot or system that these files come from."
    ),
    "clock": choice("--clock", tables.CLOCKS, help="Whether the times are local, or in UTC."),
    "cells": click.option(
        "--cells",
        type=click.IntRange(1, tables.FINEST_CELLS),
        metavar="N",
        help="Count coordinates in H3 cells of this resolution.  "
        f"[default: {tables.DEFAULT_CELLS}, with no shapes]",
    ),
    "skip_bad_rows": click.option(
        "--skip-bad-rows", is_flag=True, help="Load a file even if most of its rows are set aside."
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]"
    ),
    "sheet": click.option("--sheet", metavar="NAME", help="The sheet to read in a workbook."),
}


def reading(*fields: str) -> Decorator:
    """An option for each named field of `ReadOptions`, or for all of them.

    `encoding` and `sheet` always come along. The command gets them as one argument, `options`.
    """
    fields = (*fields, "encoding", "sheet") if fields else tuple(_READING)

    def gather(command: Callback) -> Callback:
        @functools.wraps(command)
        def call(**given: Any) -> Any:
            options = tables.ReadOptions(**{field: given.pop(field) for field in fields})
            return command(options=options, **given)

        return call

    return stack(*(_READING[field] for field in fields), gather)
