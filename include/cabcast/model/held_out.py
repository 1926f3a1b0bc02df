"""Forecasts of the weeks that training keeps back, which rank the workers and set the bands."""

from dataclasses import dataclass

import numpy as np

from cabcast.model.forecaster import MEDIAN, build_ensemble, predict_together
from cabcast.model.levels import to_pickups
from cabcast.model.scores import Scores, find_busy_zones, score
from cabcast.model.timeline import Rows, read_cells
from cabcast.model.training_set import TrainingSet, list_held_out_rows

SCORING_LEAD = 4  # the middle of the coming week


@dataclass(frozen=True)
class Trial:
    """Days × zones in log pickups, with `outputs` as the network gives them."""

    rows: Rows
    actual: np.ndarray
    usual: np.ndarray
    outputs: np.ndarray


def try_held_out(training_set: TrainingSet, weights: np.ndarray, lead: int) -> Trial:
    timeline = training_set.timeline
    rows = list_held_out_rows(timeline, lead)
    batch = training_set.encoding.encode(timeline, rows)
    members = build_ensemble(training_set.encoding, timeline.city, weights)
    actual = read_cells(timeline.levels.actual, rows.days, rows.zones)
    return Trial(rows, actual, batch.usual, predict_together(members, batch))


def score_held_out(training_set: TrainingSet, weights: np.ndarray) -> Scores:
    trial = try_held_out(training_set, weights, SCORING_LEAD)
    daily = training_set.history.daily
    forecast = np.nan_to_num(to_pickups(trial.usual + trial.outputs[..., MEDIAN]))
    actual = read_cells(daily, trial.rows.days, trial.rows.zones)
    return score(actual, forecast, find_busy_zones(daily)[trial.rows.zones])
