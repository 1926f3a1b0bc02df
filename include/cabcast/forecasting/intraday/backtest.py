"""Validation by lead: frozen models, and a forecast from every step."""

import datetime as dt
import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.core.progress import track
from cabcast.core.running import carry_forward
from cabcast.core.wording import option
from cabcast.core.zone_ids import label_zones
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rival import Rival, keep_shared
from cabcast.forecasting.backtest.rolling_origin import tabulate_rounds
from cabcast.forecasting.backtest.scoring import (
    Validation,
    score_column,
    score_forecast,
    select_forecasts,
)
from cabcast.forecasting.intraday.model import IntradayModel, check_leads
from cabcast.forecasting.metrics import find_busy_zones
from cabcast.forecasting.model import Model
from cabcast.forecasting.rounding import flatten, label_rows
from cabcast.forecasting.settings import TrainingSettings

_BLOCK_CELLS = 12_000_000  # origins × leads × zones that are forecast at once


def validate_leads(
    history: History,
    demand: FineDemand,
    plan: ValidationPlan,
    leads: Sequence[int],
    settings: TrainingSettings,
    engine: Engine,
    checkpoints: Location,
    rival: Rival | None = None,
) -> Validation:
    """Train on the days before the plan's start. Each known cell then gets a row for each lead."""
    leads = sorted(set(leads))
    check_leads(leads, demand)
    steps = _list_scored_steps(history, demand, plan)
    before = history.until(plan.start - dt.timedelta(1))
    model = Model.fit(before, settings, engine, checkpoints)
    learnt = demand.until(demand.find_step(plan.start))
    intraday = IntradayModel.fit(model, before, learnt, engine, checkpoints)

    def tabulate(block: np.ndarray) -> Iterator[pd.DataFrame]:
        """These steps as they were forecast at each lead."""
        origins = np.unique([block - lead + 1 for lead in leads])
        forecast = intraday.predict(model, history, demand, origins, leads[-1], before.days[-1])
        labels = label_rows(demand.find_times(block), label_zones(history.zones))
        for lead in leads:
            rows = np.searchsorted(origins, block - lead + 1)
            yield pd.DataFrame(
                {"lead": lead, **labels, "actual": demand.pickups[block].ravel()}
                | flatten(forecast.round(rows, lead - 1))
                | {"day_ahead": forecast.find_day_ahead_median(rows, lead - 1).ravel()}
            )

    cells = len(steps) * max(leads[-1], len(intraday.scores)) * len(history.zones)
    blocks = np.array_split(steps, min(math.ceil(cells / _BLOCK_CELLS), len(steps)))
    parts = [list(tabulate(block)) for block in track(blocks, "Validating", len(blocks))]
    is_busy = find_busy_zones(before.daily)
    last_values, tables, scores = np.nan_to_num(carry_forward(demand.pickups)), [], []
    for lead, of_lead in zip(leads, zip(*parts, strict=True), strict=True):
        rows = pd.concat(of_lead)
        rows["last_value"] = last_values[steps - lead].ravel()
        rows["is_busy"] = np.tile(is_busy, len(steps))
        rows, theirs = keep_shared(rows.dropna(subset="actual"), rival)
        baselines = score_column(rows, "day_ahead") | score_column(rows, "last_value")
        scores.append(
            {"lead": lead} | score_forecast(rows, int(is_busy.sum())) | baselines | theirs
        )
        tables.append(select_forecasts(rows, "mean"))
    forecasts, rounds = pd.concat(tables, ignore_index=True), tabulate_rounds(intraday.rounds)
    return Validation(forecasts, pd.DataFrame(scores), pd.DataFrame(), rounds)


def _list_scored_steps(history: History, demand: FineDemand, plan: ValidationPlan) -> np.ndarray:
    start, end = plan.start, plan.end
    steps = np.flatnonzero(np.isfinite(demand.pickups).any(axis=1))
    dates = demand.find_times(steps).astype("datetime64[D]")
    scored = steps[(dates >= np.datetime64(start)) & (dates <= np.datetime64(end or dt.date.max))]
    if not len(scored):
        raise CabcastError(
            f"There is no {history.service} demand in steps of {demand.step_seconds // 60} minutes "
            f"to score from {start}{f' to {end}' if end else ' on'}. Choose another "
            f"{option('from')}."
        )
    return scored
