"""The forecaster's inputs as a table to grade."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cabcast.analytics.screening.wording import WEATHER
from cabcast.core.history import History
from cabcast.forecasting.effects.covariates import lay_out
from cabcast.forecasting.features.calendar import find_latest_weekday
from cabcast.forecasting.features.timeline import Rows, read_cells
from cabcast.forecasting.network.inputs import gather_inputs
from cabcast.forecasting.network.training_set import prepare_training_set, select_training_history

BUSIEST_ZONES = 20
EXTREME_SHARE = 0.02
# These hold the baseline's forecast, which sums up the causes and is no cause itself.
_FORECASTS = ["size", "quietness", "log_std", "usual", "city_usual"]


def tabulate_inputs(history: History) -> tuple[pd.DataFrame, pd.Series]:
    """The inputs that vary, and the log ratio of pickups to the usual, one day ahead.

    Unlike the rows drawn for training, these hold each day once and in order, for each busy zone.
    The index is the day's number.
    """
    training_set = prepare_training_set(select_training_history(replace(history, covariates=())))
    timeline = training_set.timeline
    known = timeline.known_days[7:]
    zones = np.argsort(-np.nansum(training_set.history.daily, axis=0))[:BUSIEST_ZONES]
    rows = Rows(known[:-1], known[1:], np.tile(zones, (len(known) - 1, 1)))
    assert training_set.posterior
    inputs = gather_inputs(timeline, training_set.posterior, rows, longest_lead=1)

    columns = {name: values.ravel() for name, values in inputs.of_zone.items()}
    columns |= {name: values.repeat(len(zones)) for name, values in inputs.of_day.items()}
    for name, days in timeline.calendar.occurrences.items():
        columns[f"holiday_{name}"] = np.isin(rows.days, days).repeat(len(zones))
    length = len(training_set.history.days)
    for covariate in history.covariates:
        values = lay_out(covariate, training_set.history, length, length).values
        cells = read_cells(values, rows.days, rows.zones % values.shape[1])
        columns[f"covariate_{covariate.name}"] = cells.ravel()
    latest = find_latest_weekday(rows.days, rows.origins)
    usual = read_cells(timeline.levels.usual, latest, rows.zones)
    target = (training_set.read_actual(rows) - usual).ravel()
    for name in (f"weather_{field}" for field in WEATHER):
        columns[f"{name}_extreme"] = _find_extremes(columns[name])
    is_known = ~np.isnan(target)
    table = pd.DataFrame(columns, rows.days.repeat(len(zones)), dtype=float)[is_known]
    table = table.drop(columns=_FORECASTS)
    # One day ahead, some inputs coincide.
    table = table.loc[:, (table.nunique() > 1) & ~_find_repeats(table)]
    return table.fillna(table.median()), pd.Series(target[is_known], table.index, float)


def _find_extremes(readings: np.ndarray) -> np.ndarray:
    """Weather often matters only at its worst, which a grade over all days would miss."""
    return readings > pd.Series(readings).quantile(1 - EXTREME_SHARE)


def _find_repeats(table: pd.DataFrame) -> np.ndarray:
    return pd.Index([column.tobytes() for column in table.to_numpy().T]).duplicated()
