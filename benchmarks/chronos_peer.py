"""Chronos-2, zero-shot, on Manhattan's 2019: python -m benchmarks.chronos_peer [HORIZON...]

It downloads the model amazon/chronos-2, and takes some seconds for each origin.
"""

import sys

import pandas as pd
from chronos import Chronos2Pipeline

from benchmarks.mlforecast_peer import tabulate
from benchmarks.real_data import DATA
from tests.support.histories import read_manhattan

START, CONTEXT_DAYS = pd.Timestamp("2019-01-01"), 730
COVARIATES = ["rain_mm", "snow_mm", "tmax_c", "holiday"]


def measure_error(model: Chronos2Pipeline, table: pd.DataFrame, horizon: int) -> float:
    """The MAE of the medians, with all zones forecast jointly."""
    actual = table.pivot(index="ds", columns="unique_id", values="y")
    known = table.groupby("ds")[COVARIATES].first().astype(float)
    errors = []
    for first in range(actual.index.get_loc(START), len(actual), horizon):
        past, ahead = slice(first - CONTEXT_DAYS, first), slice(first, first + horizon)
        task = {
            "target": actual[past].to_numpy().T,
            "past_covariates": {name: own[past].to_numpy() for name, own in known.items()},
            "future_covariates": {name: own[ahead].to_numpy() for name, own in known.items()},
        }
        (medians,), _ = model.predict_quantiles([task], len(actual[ahead]), [0.5])
        errors.append((actual[ahead] - medians[..., 0].clip(min=0).numpy().T).abs())
    return float(pd.concat(errors).to_numpy().mean())


if __name__ == "__main__":
    model = Chronos2Pipeline.from_pretrained("amazon/chronos-2")
    table = tabulate(read_manhattan(DATA))
    for horizon in map(int, sys.argv[1:] or (365, 91, 7, 1)):
        print(f"Horizon {horizon}: MAE {measure_error(model, table, horizon):.1f}", flush=True)
