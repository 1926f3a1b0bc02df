"""cluster, hotspots and stops."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cabcast.cli.options import (
    TABLE_SUFFIXES,
    engine_option,
    output_option,
    service_option,
    store_option,
)
from cabcast.cli.output import show_table
from cabcast.cli.reading import reading_options

if TYPE_CHECKING:
    from cabcast.engine import Engine

_FILE = click.Path(dir_okay=False)
_k_option = click.option(
    "--k", type=int, metavar="N", help="How many to make.  [default: found from the data]"
)
_radius_option = click.option(
    "--radius",
    type=click.Choice(["close", "mean"]),
    default="close",
    show_default=True,
    help="The seeding radius: that of close pairs, or the published mean pair distance.",
)


@click.command()
@click.argument("file", type=_FILE, required=False)
@click.option("--columns", metavar="A,B", help="FILE's columns to use.  [default: its measures]")
@_k_option
@_radius_option
@reading_options("decimal")
@service_option
@output_option()
@store_option
@engine_option
def cluster(
    file: str | None, output: Path | None, store: str | None, engine: str | None, **given: Any
) -> None:
    """Find the types of the store's zones, or clusters of FILE's rows."""
    from cabcast.api import clustering
    from cabcast.store import Store

    source = Store(store) if file is None else file
    show_table(clustering.cluster(source, engine=_choose_engine(engine, store), **given), output)


@click.command()
@click.argument("file", type=_FILE)
@_k_option
@click.option("--lat", metavar="COLUMN", help="The column of latitudes.")
@click.option("--lon", metavar="COLUMN", help="The column of longitudes.")
@_radius_option
@reading_options("time", "date_order", "decimal", "columns")
@output_option(*TABLE_SUFFIXES, ".html")
@store_option
@engine_option
def hotspots(
    file: str, output: Path | None, store: str | None, engine: str | None, **given: Any
) -> None:
    """Find where to place cabs, from pickup coordinates.

    --output FILE.html draws them on a map.
    """
    from cabcast.api import clustering

    map_file = output if output and output.suffix.lower() == ".html" else None
    runner = _choose_engine(engine, store)
    table = clustering.hotspots(file, map_file=map_file, engine=runner, **given)
    show_table(table, None if map_file else output)


@click.command()
@click.argument("file", type=_FILE)
@click.option("--line", metavar="COLUMN", help="The column of bus lines.")
@click.option("--vehicle", metavar="COLUMN", help="The column of vehicles.")
@reading_options("time", "date_order", "columns")
@output_option()
@store_option
@engine_option
def stops(
    file: str, output: Path | None, store: str | None, engine: str | None, **given: Any
) -> None:
    """Group a bus fleet's card taps into stop visits."""
    from cabcast.api import clustering

    show_table(clustering.stops(file, engine=_choose_engine(engine, store), **given), output)


def _choose_engine(name: str | None, store: str | None) -> "Engine":
    from cabcast.engine import choose_engine
    from cabcast.store import Store

    return choose_engine(name, Store(store).root)
