"""`cabcast scores` and `models`."""

import sys
from pathlib import Path
from typing import Any

import click

from cabcast.cli.forecasting import show_scores
from cabcast.cli.options import DATE, by_option, output_option, service_option, store_option
from cabcast.cli.output import show_table

# What a terminal has room for. A pipe or a file gets every column.
_OF_AREAS = ["lead", "name", "days", "mae", "wape_pct", "bias_pct", "naive_mae", "median_mae"]


@click.command()
@click.option("--from", "start", type=DATE, help="The first day to score.")
@click.option("--to", "end", type=DATE, help="The last day.")
@by_option
@output_option()
@service_option
@store_option
def scores(store: str | None, output: Path | None, **options: Any) -> None:
    """Score the forecasts as they were issued, against what happened."""
    from cabcast.api import track_record

    table = track_record.scores(store, **options)
    if output:
        show_table(table.round(3), output)
    elif "zone" in table and sys.stdout.isatty():
        show_table(table[_OF_AREAS].round(1))
    else:
        show_scores(table)


@click.command()
@click.option("--use", metavar="ID", help="Make this model current.")
@output_option()
@service_option
@store_option
def models(use: str | None, output: Path | None, service: str | None, store: str | None) -> None:
    """List the models with their scores, or go back to one."""
    from cabcast.api import track_record

    show_table(track_record.models(store, service=service, use=use), output)
