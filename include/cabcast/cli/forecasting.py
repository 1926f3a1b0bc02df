"""`cabcast train`, `validate` and `forecast`."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cabcast.cli.options import (
    DATE,
    Command,
    by_option,
    engine_option,
    measure_option,
    output_option,
    scenario_option,
    service_option,
    shifts_option,
    store_option,
)
from cabcast.cli.output import show_table
from cabcast.cli.reading import Callback, reading_options
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.settings import (
    COMBINE_RULES,
    INTRADAY_STEPS,
    MODEL_KINDS,
    TrainingSettings,
)

if TYPE_CHECKING:
    import pandas as pd

_PERIODS = click.Choice(
    ["15min", "30min", "hour", "day", "week", "month", "quarter"], case_sensitive=False
)
_FORECASTERS = {
    "cabcast": "",
    "  with normal weather": "normals_",
    "the other forecast": "other_",
    "seasonal naive": "naive_",
    "the four-week median": "median_",
    "the day-ahead forecast": "day_ahead_",
    "the last value": "last_value_",
}
_SETTINGS = {
    "model": (
        click.Choice(MODEL_KINDS, case_sensitive=False),
        "A Gaussian process with a network, the process alone, or the paper's network alone.",
    ),
    "workers": (int, "Map tasks in each round."),
    "rounds": (int, "MapReduce rounds."),
    "sample": (float, "The share of the rows that each worker draws."),
    "combine": (
        click.Choice(COMBINE_RULES, case_sensitive=False),
        "What a round hands on. The paper's rule is best.",
    ),
    "seed": (int, "One seed gives one model, on any number of cores."),
}


def _training_options(command: Command) -> Command:
    for name, (kind, meaning) in reversed(_SETTINGS.items()):
        default = getattr(TrainingSettings, name)
        option = click.option(
            f"--{name}", type=kind, default=default, show_default=True, help=meaning
        )
        command = option(command)
    return command


@click.command()
@click.option("--until", type=DATE, help="The last day to train on.  [default: the newest]")
@_training_options
@service_option
@store_option
@engine_option
def train(store: str | None, **options: Any) -> None:
    """Train a model and make it current."""
    from cabcast.api import training

    training.train(store, **options)


@click.command()
@click.option("--from", "start", type=DATE, required=True, help="The first day to forecast.")
@click.option("--to", "end", type=DATE, help="The last day.  [default: the newest]")
@click.option(
    "--horizon",
    "horizons",
    type=int,
    multiple=True,
    default=ValidationPlan.horizons,
    show_default=True,
    help="Every N days, forecast the next N. May be given several times.",
)
@click.option("--gap", default=0, show_default=True, help="Days by which the demand arrives late.")
@click.option(
    "--every",
    type=click.Choice(["day", *reversed(INTRADAY_STEPS)], case_sensitive=False),
    help="[default: day; with --lead, the shortest that is stored]",
)
@click.option(
    "--lead",
    "leads",
    type=int,
    multiple=True,
    help="Score the next hours: from every step, the one N steps on. May be given several times.",
)
@click.option(
    "--scores",
    type=click.Choice(["horizons", "groups", "rounds"], case_sensitive=False),
    default="horizons",
    show_default=True,
    help="Scores for each horizon, in ten random groups, or after each round of training.",
)
@click.option("--against", metavar="FILE", help="Other forecasts, to score on the same rows.")
@by_option
@shifts_option()
@reading_options("date_order", "decimal", "columns")
@_training_options
@output_option()
@service_option
@store_option
@engine_option
def validate(store: str | None, output: Path | None, scores: str, **options: Any) -> None:
    """Train on the past and score the days after it.

    Prints the scores, as CSV in a pipe or a file. --output gets the forecasts. The current model
    stays as it is.
    """
    from cabcast.api.validation import validate

    validation = validate(store, by_round=scores == "rounds", **options)
    if scores == "groups" and validation.groups.empty:
        raise click.UsageError("The next hours are scored by --lead. Leave out --scores.")
    if scores == "horizons":
        show_scores(validation.scores)
    else:
        show_table((validation.groups if scores == "groups" else validation.by_round).round(3))
    if output:
        show_table(validation.forecasts, output)


_FORECAST_OPTIONS: tuple[Any, ...] = (
    click.option("--start", type=DATE, help="The first day.  [default: today, or after the data]"),
    click.option("--days", default=7, show_default=True, help="How many days to forecast."),
    click.option("--every", type=_PERIODS, default="day", show_default=True),
    click.option("--total", is_flag=True, help="The sum of the zones, in place of each."),
    click.option(
        "--in-zone",
        metavar="ZONE",
        multiple=True,
        help="Only this zone, by id or name. May be repeated.",
    ),
    *(by_option, shifts_option(), measure_option(), scenario_option),
    reading_options("date_order", "decimal", "units", "columns"),
    *(output_option(), service_option, store_option),
)


def _forecast_options(command: Callback) -> Callback:
    for option in reversed(_FORECAST_OPTIONS):
        command = option(command)
    return command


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
def forecast(output: Path | None, **options: Any) -> None:
    """Forecast pickups by zone, with 80% and 95% bands.

    `cabcast explain` says why each figure is what it is.
    """
    from cabcast.api import forecasting

    show_table(forecasting.forecast(**options), output)


@click.command()
@_forecast_options
def explain(output: Path | None, **options: Any) -> None:
    """Say why a day, zone or area is forecast high or low.

    Each mean is split into its level, weekday, season, recent days, weather, bookings, holidays,
    events and covariates.
    """
    from cabcast.api import forecasting

    show_table(forecasting.explain(**options), output)


def show_scores(scores: "pd.DataFrame") -> None:
    if sys.stdout.isatty():
        click.echo(lay_out_scores(scores))
    else:
        show_table(scores.round(3))


def lay_out_scores(scores: "pd.DataFrame") -> str:
    """A row for each horizon or lead and each forecaster, narrow enough for a terminal."""
    key = scores.columns[0]
    forecasters = {
        name: prefix for name, prefix in _FORECASTERS.items() if f"{prefix}mae" in scores
    }
    measures = ["wape", "mape", "accuracy", "bias", "cover80", "cover95"]
    headings = ["MAE", "WAPE", "MAPE", "accuracy", "bias", "in 80%", "in 95%"]
    lines = [f"{key:<8}{'':<22}" + "".join(f"{heading:>9}" for heading in headings)]
    for row in scores.to_dict("records"):
        for name, prefix in forecasters.items():
            shares = [row.get(f"{prefix}{measure}_pct") for measure in measures]
            cells = [
                f"{row[f'{prefix}mae']:,.2f}",
                *("" if s is None or math.isnan(s) else f"{s:.1f}%" for s in shares),
            ]
            label = "" if prefix else row[key]
            lines.append((f"{label:<8}{name:<22}" + "".join(f"{c:>9}" for c in cells)).rstrip())
    lines.append(
        f"MAPE, accuracy and the bands are over the {scores['mape_zones'].max()} busy zones."
    )
    return "\n".join(lines)
