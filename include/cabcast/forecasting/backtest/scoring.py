"""What a validation gives, and how it is scored. Every `_pct` column is in percent."""

from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from cabcast.forecasting.features.calendar import find_latest_weekday
from cabcast.forecasting.features.levels import follow_weekdays
from cabcast.forecasting.metrics import Scores, score

GROUPS = 10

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
    """The columns up to the `last`, and somebody else's forecast."""
    return rows[[*rows.iloc[:0].loc[:, :last], *rows.columns.intersection(["other"])]]


def score_horizon(rows: pd.DataFrame, busy_zones: int) -> dict[str, float]:
    """`rows` has the forecast table's columns, with `naive`, `median`, `normals` and `is_busy`."""
    ours, naive, normals = (_score(rows, name) for name in ("forecast", "naive", "normals"))
    return {
        **asdict(ours),
        "accuracy_pct": ours.accuracy_pct,
        **score_bands(rows, busy_zones),
        **{f"naive_{name}": value for name, value in asdict(naive).items()},
        "naive_accuracy_pct": naive.accuracy_pct,
        "normals_mae": normals.mae,
        "normals_wape_pct": normals.wape_pct,
        "normals_mape_pct": normals.mape_pct,
        **{f"median_{name}": value for name, value in asdict(_score(rows, "median")).items()},
    }


def score_bands(rows: pd.DataFrame, busy_zones: int) -> dict[str, float]:
    busy = rows[rows["is_busy"]]
    return {
        "mape_zones": busy_zones,
        "cover80_pct": 100 * busy["actual"].between(busy["lo80"], busy["hi80"]).mean(),
        "cover95_pct": 100 * busy["actual"].between(busy["lo95"], busy["hi95"]).mean(),
    }


def score_groups(rows: pd.DataFrame, seed: int) -> list[dict[str, object]]:
    """The paper's check that a score is no accident: the rows dealt at random into ten groups."""
    groups = np.random.default_rng(seed).permutation(len(rows)) % GROUPS + 1
    scored = []
    for group, members in rows.groupby(groups):
        ours, naive = _score(members, "forecast"), _score(members, "naive")
        scored.append(
            {
                "group": group,
                "mae": ours.mae,
                "mape_pct": ours.mape_pct,
                "naive_mae": naive.mae,
                "naive_mape_pct": naive.mape_pct,
            }
        )
    return scored


def score_round(rows: pd.DataFrame, number: int) -> dict[str, float]:
    scores = _score(rows, f"round_{number}")
    return {"mae": scores.mae, "mape_pct": scores.mape_pct}


def _score(rows: pd.DataFrame, column: str) -> Scores:
    return score(rows["actual"].to_numpy(), rows[column].to_numpy(), rows["is_busy"].to_numpy())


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

    def read(sources: np.ndarray) -> np.ndarray:
        values = carried[np.maximum(sources, 0)]
        values[sources < 0] = np.nan
        return values

    naive = read(find_latest_weekday(days, origins))
    if horizon >= YEAR_OF_WEEKS:
        year_ago = days - YEAR_OF_WEEKS
        last_year = read(find_latest_weekday(days, np.minimum(year_ago, origins)))
        naive = np.where(np.isnan(last_year), naive, last_year)
    return np.nan_to_num(naive)


def forecast_median(counts: np.ndarray, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The median of the last four known same weekdays, or 0 where there is none."""
    by_day = counts.reshape(len(counts), -1).astype(np.float32)
    medians = follow_weekdays(by_day, weeks=4, trim=0.49).reshape(counts.shape)
    latest = find_latest_weekday(days, origins)
    found = np.nan_to_num(medians[np.maximum(latest, 0)]).astype(float)
    found[latest < 0] = 0
    return found
