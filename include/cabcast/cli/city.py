"""`cabcast configure`."""

import logging
from typing import Any

import click

from cabcast.cli.options import service_option, store_option

log = logging.getLogger(__name__)


def _parse_location(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("write it as 40.78,-73.97.") from None
    return latitude, longitude


@click.command()
@click.option("--timezone", metavar="TZ", help="Such as America/New_York.")
@click.option("--holidays", metavar="REGION", help="A country or a part of one: PT, US-NY.")
@click.option("--location", metavar="LAT,LON", callback=_parse_location, help="For the weather.")
@click.option(
    "--delay",
    "delay_days",
    type=int,
    metavar="DAYS",
    help="How late the service's data arrives.  [default: 60 for TLC, else 0]",
)
@service_option
@store_option
def configure(**options: Any) -> None:
    """Set or show the store's city."""
    from cabcast.api import city as api
    from cabcast.store.city import list_missing

    city = api.configure(**options)
    click.echo(f"timezone: {city.timezone or 'not set'}")
    click.echo(f"holidays: {city.holidays or 'not set'}")
    click.echo(f"location: {','.join(map(str, city.location or ['not set']))}")
    for lack in list_missing(city):
        log.info(lack)
