"""Rolling-origin backtests: a frozen model walked through the validation period, block by block."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.progress import track
from cabcast.core.wording import option
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rival import Rival, keep_shared
from cabcast.forecasting.backtest.scoring import (
    Validation,
    forecast_median,
    forecast_naively,
    score_groups,
    score_horizon,
    score_round,
    select_forecasts,
)
from cabcast.forecasting.forecast import Forecast
from cabcast.forecasting.metrics import find_busy_zones
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.training import RoundResult, read_round_weights

_STRETCH_DAYS = 550  # of origins on one baseline, whose cost is cubic in its days


def validate(
    history: History,
    plan: ValidationPlan,
    settings: TrainingSettings,
    engine: Engine,
    checkpoints: Location,
    by_round: bool = False,
    rival: Rival | None = None,
) -> Validation:
    """Train on the days before the plan's start, then score the frozen model."""
    list_scored_days(history, plan)  # a mistake in the plan should not wait for the training
    model = Model.fit(history.until(_day_before(plan.start)), settings, engine, checkpoints)
    return backtest(
        model, history, plan, read_rounds(model, checkpoints) if by_round else [], rival
    )


def read_rounds(model: Model, checkpoints: Location) -> list[np.ndarray]:
    """The networks of a model that was just fitted, as they stood after each round."""
    return [
        read_round_weights(checkpoints, model.fingerprint, model.settings, done.round)
        for done in model.rounds
    ]


def backtest(
    model: Model,
    history: History,
    plan: ValidationPlan,
    round_weights: Sequence[np.ndarray] = (),
    rival: Rival | None = None,
) -> Validation:
    """Score a trained model. The scores are fair only if it was trained before the plan's start.

    `round_weights` are its networks as they stood after each round, to be scored too.
    """
    days = list_scored_days(history, plan)
    before = history.until(_day_before(plan.start))
    is_busy, learn_until = find_busy_zones(before.daily), len(before.days) - 1
    counts = _get_counts(history, plan)
    forecasts, scores, groups, by_round = [], [], [], []
    horizons = sorted(set(plan.horizons))
    for horizon in track(horizons, "Validating", len(horizons)):
        origins = find_origins(history, plan, horizon, days)
        stretches = (origins - origins[0]) // _STRETCH_DAYS
        rows = pd.concat(
            _tabulate(
                model.predict(history, origins[part], days[part], learn_until),
                plan.every,
                round_weights,
            )
            for part in (stretches == n for n in np.unique(stretches))
        )
        rows.insert(0, "horizon", horizon)
        rows.insert(3, "actual", counts[days].ravel().astype(float))
        rows["naive"] = forecast_naively(counts, origins, days, horizon).ravel()
        rows["median"] = forecast_median(counts, origins, days).ravel()
        rows["is_busy"] = np.tile(is_busy, len(rows) // len(is_busy))
        rows, theirs = keep_shared(rows[rows["actual"].notna()], rival)
        label = {"horizon": horizon}
        scores.append(label | score_horizon(rows, int(is_busy.sum())) | theirs)
        groups += [label | group for group in score_groups(rows, model.settings.seed)]
        by_round += [
            label | {"round": done.round, "steps": done.steps} | score_round(rows, done.round)
            for done in model.rounds[: len(round_weights)]
        ]
        forecasts.append(select_forecasts(rows, "mean"))
    return Validation(
        pd.concat(forecasts, ignore_index=True),
        pd.DataFrame(scores),
        pd.DataFrame(groups),
        tabulate_rounds(model.rounds),
        pd.DataFrame(by_round),
    )


def tabulate_rounds(rounds: Sequence[RoundResult]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (done.round, done.steps, done.seconds, done.held_out.mae, done.held_out.accuracy_pct)
            for done in rounds
        ],
        columns=["round", "steps", "seconds", "mae", "accuracy_pct"],
    )


def _day_before(day: dt.date) -> np.datetime64:
    return np.datetime64(day, "D") - 1


def _list_known_days(counts: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isfinite(counts).any(axis=tuple(range(1, counts.ndim))))


def _get_counts(history: History, plan: ValidationPlan) -> np.ndarray:
    return history.require_hourly() if plan.every == "hour" else history.daily


def list_scored_days(history: History, plan: ValidationPlan) -> np.ndarray:
    known = _list_known_days(_get_counts(history, plan))
    if not len(known):
        raise CabcastError(f"There is no whole day of {history.service} demand. Ingest some.")
    dates, start = history.days[known], np.datetime64(plan.start, "D")
    span = f"The {history.service} demand runs from {dates[0]} to {dates[-1]}"
    if dates[0] >= start - plan.gap:
        gap = f" or a shorter {option('gap')}" if plan.gap else ""
        raise CabcastError(
            f"{span}, so there is none before {start - plan.gap} to forecast from. Choose a later "
            f"{option('from')}{gap}."
        )
    scored = known[(dates >= start) & (dates <= np.datetime64(plan.end or dates[-1], "D"))]
    if not len(scored):
        raise CabcastError(
            f"{span}, with no whole day to score from "
            f"{start}{f' to {plan.end}' if plan.end else ' on'}. Choose another {option('from')}."
        )
    return scored


def find_origins(
    history: History, plan: ValidationPlan, horizon: int, days: np.ndarray
) -> np.ndarray:
    """The last known day before each day's block and the gap."""
    start = (plan.start - history.days[0].item()).days
    block_starts = days - (days - start) % horizon
    known = _list_known_days(history.daily)
    return known[np.searchsorted(known, block_starts - plan.gap) - 1]


def _tabulate(forecast: Forecast, every: str, round_weights: Sequence[np.ndarray]) -> pd.DataFrame:
    """The forecast table, with what it would say in normal weather and after each round."""
    table, predictor = forecast.table(every), forecast.predictor
    table["normals"] = table["forecast"]
    if forecast.knows_weather:
        table["normals"] = forecast.find_points(every, predictor, without=("weather",))
    for number, weights in enumerate(round_weights, 1):
        earlier = msgspec.structs.replace(predictor.model, weights=weights)
        table[f"round_{number}"] = forecast.find_points(every, replace(predictor, model=earlier))
    return table
