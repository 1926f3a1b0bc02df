"""mlforecast with LightGBM, walked through a validation plan as cabcast is."""

import lightgbm
import numpy as np
import pandas as pd
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean
from mlforecast.target_transforms import LocalStandardScaler

from cabcast.core.conditions import WEATHER_FIELDS, join_by_date
from cabcast.core.history import History
from cabcast.engine.local import count_cores
from cabcast.forecasting.backtest.plan import ValidationPlan

PEER = "mlforecast with LightGBM"


def validate_with_mlforecast(history: History, plan: ValidationPlan) -> pd.DataFrame:
    """Columns horizon, date, zone, actual and forecast. The history must have no unknown day."""
    table = tabulate(history)
    start = pd.Timestamp(plan.start)
    end = pd.Timestamp(plan.end or history.days[-1])
    peer = _build_peer().fit(table[table["ds"] < start], static_features=["zone"])
    blocks = []
    for horizon in plan.horizons:
        for first in pd.date_range(start, end, freq=f"{horizon}D"):
            unseen = first - pd.Timedelta(days=plan.gap)
            last = min(first + pd.Timedelta(days=horizon - 1), end)
            ahead = table[table["ds"].between(unseen, last)].drop(columns=["y", "zone"])
            block = peer.predict(
                (last - unseen).days + 1, new_df=table[table["ds"] < unseen], X_df=ahead
            )
            blocks.append(block[block["ds"] >= first].assign(horizon=horizon))
    rows = pd.concat(blocks).merge(table[["unique_id", "ds", "y"]])
    return pd.DataFrame(
        {
            "horizon": rows["horizon"],
            "date": rows["ds"],
            "zone": np.array(history.zones)[rows["unique_id"]],
            "actual": rows["y"],
            "forecast": rows["forecast"].clip(lower=0),
        }
    )


def forecast_with_mlforecast(frame: pd.DataFrame, days: int) -> pd.DataFrame:
    """From `unique_id`, `ds` and `y`, to `unique_id`, `ds` and `forecast`."""
    return _build_peer().fit(frame).predict(days)


def _build_peer() -> MLForecast:
    trees = lightgbm.LGBMRegressor(
        objective="l1",
        n_estimators=1000,
        learning_rate=0.05,
        num_leaves=63,
        n_jobs=count_cores(),
        verbose=-1,
    )
    return MLForecast(
        {"forecast": trees},
        freq="D",
        lags=[1, 2, 3, 4, 5, 6, 7, 14, 21, 28, 364],
        lag_transforms={
            1: [RollingMean(7), RollingMean(28)],
            7: [SeasonalRollingMean(7, 4), SeasonalRollingMean(7, 8)],
        },
        date_features=["dayofweek", "dayofyear"],
        target_transforms=[LocalStandardScaler()],
    )


def tabulate(history: History) -> pd.DataFrame:
    """A row for each zone and day, with the weather and a holiday flag."""
    conditions = join_by_date(history.days, history.weather, history.holidays)
    days = pd.DataFrame(conditions.weather, columns=list(WEATHER_FIELDS)).fillna(0)
    days = days.assign(ds=history.days.astype("datetime64[ns]"), holiday=conditions.holiday != "")
    zones = np.arange(len(history.zones))
    table = pd.DataFrame({"unique_id": zones, "zone": zones}).merge(days, how="cross")
    return table.assign(y=history.daily.T.ravel())
