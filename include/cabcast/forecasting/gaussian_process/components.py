"""The weekly pattern and the season that the process has found in each zone's past."""

import numpy as np
from scipy.linalg import solve_triangular

from cabcast.core.clock import YEAR_DAYS
from cabcast.forecasting.gaussian_process.kernels import evaluate_stationary_kernels
from cabcast.forecasting.gaussian_process.posterior import Posterior

_WEEKLY = ("weekday_drift", "neighbour_drift", "weekend_drift")
_YEAR_WEEKS = 52


def find_cycles(
    posterior: Posterior, weekday: int, days: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weekday's and the season's part in these days' log pickups, each as days × zones.

    `weekday` is that of day 0. A season is measured from its weekday's mean over a year, and with
    under a year of data there is none.
    """
    factor = posterior.factor
    seen, rows = factor.days[factor.is_seen], np.flatnonzero(factor.is_seen)
    weights = solve_triangular(
        factor.cholesky[np.ix_(rows, rows)].T, posterior.innovations[rows], check_finite=False
    )
    year = seen[-1] + 1 + np.arange(7 * _YEAR_WEEKS)
    asked = np.concatenate([year, days])
    lags = np.abs(asked[:, None] - seen)
    is_same_part = ((asked[:, None] + weekday) % 7 >= 5) == ((seen + weekday) % 7 >= 5)
    every_lag = np.arange(lags.max() + 1)
    kernels = evaluate_stationary_kernels(np.tile(every_lag, 2), np.repeat([0, 1], len(every_lag)))

    def predict(names: list[str]) -> np.ndarray:
        by_pair = np.sum([factor.hyperparameters[name] * kernels[name] for name in names], axis=0)
        return by_pair.take(lags + len(every_lag) * is_same_part) @ weights

    weekly, yearly = predict([*_WEEKLY]), predict([n for n in kernels if n.startswith("season")])
    is_weekday = np.array(factor.kernels.basis_names) == "weekday"
    by_weekday = factor.kernels.basis[np.ix_(rows, is_weekday)].T @ weights
    weekly += factor.hyperparameters["weekday"] * by_weekday[(asked + weekday) % 7]
    if seen[-1] - seen[0] < YEAR_DAYS - 7:
        of_week, season = (weekly + yearly)[:7], np.zeros((len(days), weights.shape[1]))
    else:
        usual = yearly[: len(year)].reshape(_YEAR_WEEKS, 7, -1).mean(axis=0)
        of_week, season = weekly[:7] + usual, yearly[len(year) :] - usual[(days - year[0]) % 7]
    of_week -= np.log(np.exp(of_week).mean(axis=0))
    return of_week[(days - year[0]) % 7], season
