"""What a validation gives. Every `_pct` column is in percent."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Validation:
    """
    forecasts: horizon, date (or time), zone, actual, forecast, lo80, hi80, lo95, hi95.
    scores: a row for each horizon: horizon, mae, wape_pct, bias_pct, mape_pct, accuracy_pct,
        mape_zones, cover80_pct and cover95_pct (in the zones of MAPE), then naive_mae,
        naive_wape_pct, naive_bias_pct, naive_mape_pct and naive_accuracy_pct for seasonal naive,
        and normals_mae, normals_wape_pct and normals_mape_pct with seasonal normals for weather.
    groups: horizon, group (1 to 10), mae, mape_pct, naive_mae, naive_mape_pct.
    rounds: round, steps and seconds (both so far), and the held-out mae and accuracy_pct.
    """

    forecasts: pd.DataFrame
    scores: pd.DataFrame
    groups: pd.DataFrame
    rounds: pd.DataFrame
