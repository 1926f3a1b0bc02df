"""The commands that load a store, and that show what it holds."""

import logging
from pathlib import Path
from typing import Any

import click

import cabcast
from cabcast.cli import options
from cabcast.cli.output import show_table

log = logging.getLogger(__name__)


def _parse_location(text: str) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("write it as 40.78,-73.97.") from None
    return latitude, longitude


@click.command()
@click.option("--timezone", metavar="TZ", help="Such as America/New_York.")
@click.option("--holidays", metavar="REGION", help="A country or a part of one: PT, US-NY.")
@click.option("--location", metavar="LAT,LON", type=_parse_location, help="For the weather.")
@click.option(
    "--delay",
    "delay_days",
    type=int,
    metavar="DAYS",
    help="How late the service's data arrives.  [default: 60 for TLC, else 0]",
)
@options.store_and_service
def configure(**given: Any) -> None:
    """Set or show the store's city."""
    from cabcast.store.city import list_missing

    city = cabcast.configure(**given)
    click.echo(f"timezone: {city.timezone or 'not set'}")
    click.echo(f"holidays: {city.holidays or 'not set'}")
    click.echo(f"location: {','.join(map(str, city.location or ['not set']))}")
    for advice in list_missing(city):
        log.info(advice)


@click.command()
@click.option("--from", "start", metavar="MONTH", help="The first month, such as 2019-01.")
@click.option("--to", "end", metavar="MONTH", help="The last month.  [default: the first]")
@options.choice(
    "--service",
    ["yellow", "green", "fhv", "fhvhv"],
    help="[default: the store's only TLC service, or yellow]",
)
@options.choice(
    "--format",
    ["parquet", "csv"],
    default="parquet",
    help="TLC's Parquet, or the archive of its old CSV files.",
)
@click.option(
    "--replace", is_flag=True, help="Accept an edition with under half the old one's rows."
)
@options.store
@options.engine
def fetch(**given: Any) -> None:
    """Download and ingest TLC months, weather and zones.

    Without --from, only the weather for the store's location.
    """
    cabcast.fetch(**given)


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--service", metavar="NAME", help="Whose trips these are.  [default: TLC's name, or fleet]"
)
@options.overlap
@options.reading()
@options.store
@options.engine
def ingest(paths: tuple[str, ...], store: str | None, **given: Any) -> None:
    """Load trips, counts, weather, events and zones.

    PATHS are files or folders, told apart by their columns. If any is refused, none is stored.
    """
    cabcast.ingest(store, *paths, **given)


@click.command()
@click.argument("source")
@click.option("--load", metavar="NUMBER|last|all", help="Which of its loads, if it has several.")
@options.store_and_service
def remove(load: str | None, **given: Any) -> None:
    """Take a source out again.

    SOURCE is its name in `cabcast status`, or the path or name of its file.
    """
    cabcast.remove(load=load and load.lower(), **given)


@click.command()
@options.store
def repair(store: str | None) -> None:
    """Check every stored file, and rebuild or give up the damaged."""
    click.echo("\n".join(cabcast.repair(store)) or "Every stored file is whole.")


@click.command()
@click.option(
    "--check", is_flag=True, help="Fail on a gap, stale data, or a stale or losing model."
)
@options.store_and_service
def status(check: bool, **given: Any) -> None:
    """Show sources, coverage, gaps and the current model."""
    from cabcast.cli.status import describe_store

    found = cabcast.status(check=check, **given)
    click.echo("\n".join(describe_store(found, [] if check else found.problems)))
    if check and found.problems:
        raise click.ClickException("\n".join(["The check failed.", *found.problems]))


@click.command()
@options.choice("--every", ["day", "hour", "30min", "15min", "10min", "5min"], default="day")
@options.measure("booked", "wait-minutes")
@options.span
@options.output()
@options.store_and_service
def demand(output: Path | None, **given: Any) -> None:
    """Give the stored pickups, or another measure, by zone."""
    from cabcast.api.contents import stream_demand

    show_table(stream_demand(**given), output)


@click.command()
@options.span
@options.output()
@options.store
def weather(output: Path | None, **given: Any) -> None:
    """Give the stored weather."""
    show_table(cabcast.weather(**given), output)
