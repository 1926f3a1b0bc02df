"""Forecasts of the weeks that training keeps back, which rank the workers and set the bands."""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.features.levels import to_pickups
from cabcast.forecasting.features.timeline import Rows, read_cells
from cabcast.forecasting.metrics import Scores, find_busy_zones, score
from cabcast.forecasting.network.residual import build_ensemble, predict_ensemble
from cabcast.forecasting.network.sampling import list_held_out_rows
from cabcast.forecasting.network.training_set import TrainingSet

SCORING_LEAD = 4  # the middle of the coming week


@dataclass(frozen=True)
class HeldOutForecast:
    """Days × zones, in log pickups."""

    rows: Rows
    actual: np.ndarray
    median: np.ndarray
    spread: np.ndarray


def forecast_held_out(training_set: TrainingSet, weights: np.ndarray, lead: int) -> HeldOutForecast:
    rows = list_held_out_rows(training_set.timeline, lead)
    members = build_ensemble(training_set.scaler, len(training_set.history.zones), weights)
    median, _, spread = predict_ensemble(members, training_set.encode(rows))
    return HeldOutForecast(rows, training_set.read_actual(rows), median, spread)


def score_held_out(training_set: TrainingSet, weights: np.ndarray) -> Scores:
    held_out = forecast_held_out(training_set, weights, SCORING_LEAD)
    daily, rows = training_set.history.daily, held_out.rows
    is_open = np.isfinite(held_out.actual)
    actual = np.where(is_open, read_cells(daily, rows.days, rows.zones), np.nan)
    forecast = np.nan_to_num(to_pickups(held_out.median))
    return score(actual, forecast, find_busy_zones(daily)[rows.zones])
