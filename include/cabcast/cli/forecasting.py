"""The commands that make forecasts, and that score them."""

import sys
from pathlib import Path
from typing import Any

import click

import cabcast
from cabcast.cli import options
from cabcast.cli.options import DATE
from cabcast.cli.output import show_scores, show_table
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.settings import COMBINE_RULES, INTRADAY_STEPS, MODEL_KINDS
from cabcast.forecasting.settings import TrainingSettings as Settings

# What a terminal has room for. A pipe or a file gets every column.
_AREA_COLUMNS = ["lead", "name", "days", "mae", "wape_pct", "bias_pct", "naive_mae", "median_mae"]

_training_options = options.stack(
    options.choice(
        "--model",
        MODEL_KINDS,
        default=Settings.model,
        help="A Gaussian process with a network, the process alone, or the paper's network alone.",
    ),
    click.option("--workers", default=Settings.workers, help="Map tasks in each round."),
    click.option("--rounds", default=Settings.rounds, help="MapReduce rounds."),
    click.option(
        "--sample", default=Settings.sample, help="The share of rows that a worker draws."
    ),
    options.choice(
        "--combine",
        COMBINE_RULES,
        default=Settings.combine,
        help="What a round hands on. The paper's rule is best.",
    ),
    click.option(
        "--seed", default=Settings.seed, help="One seed gives one model, on any number of cores."
    ),
)
_forecast_options = options.stack(
    options.days_ahead,
    options.choice("--every", [*INTRADAY_STEPS, "day", "week", "month", "quarter"], default="day"),
    click.option("--total", is_flag=True, help="The sum of the zones, in place of each."),
    click.option(
        "--in-zone",
        metavar="ZONE",
        multiple=True,
        help="Only this zone, by id or name. May be repeated.",
    ),
    options.by,
    options.shifts(),
    options.measure(),
    options.scenario,
    options.reading("date_order", "decimal", "units", "columns"),
    options.output(),
    options.store_and_service,
)


@click.command()
@click.option("--until", type=DATE, help="The last day to train on.  [default: the newest]")
@_training_options
@options.store_and_service
@options.engine
def train(**given: Any) -> None:
    """Train a model and make it current."""
    cabcast.train(**given)


@click.command()
@click.option(
    "--quantile",
    "quantiles",
    type=float,
    metavar="SHARE",
    multiple=True,
    help="Add a column: 0.9 gives q90. May be repeated.",
)
@_forecast_options
def forecast(output: Path | None, **given: Any) -> None:
    """Forecast pickups by zone, with 80% and 95% bands.

    `cabcast explain` says why each figure is what it is.
    """
    show_table(cabcast.forecast(**given), output)


@click.command()
@_forecast_options
def explain(output: Path | None, **given: Any) -> None:
    """Say why a day, zone or area is forecast high or low.

    Each mean is split into its level, weekday, season, recent days, weather, bookings, holidays,
    events and covariates.
    """
    show_table(cabcast.explain(**given), output)


@click.command()
@options.fleet
@options.output(".html")
@options.store_and_service
def report(**given: Any) -> None:
    """Write the coming week as one HTML page.

    The page opens offline. It goes to report.html unless --output names another file.
    """
    cabcast.report(**given)


@click.command()
@click.option("--from", "start", type=DATE, required=True, help="The first day to forecast.")
@click.option("--to", "end", type=DATE, help="The last day.  [default: the newest]")
@click.option(
    "--horizon",
    "horizons",
    multiple=True,
    default=ValidationPlan.horizons,
    help="Every N days, forecast the next N. May be repeated.",
)
@click.option("--gap", default=0, help="Days by which the demand arrives late.")
@options.choice(
    "--every",
    ["day", *reversed(INTRADAY_STEPS)],
    help="[default: day; with --lead, the shortest that is stored]",
)
@click.option(
    "--lead",
    "leads",
    type=int,
    multiple=True,
    help="Score the next hours: from every step, the one N steps on. May be repeated.",
)
@options.choice(
    "--scores",
    ["horizons", "groups", "rounds"],
    default="horizons",
    help="Scores for each horizon, in ten random groups, or after each round of training.",
)
@click.option("--against", metavar="FILE", help="Other forecasts, to score on the same rows.")
@options.by
@options.shifts()
@options.reading("date_order", "decimal", "columns")
@_training_options
@options.output()
@options.store_and_service
@options.engine
def validate(output: Path | None, scores: str, **given: Any) -> None:
    """Train on the past and score the days after it.

    Prints the scores, as CSV in a pipe or a file. --output gets the forecasts. The current model
    stays as it is.
    """
    validation = cabcast.validate(by_round=scores == "rounds", **given)
    if scores == "groups" and validation.groups.empty:
        raise click.UsageError("The next hours are scored by --lead. Leave out --scores.")
    if scores == "horizons":
        show_scores(validation.scores)
    else:
        show_table((validation.groups if scores == "groups" else validation.by_round).round(3))
    if output:
        show_table(validation.forecasts, output)


@click.command()
@options.span
@options.by
@options.output()
@options.store_and_service
def scores(output: Path | None, **given: Any) -> None:
    """Score the forecasts as they were issued, against what happened."""
    table = cabcast.scores(**given)
    if output:
        show_table(table.round(3), output)
    elif "zone" in table and sys.stdout.isatty():
        show_table(table[_AREA_COLUMNS].round(1))
    else:
        show_scores(table)


@click.command()
@click.option("--use", metavar="ID", help="Make this model current.")
@options.output()
@options.store_and_service
def models(output: Path | None, **given: Any) -> None:
    """List the models with their scores, or go back to one."""
    show_table(cabcast.models(**given), output)
