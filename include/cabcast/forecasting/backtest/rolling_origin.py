"""Rolling-origin backtests: a frozen model walked through the validation period, block by block."""

import datetime as dt
from collections.abc import Callable, Sequence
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
    BRIEF,
    Validation,
    forecast_median,
    forecast_naively,
    score_column,
    score_groups,
    score_horizon,
    select_forecasts,
)
from cabcast.forecasting.metrics import find_busy_zones
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.training import RoundResult, read_weights

_STRETCH_DAYS = 550  # of origins that share one factorisation, whose cost is cubic in its days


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
    model = Model.fit(history.until(plan.start - dt.timedelta(1)), settings, engine, checkpoints)
    round_weights = read_rounds(model, checkpoints) if by_round else []
    return backtest(model, history, plan, round_weights, rival)


def read_rounds(model: Model, checkpoints: Location) -> list[np.ndarray]:
    """The networks of a model that was just fitted, as they stood after each round."""
    folder = checkpoints / model.fingerprint
    return [read_weights(folder, model.settings, done.round)[1] for done in model.rounds]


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
    days, counts = list_scored_days(history, plan), _get_counts(history, plan)
    before = history.until(plan.start - dt.timedelta(1))
    is_busy = find_busy_zones(before.daily)

    def tabulate_stretch(origins: np.ndarray, days: np.ndarray) -> pd.DataFrame:
        forecast = model.predict(history, origins, days, len(before.days) - 1)
        table = forecast.table(plan.every)
        table["normals"] = forecast.find_normals(plan.every, table["forecast"].to_numpy())
        for number, weights in enumerate(round_weights, 1):
            earlier = replace(
                forecast.predictor, model=msgspec.structs.replace(model, weights=weights)
            )
            table[f"round_{number}"] = forecast.find_points(plan.every, earlier)
        return table

    def tabulate(horizon: int) -> pd.DataFrame:
        origins = find_origins(history, plan, horizon, days)
        stretches = (origins - origins[0]) // _STRETCH_DAYS
        parts = (stretches == number for number in np.unique(stretches))
        rows = pd.concat(tabulate_stretch(origins[part], days[part]) for part in parts)
        rows.insert(2, "actual", counts[days].ravel().astype(float))
        rows["naive"] = forecast_naively(counts, origins, days, horizon).ravel()
        rows["median"] = forecast_median(counts, origins, days).ravel()
        return rows

    return score_horizons(model, plan, tabulate, is_busy, rival)


def score_horizons(
    model: Model,
    plan: ValidationPlan,
    tabulate: Callable[[int], pd.DataFrame],
    is_busy: np.ndarray,
    rival: Rival | None = None,
) -> Validation:
    """`tabulate` gives a horizon's forecast table, in which the zones repeat in order, with
    `actual`, `naive`, `median`, `normals` and perhaps `round_1` and so on."""
    forecasts, scores, groups, by_round = [], [], [], []
    horizons = sorted(set(plan.horizons))
    for horizon in track(horizons, "Validating", len(horizons)):
        rows, label = tabulate(horizon), {"horizon": horizon}
        rows.insert(0, "horizon", horizon)
        rows["is_busy"] = np.tile(is_busy, len(rows) // len(is_busy))
        rows, theirs = keep_shared(rows.dropna(subset="actual"), rival)
        scores.append(label | score_horizon(rows, int(is_busy.sum())) | theirs)
        groups += [label | group for group in score_groups(rows, model.settings.seed)]
        for done in model.rounds:
            if (column := f"round_{done.round}") in rows:
                found = score_column(rows, column, BRIEF, prefix="")
                by_round.append(label | {"round": done.round, "steps": done.steps} | found)
        forecasts.append(select_forecasts(rows, "name" if "name" in rows else "mean"))
    return Validation(
        pd.concat(forecasts, ignore_index=True),
        pd.DataFrame(scores),
        pd.DataFrame(groups),
        tabulate_rounds(model.rounds),
        pd.DataFrame(by_round),
    )


def tabulate_rounds(rounds: Sequence[RoundResult]) -> pd.DataFrame:
    rows = [(r.round, r.steps, r.seconds, r.held_out.mae, r.held_out.accuracy_pct) for r in rounds]
    return pd.DataFrame(rows, columns=["round", "steps", "seconds", "mae", "accuracy_pct"])


def _get_counts(history: History, plan: ValidationPlan) -> np.ndarray:
    return history.require_hourly() if plan.every == "hour" else history.daily


def list_scored_days(history: History, plan: ValidationPlan) -> np.ndarray:
    counts = _get_counts(history, plan)
    known = np.flatnonzero(np.isfinite(counts).any(axis=tuple(range(1, counts.ndim))))
    if not len(known):
        raise CabcastError(f"There is no whole day of {history.service} demand. Ingest some.")
    dates, start = history.days[known], np.datetime64(plan.start, "D")
    span = f"The {history.service} demand runs from {dates[0]} to {dates[-1]}"
    if dates[0] >= (cutoff := start - np.timedelta64(plan.gap, "D")):
        gap = f" or a shorter {option('gap')}" if plan.gap else ""
        raise CabcastError(
            f"{span}, so there is none before {cutoff} to forecast from. Choose a later "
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
    known = np.flatnonzero(history.is_known)
    return known[np.searchsorted(known, block_starts - plan.gap) - 1]
