"""The profile: the day-ahead forecast of each step, which the network corrects."""

from dataclasses import replace

import numpy as np

from cabcast.core.history import History
from cabcast.forecasting.hourly import _average_weekdays as average_weekdays
from cabcast.forecasting.hourly import fit_hourly_model
from cabcast.forecasting.intraday.demand import FineDemand
from cabcast.forecasting.model import Model

_SMOOTH_PICKUPS = 20  # in an hour; here its usual steps and a smooth curve count equally


def forecast_profile(
    model: Model,
    history: History,
    demand: FineDemand,
    origins: np.ndarray,
    days: np.ndarray,
    learn_until: int,
) -> np.ndarray:
    """Mean pickups, and the plain average of their weekday, as 2 × days × steps × zones."""
    history = history.until(history.days[max(origins.max(), learn_until)])
    steps = demand.read_days(history.days[0], len(history.days))
    by_hour = (len(steps), 24, -1, len(history.zones))
    history = replace(history, hourly=steps.reshape(by_hour).sum(axis=2))
    predictor = model.predict(history, origins, days, learn_until).predictor
    shapes = fit_hourly_model(predictor, learn_until).forecast(np.arange(len(history.zones)))
    hours = shapes.shares * predictor.predict().mean[:, None]
    average = average_weekdays(steps, origins, days, 0)
    return np.array([_split_hours(hours, average), average], np.float32)


def _split_hours(hours: np.ndarray, average: np.ndarray) -> np.ndarray:
    """Share each hour among its steps as is usual or, in quiet hours, along a smooth curve."""
    usual = average.reshape(len(hours), 24, -1, hours.shape[2])
    places = (np.arange(usual.shape[2])[:, None] + 0.5) / usual.shape[2] - 0.5
    slopes = np.gradient(np.log(hours + 1), axis=1)
    smooth = np.exp(slopes[:, :, None] * places)
    shares = usual + _SMOOTH_PICKUPS * smooth / smooth.sum(axis=2, keepdims=True)
    shares /= shares.sum(axis=2, keepdims=True)
    return (shares * hours[:, :, None]).reshape(average.shape)
