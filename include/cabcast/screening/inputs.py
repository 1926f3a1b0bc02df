"""The forecaster's inputs as a table to grade."""

import numpy as np
import pandas as pd

from cabcast.history import History
from cabcast.model.inputs import gather_inputs
from cabcast.model.timeline import Rows, read_cells
from cabcast.model.training_set import list_target_days, prepare_training_set
from cabcast.screening.wording import WEATHER

BUSIEST_ZONES = 20
EXTREME_SHARE = 0.02


def tabulate_inputs(history: History) -> tuple[pd.DataFrame, pd.Series]:
    """The inputs that vary, and the log ratio of pickups to the usual, one day ahead.

    Unlike the rows drawn for training, these hold each day once and in order, for each busy zone.
    The index is the day's number.
    """
    training_set = prepare_training_set(history)
    timeline, encoding = training_set.timeline, training_set.encoding
    known = list_target_days(timeline)
    zones = np.argsort(-np.nansum(training_set.history.daily, axis=0))[:BUSIEST_ZONES]
    rows = Rows(known[:-1], known[1:], np.tile(zones, (len(known) - 1, 1)))
    inputs = gather_inputs(timeline, rows, encoding.holidays, encoding.longest_lead)

    columns = {name: values.ravel() for name, values in inputs.of_zone.items()}
    columns |= {name: values.repeat(len(zones)) for name, values in inputs.of_day.items()}
    for name in encoding.holidays:  # The holiday itself, not the days around it.
        columns[f"holiday_{name}"] = columns[f"holiday_{name}"] == 1
    target = (read_cells(timeline.levels.actual, rows.days, rows.zones) - inputs.usual).ravel()
    for name in (f"weather_{field}" for field in WEATHER):
        columns[f"{name}_extreme"] = _find_extremes(columns[name])
    is_known = ~np.isnan(target)
    table = pd.DataFrame(columns, rows.days.repeat(len(zones)), dtype=float)[is_known]
    # One day ahead, some inputs coincide.
    table = table.loc[:, (table.nunique() > 1) & ~_find_repeats(table)]
    return table.fillna(table.median()), pd.Series(target[is_known], table.index, float)


def _find_extremes(readings: np.ndarray) -> np.ndarray:
    """Weather often matters only at its worst, which a grade over all days would miss."""
    return readings > pd.Series(readings).quantile(1 - EXTREME_SHARE)


def _find_repeats(table: pd.DataFrame) -> np.ndarray:
    return pd.Index([column.tobytes() for column in table.to_numpy().T]).duplicated()
