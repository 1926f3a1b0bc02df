"""The table of docs/accuracy.md on short histories: python -m benchmarks.young_fleet"""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.real_data import DATA
from cabcast.core.history import History
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.scoring import forecast_median
from cabcast.forecasting.metrics import find_busy_zones
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings
from tests.support.histories import read_citi_bike, read_manhattan

ORIGINS = 8
DAYS_AHEAD = 28


def score_young_fleet(history: History, first: str, every: int, days: int) -> dict[str, float]:
    """WAPE and coverage, in percent, of new models that each have only so many days."""
    starts = np.searchsorted(history.days, np.datetime64(first)) + every * np.arange(ORIGINS)
    rows = pd.concat(_forecast(history, start, days) for start in starts)
    scores = {}
    for name, part in {"week": rows[rows["lead"] <= 7], "month": rows}.items():
        for prefix, column in {"": "forecast", "median_": "median"}.items():
            errors = (part[column] - part["actual"]).abs()
            scores[prefix + name] = 100 * errors.sum() / part["actual"].sum()
    busy = rows[rows["is_busy"]]
    return scores | {"cover80_pct": 100 * busy["actual"].between(busy["lo80"], busy["hi80"]).mean()}


def _forecast(history: History, start: int, days: int) -> pd.DataFrame:
    known, engine = slice(start - days, start), LocalEngine()
    young = replace(history, days=history.days[known], daily=history.daily[known])
    with engine.scratch() as checkpoints:
        model = Model.fit(young, TrainingSettings(), engine, checkpoints)
    forecast = model.predict_ahead(young, history.days[start].item(), DAYS_AHEAD)
    origins, ahead = forecast.predictor.origins, forecast.predictor.days
    return forecast.table("day").assign(
        lead=(ahead - origins).repeat(len(history.zones)),
        actual=history.daily[start : start + DAYS_AHEAD].ravel(),
        median=forecast_median(young.daily, origins, ahead).ravel(),
        is_busy=np.tile(find_busy_zones(young.daily), DAYS_AHEAD),
    )


if __name__ == "__main__":
    trials = {
        "Manhattan": (read_manhattan(DATA), "2018-02-05", 42),
        "Citi Bike": (read_citi_bike(DATA), "2019-07-08", 28),
    }
    table = {
        (name, days): score_young_fleet(*trial, days)
        for name, trial in trials.items()
        for days in (14, 35, 91, 182)
    }
    print(pd.DataFrame(table).T.round(1))
