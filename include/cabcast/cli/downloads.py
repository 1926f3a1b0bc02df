"""`cabcast fetch`."""

from typing import Any

import click

from cabcast.cli.options import engine_option, store_option


@click.command()
@click.option("--from", "start", metavar="MONTH", help="The first month, such as 2019-01.")
@click.option("--to", "end", metavar="MONTH", help="The last month.  [default: the first]")
@click.option(
    "--service",
    type=click.Choice(["yellow", "green", "fhv", "fhvhv"], case_sensitive=False),
    help="[default: the store's only TLC service, or yellow]",
)
@click.option(
    "--format",
    type=click.Choice(["parquet", "csv"], case_sensitive=False),
    default="parquet",
    help="TLC's Parquet, or the archive of its old CSV files.",
)
@click.option(
    "--replace", is_flag=True, help="Accept an edition with under half the old one's rows."
)
@store_option
@engine_option
def fetch(**options: Any) -> None:
    """Download and ingest TLC months, weather and zones.

    Without --from, only the weather for the store's location.
    """
    from cabcast.api import downloads

    downloads.fetch(**options)
