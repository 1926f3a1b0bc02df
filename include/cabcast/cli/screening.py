"""`drivers` and `classify`."""

import logging
from pathlib import Path
from typing import Any

import click

from cabcast.cli.options import output_option, service_option, store_option
from cabcast.cli.output import show_table
from cabcast.cli.reading import reading_options

log = logging.getLogger(__name__)


@click.command()
@click.argument("file", required=False)
@click.option("--target", metavar="COLUMN", help="The column of FILE to explain.")
@reading_options("decimal")
@service_option
@store_option
@output_option()
def drivers(file: str | None, output: Path | None, **given: Any) -> None:
    """Show what moves demand, or a column of FILE.

    Each feature gets a grey relational grade, and is kept if that is above the grade of noise.
    Covariates and the weather also get their measured effect on pickups. To see why one day is
    forecast high or low, use `cabcast explain`.
    """
    from cabcast.api import screening

    result = screening.drivers(file, **given)
    show_table(result.table, output)
    for finding in result.findings:
        log.info("%s", finding)
    if file is None:
        log.info("To see why a day is forecast high or low, run `cabcast explain`.")


@click.command()
@click.argument("file")
@click.option("--target", metavar="COLUMN", required=True, help="The column of classes.")
@click.option("--predict", metavar="FILE", help="New rows to give a class.")
@reading_options("decimal")
@output_option()
def classify(file: str, output: Path | None, **given: Any) -> None:
    """Learn the classes of FILE's rows, and predict those of new rows.

    Without --predict, each row of FILE gets its class from networks that never saw it.
    """
    from cabcast.api import screening

    result = screening.classify(file, **given)
    show_table(result.table, output)
    log.info("Features used: %s", ", ".join(result.features))
    log.info(
        "Five-fold accuracy: %.1f%% (always guessing the commonest class: %.1f%%)",
        100 * result.accuracy,
        100 * result.commonest_share,
    )
