"""Forecasts of the weeks that training keeps back, which rank the workers and set the bands."""

from dataclasses import dataclass

import numpy as np

from cabcast.model.features.levels import to_pickups
from cabcast.model.features.timeline import Rows, read_cells
from cabcast.model.forecaster import build_ensemble, predict_together
from cabcast.model.sampling import list_held_out_rows
from cabcast.model.scores import Scores, find_busy_zones, score
from cabcast.model.training_set import TrainingSet

SCORING_LEAD = 4  # the middle of the coming week


@dataclass(frozen=True)
class Trial:
    """Days × zones, in log pickups."""

    rows: Rows
    actual: np.ndarray
    median: np.ndarray
    spread: np.ndarray


def try_held_out(training_set: TrainingSet, weights: np.ndarray, lead: int) -> Trial:
    rows = list_held_out_rows(training_set.timeline, lead)
    members = build_ensemble(training_set.encoding, len(training_set.history.zones), weights)
    median, _, spread = predict_together(members, training_set.encode(rows))
    return Trial(rows, training_set.read_actual(rows), median, spread)


def score_held_out(training_set: TrainingSet, weights: np.ndarray) -> Scores:
    trial = try_held_out(training_set, weights, SCORING_LEAD)
    daily, rows = training_set.history.daily, trial.rows
    actual = read_cells(daily, rows.days, rows.zones)
    forecast = np.nan_to_num(to_pickups(trial.median))
    return score(actual, forecast, find_busy_zones(daily)[rows.zones])
