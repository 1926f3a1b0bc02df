"""The profile: the day-ahead forecast of each step, which the network corrects."""

from dataclasses import replace

import numpy as np

from cabcast.core.blocks import join_blocks
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.forecasting.features.wild_days import find_wild_days
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.hourly import average_weekdays, fit_hourly_model
from cabcast.forecasting.model import Model
from cabcast.forecasting.predictor import Predictor

_SMOOTH_PICKUPS = 20  # in an hour; here its usual steps and a smooth curve count equally


def forecast_profile(
    model: Model,
    history: History,
    demand: FineDemand,
    origins: np.ndarray,
    dates: np.ndarray,
    learn_until: np.datetime64,
    of_hours: Hyperparameters | None,
) -> tuple[np.ndarray, Hyperparameters]:
    """Mean pickups, and the plain average of their weekday, as 2 × dates × steps × zones.

    A day's total comes from all of the history, and its shape from as much as `demand` holds. The
    shapes' hyperparameters are fitted unless given, and are returned too.
    """

    def predict(known: History) -> Predictor:
        first = known.days[0]
        last_seen, asked = ((each - first).astype(int) for each in (origins, dates))
        last_learnt = int((learn_until - first).astype(int))
        return model.predict(known, last_seen, asked, last_learnt).predictor

    history = history.until(max(origins.max(), learn_until))
    is_fine = history.days >= np.datetime64(demand.first_day)
    days = history.days[is_fine]
    steps = demand.read_days(days[0], len(days))
    hourly = steps.reshape(len(days), 24, -1, len(history.zones)).sum(axis=2)
    recent = predict(replace(history, days=days, daily=history.daily[is_fine], hourly=hourly))
    shapes = fit_hourly_model(recent, int((learn_until - days[0]).astype(int)), of_hours)
    if any(covariate.is_hourly for covariate in history.covariates):  # They move totals too.
        earlier = ((len(history.days) - len(days), 0), (0, 0), (0, 0))
        history = replace(history, hourly=np.pad(hourly, earlier, constant_values=np.nan))
    totals = (recent if is_fine.all() else predict(history)).predict().mean

    def forecast(zones: slice) -> dict[str, np.ndarray]:
        hours = shapes.forecast(recent.zones[zones]).shares * totals[:, None, zones]
        average = average_steps(steps[..., zones], recent.origins, recent.days)
        by_step = (share_hours(average, hours) * hours[:, :, None]).reshape(average.shape)
        return {"profile": np.array([by_step, average], np.float32)}

    found = join_blocks(forecast, len(history.zones), steps[..., 0].size, axis=3)
    return found["profile"], shapes.factor.hyperparameters


def average_steps(steps: np.ndarray, origins: np.ndarray, days: np.ndarray) -> np.ndarray:
    tame = np.where(find_wild_days(steps, origins.min()), np.nan, steps)
    return average_weekdays(tame, origins, days, 0)


def share_hours(average: np.ndarray, hours: np.ndarray | None = None) -> np.ndarray:
    """Each step's share of its hour, as days × 24 × steps × zones.

    It is the usual one or, in quiet hours, that of a smooth curve through `hours` (by default
    the usual ones).
    """
    usual = average.reshape(len(average), 24, -1, average.shape[2])
    places = (np.arange(usual.shape[2])[:, None] + 0.5) / usual.shape[2] - 0.5
    slopes = np.gradient(np.log((usual.sum(axis=2) if hours is None else hours) + 1), axis=1)
    smooth = np.exp(slopes[:, :, None] * places)
    shares = usual + _SMOOTH_PICKUPS * smooth / smooth.sum(axis=2, keepdims=True)
    return shares / shares.sum(axis=2, keepdims=True)
