"""How a day's forecast is shared among its hours.

Each hour of each zone gets a baseline forecast of its own, so shapes follow weekdays, holidays and
the weather. A quiet zone has too few pickups for that, and leans on its plain average shape.
"""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.aggregation import NORMAL_HALF_WIDTHS, Estimate
from cabcast.forecasting.features.levels import to_log, to_pickups
from cabcast.forecasting.features.timeline import Timeline
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.gaussian_process.likelihood import fit_hyperparameters
from cabcast.forecasting.gaussian_process.posterior import MEMORY_DAYS, compute_posterior
from cabcast.forecasting.predictor import Predictor

_QUIET_PICKUPS = 200  # a day; here the two shapes count equally
_HALF_LIFE_DAYS = 45
_OTHER_WEEKDAYS = 0.02  # their weight in the average shape
_CITY_PICKUPS = 5  # in the city's shape, added to each zone's
_TRIAL_DAYS = 56


@dataclass(frozen=True)
class Shapes:
    shares: np.ndarray  # days × 24 × zones
    dispersion: np.ndarray  # 24 × zones: an hour's variance over its mean, given the day's total

    def split(self, by_day: Estimate) -> Estimate:
        """Hours × zones, 24 for each day in turn."""
        centre = self.shares * by_day.centre[:, None]
        of_day = self.shares[..., None] * by_day.half_width[:, None]
        of_hour = np.sqrt(self.dispersion * centre)[..., None] * NORMAL_HALF_WIDTHS
        zones = centre.shape[2]
        return Estimate(centre.reshape(-1, zones), np.hypot(of_day, of_hour).reshape(-1, zones, 2))


def forecast_shapes(predictor: Predictor, hourly: np.ndarray, last_learnt: int) -> Shapes:
    """The hyperparameters and the dispersion come from the days up to `last_learnt`."""
    has_begun = np.logical_or.accumulate((hourly > 0).any(axis=1, keepdims=True))
    hourly = np.where(has_begun, hourly, np.nan)
    timeline, past = predictor.timeline, hourly[: last_learnt + 1]
    logs = to_log(past)
    # The day's level is the network's business: only the shape should set them.
    levels = logs.mean(axis=1, keepdims=True)
    usual = np.nansum(levels, axis=0) / np.maximum(np.isfinite(levels).sum(axis=0), 1)
    hyperparameters = fit_hyperparameters(timeline, _add_city(timeline, logs - levels + usual))
    return Shapes(
        _forecast_shares(timeline, hourly, hyperparameters, predictor.origins, predictor.days),
        _measure_dispersion(timeline, past, hyperparameters),
    )


def _add_city(timeline: Timeline, logs: np.ndarray) -> np.ndarray:
    """Every zone's hours side by side, as if they were zones."""
    city = timeline.levels.actual[: len(logs), timeline.city]
    return np.column_stack([logs.reshape(len(logs), -1), city])


def _forecast_shares(
    timeline: Timeline,
    hourly: np.ndarray,
    hyperparameters: Hyperparameters,
    origins: np.ndarray,
    days: np.ndarray,
) -> np.ndarray:
    average = _average_weekdays(hourly, origins, days)
    posterior = compute_posterior(
        timeline, _add_city(timeline, to_log(hourly)), hyperparameters, origins, days
    )
    followed = np.nan_to_num(to_pickups(posterior.forecast(origins, days)[:, :-1].clip(max=20)))
    followed = followed.reshape(average.shape) + 1e-6 * average
    size = average.sum(axis=1, keepdims=True)
    weight = size / (size + _QUIET_PICKUPS)
    return weight * followed / followed.sum(axis=1, keepdims=True) + (1 - weight) * average / size


def _average_weekdays(hourly: np.ndarray, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Pickups by hour on the latest days of each day's weekday; always above zero."""
    is_whole = np.isfinite(hourly).all(axis=1, keepdims=True)
    known = np.flatnonzero(is_whole.any(axis=(1, 2)))
    seen = np.searchsorted(known, origins, side="right")
    ranks = np.arange(max(seen.min() - MEMORY_DAYS, 0), seen.max())
    known, ages = known[ranks], seen[:, None] - 1 - ranks
    weights = np.where(ages >= 0, 0.5 ** (np.abs(ages) / _HALF_LIFE_DAYS), 0)
    weights *= np.where((days[:, None] - known) % 7, _OTHER_WEEKDAYS, 1)
    sums = np.tensordot(weights, np.where(is_whole[known], hourly[known], 0), 1)
    city = sums.sum(axis=2, keepdims=True) + 1e-9
    sums += _CITY_PICKUPS * city / city.sum(axis=1, keepdims=True)
    return sums / np.maximum(weights.sum(axis=1), 1)[:, None, None]


def _measure_dispersion(
    timeline: Timeline, hourly: np.ndarray, hyperparameters: Hyperparameters
) -> np.ndarray:
    """From the misses of the latest days' shapes. It is never below counting noise, which is 1."""
    days = np.flatnonzero(np.isfinite(hourly).all(axis=1).any(axis=1))[14:][-_TRIAL_DAYS:]
    if not len(days):
        return np.ones(hourly.shape[1:])
    actual = hourly[days]
    shares = _forecast_shares(timeline, hourly, hyperparameters, days - 1, days)
    expected = shares * actual.sum(axis=1, keepdims=True)
    misses = np.abs(actual - expected) / np.sqrt(expected + 0.1)
    mean_miss = np.nansum(misses, axis=0) / np.maximum((expected > 0).sum(axis=0), 1)
    return np.maximum(np.pi / 2 * mean_miss**2, 1)
