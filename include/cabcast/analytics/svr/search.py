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
# In a long series one fold, trained on fewer rows, is enough to tell which settings stand a chance.
LONG_SERIES_ROWS = 4000
SHORTLIST_TRAINING_ROWS = 1000
SHORTLIST = 6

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
    """A setting, and its forecasts of the folds' rows."""

    setting: SvrParameters
    rows: np.ndarray
    forecasts: np.ndarray


def split_rows(rows: np.ndarray) -> list[np.ndarray]:
    """The rows that each fold forecasts. It learns, profile included, from those before them."""
    test_size = min(len(rows) // (2 * FOLDS), FOLD_TEST_ROWS)
    return [rows[test] for _, test in TimeSeriesSplit(FOLDS, test_size=test_size).split(rows)]


def choose_setting(series: Series, step: int) -> Choice:
    forecastable = find_forecastable(series, step)
    tests, settings = split_rows(forecastable), GRID
    if len(forecastable) >= LONG_SERIES_ROWS:
        trials = _try_settings(series, step, GRID, tests[-1:], SHORTLIST_TRAINING_ROWS)
        settings = tuple(trial.setting for trial in trials[:SHORTLIST])
    return _try_settings(series, step, settings, tests, FOLD_TRAINING_ROWS)[0]


def _try_settings(
    series: Series,
    step: int,
    settings: tuple[SvrParameters, ...],
    tests: list[np.ndarray],
    training_rows: int,
) -> list[Choice]:
    """The one with the least absolute error comes first."""
    folds = [(TrainingRows.gather(series[: rows[0]], step, training_rows), rows) for rows in tests]

    def try_setting(setting: SvrParameters) -> Choice:
        forecasts = [examples.fit(setting).predict_rows(series, rows) for examples, rows in folds]
        return Choice(setting, np.concatenate(tests), np.concatenate(forecasts))

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # libsvm releases the GIL.
        trials = list(track(pool.map(try_setting, settings), "Trying settings", len(settings)))
    return sorted(trials, key=lambda each: abs(each.forecasts - series.values[each.rows]).mean())
