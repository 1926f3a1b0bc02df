"""Options that several commands share."""

import datetime as dt
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from cabcast.core.dates import parse_date
from cabcast.core.errors import CabcastError

Command = TypeVar("Command", bound=Callable[..., Any])

TABLE_SUFFIXES = (".csv", ".parquet", ".xlsx", ".json")


class _Date(click.ParamType):
    name = "date"

    def convert(self, value: Any, param: Any, ctx: Any) -> dt.date:
        try:
            return parse_date(str(value))
        except CabcastError as error:
            self.fail(str(error), param, ctx)


DATE = _Date()


def _inherit(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """Lets an option stand before the command's name as well as after it."""
    return value or (ctx.parent.params.get(str(param.name)) if ctx.parent else None)


def _check_output(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """Refuses before the work what could not be written after it."""
    if path and path.parts[0].endswith(":"):
        raise click.BadParameter("give a local file, not a URL.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"the folder {path.parent} does not exist.")
    return path


store_option = click.option(
    "--store",
    metavar="FOLDER",
    callback=_inherit,
    help="A folder or an HDFS URL.  [default: CABCAST_STORE, or ./cabcast-store]",
)
engine_option = click.option(
    "--engine",
    type=click.Choice(["local", "hadoop"], case_sensitive=False),
    callback=_inherit,
    help="Where jobs run.  [default: CABCAST_ENGINE, or local]",
)
service_option = click.option(
    "--service", metavar="NAME", help="Needed only when the store holds several."
)


def output_option(*suffixes: str) -> Callable[[Command], Command]:
    """--output, for a file with one of these endings: by default, those of a table."""
    suffixes = suffixes or TABLE_SUFFIXES

    def check(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"the name must end in {' or '.join(suffixes)}.")
        return _check_output(ctx, param, path)

    return click.option(
        "--output",
        "-o",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=check,
        help=f"Write to this file ({', '.join(suffixes)}).",
    )


def measure_option(*others: str) -> Callable[[Command], Command]:
    measures = ("pickups", "dropoffs", "revenue", "cab-hours", "requests", "unserved", "cancelled")
    choice = click.Choice([*measures, *others], case_sensitive=False)
    return click.option("--measure", type=choice, default="pickups", show_default=True)


scenario_option = click.option(
    "--with",
    "scenario",
    metavar="FILE",
    multiple=True,
    help="What if: weather, events or covariates to lay over the store's. May be repeated.",
)
fleet_option = click.option(
    "--cabs", type=int, help="The most on the road at once.  [default: as many as are needed]"
)
by_option = click.option(
    "--by", metavar="borough|FILE", help="Add zones up by borough, or by a file of zone and area."
)


def shifts_option(default: str | None = None) -> Callable[[Command], Command]:
    meaning = "When each shift starts and ends" + ("." if default else ", as in 06-14,14-22,22-06.")
    return click.option(
        "--shifts", metavar="HOURS", default=default, show_default=True, help=meaning
    )
