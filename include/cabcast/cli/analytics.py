"""The commands that screen, classify and cluster a table's rows, or a store's zones."""

import logging
from pathlib import Path
from typing import Any

import click

import cabcast
from cabcast.cli import options
from cabcast.cli.output import is_page, show_table

log = logging.getLogger(__name__)

_FILE = click.Path(dir_okay=False)
_seeding_options = options.stack(
    click.option("--k", type=int, metavar="N", help="How many to make.  [default: from the data]"),
    options.choice(
        "--radius",
        ["close", "mean"],
        default="close",
        help="The seeding radius: that of close pairs, or the published mean pair distance.",
    ),
)


@click.command()
@click.argument("file", required=False)
@click.option("--target", metavar="COLUMN", help="The column of FILE to explain.")
@options.reading("decimal")
@options.store_and_service
@options.output()
def drivers(file: str | None, output: Path | None, **given: Any) -> None:
    """Show what moves demand, or a column of FILE.

    Each feature gets a grey relational grade, and is kept if that is above the grade of noise.
    Covariates and the weather also get their measured effect on pickups. To see why one day is
    forecast high or low, use `cabcast explain`.
    """
    result = cabcast.drivers(file, **given)
    show_table(result.table, output)
    for finding in result.findings:
        log.info("%s", finding)
    if file is None:
        log.info("To see why a day is forecast high or low, run `cabcast explain`.")


@click.command()
@click.argument("file")
@click.option("--target", metavar="COLUMN", required=True, help="The column of classes.")
@click.option("--predict", metavar="FILE", help="New rows to give a class.")
@options.reading("decimal")
@options.output()
def classify(file: str, output: Path | None, **given: Any) -> None:
    """Learn the classes of FILE's rows, and predict those of new rows.

    Without --predict, each row of FILE gets its class from networks that never saw it.
    """
    result = cabcast.classify(file, **given)
    show_table(result.table, output)
    log.info("Features used: %s", ", ".join(result.features))
    baseline = f"always guessing the commonest class: {result.commonest_share:.1%}"
    log.info(f"Five-fold accuracy: {result.accuracy:.1%} ({baseline})")


@click.command()
@click.argument("file", type=_FILE, required=False)
@click.option("--columns", metavar="A,B", help="FILE's columns to use.  [default: its measures]")
@_seeding_options
@options.reading("decimal")
@options.output()
@options.store_and_service
@options.engine
def cluster(file: str | None, output: Path | None, **given: Any) -> None:
    """Find the types of the store's zones, or clusters of FILE's rows."""
    show_table(cabcast.cluster(file, **given), output)


@click.command()
@click.argument("file", type=_FILE)
@click.option("--lat", metavar="COLUMN", help="The column of latitudes.")
@click.option("--lon", metavar="COLUMN", help="The column of longitudes.")
@_seeding_options
@options.reading("time", "date_order", "decimal", "columns")
@options.table_or_page
@options.store
@options.engine
def hotspots(file: str, output: Path | None, **given: Any) -> None:
    """Find where to place cabs, from pickup coordinates.

    --output FILE.html draws them on a map.
    """
    map_file = output if is_page(output) else None
    show_table(cabcast.hotspots(file, map_file=map_file, **given), None if map_file else output)


@click.command()
@click.argument("file", type=_FILE)
@click.option("--line", metavar="COLUMN", help="The column of bus lines.")
@click.option("--vehicle", metavar="COLUMN", help="The column of vehicles.")
@options.reading("time", "date_order", "columns")
@options.output()
@options.store
@options.engine
def stops(file: str, output: Path | None, **given: Any) -> None:
    """Group a bus fleet's card taps into stop visits."""
    show_table(cabcast.stops(file, **given), output)
