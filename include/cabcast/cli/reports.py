"""`cabcast report`."""

from pathlib import Path

import click

from cabcast.cli.options import fleet_option, output_option, service_option, store_option


@click.command()
@fleet_option
@service_option
@output_option(".html")
@store_option
def report(cabs: int | None, service: str | None, output: Path | None, store: str | None) -> None:
    """Write the coming week as one HTML page.

    The page opens offline. It goes to report.html unless --output names another file.
    """
    from cabcast.api import reports

    reports.report(store, service, output, cabs=cabs)
