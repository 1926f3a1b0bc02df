"""What a validation gives, how it is scored, and the baselines that any forecast must beat.

Every `_pct` column is in percent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cabcast.forecasting.features.calendar import find_latest_weekday
from cabcast.forecasting.features.levels import follow_weekdays
from cabcast.forecasting.metrics import score

GROUPS = 10
_SCORES = ("mae", "wape_pct", "bias_pct", "mape_pct")
WITH_ACCURACY, BRIEF = (*_SCORES, "accuracy_pct"), ("mae", "mape_pct")

YEAR_OF_WEEKS = 364


@dataclass(frozen=True)
class Validation:
    """
    forecasts: horizon, date (or time), zone, actual, forecast, lo80, hi80, lo95, hi95, mean.
    scores: a row for each horizon: horizon, mae, wape_pct, bias_pct, mape_pct, accuracy_pct,
        mape_zones, cover80_pct and cover95_pct (in the zones of MAPE), then naive_mae,
        naive_wape_pct, naive_bias_pct, naive_mape_pct and naive_accuracy_pct for seasonal naive,
        normals_mae, normals_wape_pct and normals_mape_pct with seasonal normals for weather, and
        median_mae, median_wape_pct, median_bias_pct and median_mape_pct for the four-week median.
    groups: horizon, group (1 to 10), mae, mape_pct, naive_mae, naive_mape_pct.
    rounds: round, steps and seconds (both so far), and the held-out mae and accuracy_pct.
    by_round: if asked for, horizon, round, steps, and the validation days' mae and mape_pct.

    Against somebody else's forecasts, `forecasts` has `other`, and `scores` has other_mae and the
    like, with other_missing: the rows that it lacks, which are left out for both.

    By lead, `lead` takes the place of `horizon`, the rivals are day_ahead and last_value, and there
    are no groups.
    """

    forecasts: pd.DataFrame
    scores: pd.DataFrame
    groups: pd.DataFrame
    rounds: pd.DataFrame
    by_round: pd.DataFrame = field(default_factory=pd.DataFrame)


def select_forecasts(rows: pd.DataFrame, last: str) -> pd.DataFrame:
    """The columns up to `last`, and the rival's forecast."""
    return rows[[*rows.iloc[:0].loc[:, :last], *rows.columns.intersection(["other"])]]


def score_column(
    rows: pd.DataFrame, column: str, names: Sequence[str] = _SCORES, prefix: str | None = None
) -> dict[str, float]:
    """The scores of one column of forecasts, by default prefixed with its name."""
    scores = score(*(rows[name].to_numpy() for name in ("actual", column, "is_busy")))
    prefix = f"{column}_" if prefix is None else prefix
    return {prefix + name: getattr(scores, name) for name in names}


def score_forecast(rows: pd.DataFrame, busy_zones: int) -> dict[str, float]:
    """`rows` has the forecast table's columns, with `actual` and `is_busy`."""
    busy = rows[rows["is_busy"]]
    return score_column(rows, "forecast", WITH_ACCURACY, prefix="") | {
        "mape_zones": busy_zones,
        "cover80_pct": 100 * busy["actual"].between(busy["lo80"], busy["hi80"]).mean(),
        "cover95_pct": 100 * busy["actual"].between(busy["lo95"], busy["hi95"]).mean(),
    }


def score_horizon(rows: pd.DataFrame, busy_zones: int) -> dict[str, float]:
    """`rows` also has `naive`, `normals` and `median`."""
    return (
        score_forecast(rows, busy_zones)
        | score_column(rows, "naive", WITH_ACCURACY)
        | score_column(rows, "normals", ("mae", "wape_pct", "mape_pct"))
        | score_column(rows, "median")
    )


def score_groups(rows: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    """The paper's check that a score is no accident: the rows dealt at random into ten groups."""
    groups = np.random.default_rng(seed).permutation(len(rows)) % GROUPS + 1
    return [
        {"group": group}
        | score_column(own, "forecast", BRIEF, "")
        | score_column(own, "naive", BRIEF)
        for group, own in rows.groupby(groups)
    ]


def forecast_naively(
    counts: np.ndarray, origins: np.ndarray, days: np.ndarray, horizon: int
) -> np.ndarray:
    """The last known same weekday or, for a horizon of a year, the same weekday last year.

    `counts` has days along its first axis. Where it knows no such day, the forecast is 0.
    """
    carried = counts.copy()
    for first in range(7, len(counts), 7):
        week = carried[first : first + 7]
        np.copyto(week, carried[first - 7 : first][: len(week)], where=np.isnan(week))
    naive = _read_weekday(carried, origins, days)
    if horizon >= YEAR_OF_WEEKS:
        last_year = _read_weekday(carried, np.minimum(days - YEAR_OF_WEEKS, origins), days)
        naive = np.where(np.isnan(last_year), naive, last_year)
    return np.nan_to_num(naive)


def forecast_median(counts: np.ndarray, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The median of the last four known same weekdays, or 0 where there is none."""
    return np.nan_to_num(_read_weekday(follow_medians(counts), origins, days)).astype(float)


def follow_medians(counts: np.ndarray) -> np.ndarray:
    by_day = counts.reshape(len(counts), -1).astype(np.float32)
    return follow_weekdays(by_day, weeks=4, trim=0.49).reshape(counts.shape)


def _read_weekday(table: np.ndarray, limits: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The row of each day's latest weekday up to its limit; NaN before the first row."""
    latest = find_latest_weekday(days, limits)
    values = table[np.maximum(latest, 0)]
    values[latest < 0] = np.nan
    return values
