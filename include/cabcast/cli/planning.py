"""`cabcast roster`, `moves` and `replay`."""

from pathlib import Path
from typing import Any

import click

from cabcast.cli.options import (
    DATE,
    TABLE_SUFFIXES,
    by_option,
    fleet_option,
    output_option,
    scenario_option,
    service_option,
    shifts_option,
    store_option,
)
from cabcast.cli.output import show_table
from cabcast.cli.reading import reading_options
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings


@click.command()
@click.option("--start", type=DATE, help="The first day.  [default: today, or after the data]")
@click.option("--days", default=7, show_default=True, help="How many days to plan.")
@by_option
@shifts_option(THREE_SHIFTS)
@click.option(
    "--service-level",
    default=RosterSettings.service_level,
    show_default=True,
    help="The chance that the cabs cover a shift's busiest hour.",
)
@click.option(
    "--utilisation",
    default=RosterSettings.utilisation,
    show_default=True,
    help="The share of its time that a cab can spend with a passenger.",
)
@click.option(
    "--trip-minutes", type=float, help="A trip's usual length.  [default: as the log shows]"
)
@fleet_option
@scenario_option
@reading_options("date_order", "decimal", "units", "columns")
@output_option()
@service_option
@store_option
def roster(store: str | None, output: Path | None, **options: Any) -> None:
    """Say how many cabs each day, shift and area needs, or where yours cover most.

    Without --by, all zones are one area. As .xlsx it is a sheet to print.
    """
    from cabcast.api.roster import roster

    table = roster(store, output=output, **options)
    if not output:
        show_table(table)


@click.command()
@click.argument("cabs")
@click.option("--at", metavar="TIME", help="The minute to plan for.  [default: the present one]")
@click.option(
    "--idle", metavar="WORD", multiple=True, help="A status that means idle. May be repeated."
)
@reading_options("zone", "value", "decimal", "columns")
@output_option(*TABLE_SUFFIXES, ".html")
@service_option
@store_option
def moves(cabs: str, store: str | None, output: Path | None, **options: Any) -> None:
    """Say where idle cabs should go now.

    CABS is a table of zone and cabs, or has a row for each cab. With cab ids, the moves name
    the cabs. As .html they are arrows on the map.
    """
    from cabcast.api.moves import moves

    table = moves(store, cabs, output=output, **options)
    if not output:
        show_table(table)


@click.command()
@click.argument("trips")
@click.option("--cabs", type=int, required=True, help="The size of the fleet.")
@click.option("--carry-over", is_flag=True, help="Leave the cabs where they are at midnight, too.")
@reading_options("time", "zone", "date_order", "clock", "columns", "skip_bad_rows")
@output_option()
@service_option
@store_option
def replay(trips: str, store: str | None, output: Path | None, **options: Any) -> None:
    """Show what `moves` would have been worth on later trips.

    TRIPS is a log of days that follow the store's. Each day starts with all cabs idle,
    spread like the usual pickups.
    """
    from cabcast.api.moves import replay

    show_table(replay(store, trips, **options), output)
