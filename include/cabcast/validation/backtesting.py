"""A frozen model walked through the validation period, block by block."""

import datetime as dt

import numpy as np
import pandas as pd

from cabcast.errors import CabcastError
from cabcast.files import Location
from cabcast.history import History
from cabcast.jobs import Engine
from cabcast.model.events import learn_effects
from cabcast.model.hours import get_hourly, split_into_hours
from cabcast.model.predicting import Predictor, build_predictor
from cabcast.model.scores import find_busy_zones
from cabcast.model.settings import TrainingSettings
from cabcast.model.tables import Figures, label_rows, list_hours, round_days, round_hours
from cabcast.model.totals import estimate_days
from cabcast.model.trained import Model
from cabcast.model.training import train
from cabcast.progress import track
from cabcast.validation.naive import forecast_naively
from cabcast.validation.plan import ValidationPlan
from cabcast.validation.result import Validation
from cabcast.validation.scoring import score_groups, score_horizon
from cabcast.zone_ids import label_zones


def validate(
    history: History,
    plan: ValidationPlan,
    settings: TrainingSettings,
    engine: Engine,
    checkpoints: Location,
) -> Validation:
    """Train on the days before the plan's start, then score the frozen model."""
    _list_scored_days(history, plan)  # a mistake in the plan should not wait for the training
    model = train(history.until(_day_before(plan.start)), settings, engine, checkpoints)
    return backtest(model, history, plan)


def backtest(model: Model, history: History, plan: ValidationPlan) -> Validation:
    """Score a trained model. The scores are fair only if it was trained before the plan's start."""
    days = _list_scored_days(history, plan)
    history = history.until(history.days[days[-1]])
    before = history.until(_day_before(plan.start))
    predictor = build_predictor(model, history, learn_effects(before), days_ahead=0)
    is_busy = find_busy_zones(before.daily)
    forecasts, scores, groups = [], [], []
    horizons = sorted(set(plan.horizons))
    for horizon in track(horizons, "Validating", len(horizons)):
        rows = _forecast_blocks(predictor, history, plan, horizon, days, is_busy)
        label = {"horizon": horizon}
        scores.append(label | score_horizon(rows, int(is_busy.sum())))
        groups += [label | group for group in score_groups(rows, model.settings.seed)]
        forecasts.append(rows.drop(columns=["naive", "normals", "is_busy"]))
    return Validation(
        pd.concat(forecasts, ignore_index=True),
        pd.DataFrame(scores),
        pd.DataFrame(groups),
        tabulate_rounds(model),
    )


def tabulate_rounds(model: Model) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (done.round, done.steps, done.seconds, done.held_out.mae, done.held_out.accuracy_pct)
            for done in model.rounds
        ],
        columns=["round", "steps", "seconds", "mae", "accuracy_pct"],
    )


def _day_before(day: dt.date) -> np.datetime64:
    return np.datetime64(day, "D") - 1


def _list_known_days(counts: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isfinite(counts).any(axis=tuple(range(1, counts.ndim))))


def _get_counts(history: History, plan: ValidationPlan) -> np.ndarray:
    return get_hourly(history) if plan.every == "hour" else history.daily


def _list_scored_days(history: History, plan: ValidationPlan) -> np.ndarray:
    known = _list_known_days(_get_counts(history, plan))
    if not len(known):
        raise CabcastError(f"There is no whole day of {history.service} demand. Ingest some.")
    dates, start = history.days[known], np.datetime64(plan.start, "D")
    span = f"The {history.service} demand runs from {dates[0]} to {dates[-1]}"
    if dates[0] >= start - plan.gap:
        gap = " or a shorter --gap" if plan.gap else ""
        raise CabcastError(
            f"{span}, so there is none before {start - plan.gap} to forecast from. "
            f"Choose a later --from{gap}."
        )
    scored = known[(dates >= start) & (dates <= np.datetime64(plan.end or dates[-1], "D"))]
    if not len(scored):
        raise CabcastError(
            f"{span}, with no whole day to score from {start}"
            f"{f' to {plan.end}' if plan.end else ' on'}. Choose another --from."
        )
    return scored


def _forecast_blocks(
    predictor: Predictor,
    history: History,
    plan: ValidationPlan,
    horizon: int,
    days: np.ndarray,
    is_busy: np.ndarray,
) -> pd.DataFrame:
    start = (plan.start - history.days[0].item()).days
    block_starts = days - (days - start) % horizon
    known = _list_known_days(history.daily)
    origins = known[np.searchsorted(known, block_starts - plan.gap) - 1]
    counts = _get_counts(history, plan)

    def forecast_with(predictor: Predictor) -> Figures:
        outlook = predictor.predict(origins, days)
        figures = round_days(outlook)
        if plan.every == "day":
            return figures
        by_day, calendar = estimate_days(outlook, figures.forecast), predictor.timeline.calendar
        return round_hours(split_into_hours(by_day, counts, calendar, origins, days, origins[0]))

    figures = forecast_with(predictor)
    has_weather = predictor.timeline.weather.any()
    with_normals = forecast_with(predictor.with_normal_weather()) if has_weather else figures
    times = list_hours(history.days[days]) if plan.every == "hour" else history.days[days]
    rows = pd.DataFrame(
        {
            "horizon": horizon,
            **label_rows(times, label_zones(history.zones)),
            "actual": counts[days].ravel().astype(float),
            **figures.name_columns(),
            "naive": forecast_naively(counts, origins, days, horizon).ravel(),
            "normals": with_normals.forecast.ravel(),
            "is_busy": np.tile(is_busy, len(times)),
        }
    )
    return rows[rows["actual"].notna()]
