"""Chooses the regression's kernel, C and gamma, on folds that follow their training rows."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from cabcast.analytics.series.series import Series
from cabcast.analytics.svr.regression import SvrParameters, TrainingRows, find_forecastable
from cabcast.core.progress import track

FOLDS = 3
# A fit takes time by the square of its rows, so a fold trains on the latest ones.
FOLD_TRAINING_ROWS = 2000
FOLD_TEST_ROWS = 1000

GRID = (
    *(
        SvrParameters("rbf", 2.0**c, 2.0**gamma)
        for c in (-4, -2, 0, 2, 4)
        for gamma in (-10, -8, -6, -4)
    ),
    *(SvrParameters("linear", 2.0**c) for c in (-8, -6, -4)),
    *(SvrParameters("poly", 2.0**c, 2.0**gamma) for c in (-4, -2) for gamma in (-8, -6)),
    *(SvrParameters("sigmoid", 2.0**c, 2.0**gamma) for c in (-2, 0) for gamma in (-10, -8)),
)


@dataclass(frozen=True)
class Choice:
    """The setting with the least absolute error, and its forecasts of the folds' rows."""

    setting: SvrParameters
    rows: np.ndarray
    forecasts: np.ndarray


def split_rows(rows: np.ndarray) -> list[np.ndarray]:
    """The rows that each fold forecasts. It learns, profile included, from those before them."""
    test_size = min(len(rows) // (2 * FOLDS), FOLD_TEST_ROWS)
    return [rows[test] for _, test in TimeSeriesSplit(FOLDS, test_size=test_size).split(rows)]


def choose_setting(series: Series, step: int) -> Choice:
    tests = split_rows(find_forecastable(series, step))
    folds = [
        (TrainingRows.gather(series[: rows[0]], step, FOLD_TRAINING_ROWS), rows) for rows in tests
    ]

    def forecast_folds(setting: SvrParameters) -> np.ndarray:
        return np.concatenate(
            [examples.fit(setting).predict_rows(series, rows) for examples, rows in folds]
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # libsvm releases the GIL.
        forecasts = list(track(pool.map(forecast_folds, GRID), "Trying settings", len(GRID)))
    rows = np.concatenate(tests)
    best = int(abs(np.array(forecasts) - series.values[rows]).mean(axis=1).argmin())
    return Choice(GRID[best], rows, forecasts[best])
