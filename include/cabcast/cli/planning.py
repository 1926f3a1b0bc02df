"""`cabcast roster`, `moves` and `replay`."""

from pathlib import Path
from typing import Any

import click

import cabcast
from cabcast.cli import options
from cabcast.cli.output import show_table
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings


@click.command()
@options.days_ahead
@options.by
@options.shifts(THREE_SHIFTS)
@click.option(
    "--service-level",
    default=RosterSettings.service_level,
    help="The chance that the cabs cover a shift's busiest hour.",
)
@click.option(
    "--utilisation",
    default=RosterSettings.utilisation,
    help="The share of its time that a cab can spend with a passenger.",
)
@click.option(
    "--trip-minutes", type=float, help="A trip's usual length.  [default: as the log shows]"
)
@options.fleet
@options.scenario
@options.reading("date_order", "decimal", "units", "columns")
@options.output()
@options.store_and_service
def roster(output: Path | None, **given: Any) -> None:
    """Say how many cabs each day, shift and area needs, or where yours cover most.

    Without --by, all zones are one area. As .xlsx it is a sheet to print.
    """
    table = cabcast.roster(output=output, **given)
    if not output:
        show_table(table)


@click.command()
@click.argument("cabs")
@click.option("--at", metavar="TIME", help="The minute to plan for.  [default: the present one]")
@click.option(
    "--idle", metavar="WORD", multiple=True, help="A status that means idle. May be repeated."
)
@options.reading("zone", "value", "decimal", "columns")
@options.table_or_page
@options.store_and_service
def moves(output: Path | None, **given: Any) -> None:
    """Say where idle cabs should go now.

    CABS is a table of zone and cabs, or has a row for each cab. With cab ids, the moves name
    the cabs. As .html they are arrows on the map.
    """
    table = cabcast.moves(output=output, **given)
    if not output:
        show_table(table)


@click.command()
@click.argument("trips")
@click.option("--cabs", type=int, required=True, help="The size of the fleet.")
@click.option("--carry-over", is_flag=True, help="Leave the cabs where they are at midnight, too.")
@options.reading("time", "zone", "date_order", "clock", "columns", "skip_bad_rows")
@options.output()
@options.store_and_service
def replay(output: Path | None, **given: Any) -> None:
    """Show what `moves` would have been worth on later trips.

    TRIPS is a log of days that follow the store's. Each day starts with all cabs idle,
    spread like the usual pickups.
    """
    show_table(cabcast.replay(**given), output)
