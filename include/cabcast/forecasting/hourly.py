"""How a day's forecast is shared among its hours.

Each hour's share of its zone's day gets a Gaussian process of its own, so shapes and their errors
follow weekdays, holidays and the weather. A quiet zone has too few pickups for that, and leans on
its plain average shape. An event's pickups go into the event's hours.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from cabcast.forecasting.aggregation import NORMAL_HALF_WIDTHS, Estimate
from cabcast.forecasting.effects.event_hours import EventHours, has_own_shape
from cabcast.forecasting.effects.events import Effect
from cabcast.forecasting.features.levels import LOG_OFFSET, to_log, to_pickups
from cabcast.forecasting.features.running import split_columns
from cabcast.forecasting.features.timeline import Rows
from cabcast.forecasting.gaussian_process.factor import MEMORY_DAYS, Factor, factorise
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.gaussian_process.likelihood import fit_hyperparameters
from cabcast.forecasting.gaussian_process.posterior import condition
from cabcast.forecasting.predictor import Predictor
from cabcast.forecasting.rounding import list_hours

_QUIET_PICKUPS = 200  # a day; here the two shapes count equally
_NEARLY_EMPTY_PICKUPS = 5  # a day; here the process counts for a fortieth
_HALF_LIFE_DAYS = 45
_OTHER_WEEKDAYS = 0.02  # their weight in the average shape
_CITY_PICKUPS = 5  # in the city's shape, added to each zone's
_FITTED_ZONES = 100
_HALF_WIDTHS = np.array([1.6, 2.7])  # of the two bands, in mean errors


@dataclass(frozen=True)
class Shapes:
    """Days × 24 × zones."""

    shares: np.ndarray
    errors: np.ndarray  # the mean size of each share's error

    def skip(self, is_skipped: np.ndarray) -> Self:
        """The other hours take the share of those that the clock skips."""
        return replace(self, shares=_normalise(self.shares * ~is_skipped[..., None]))

    def split(self, by_day: Estimate) -> Estimate:
        """Hours × zones, 24 for each day in turn."""
        centre = self.shares * by_day.centre[:, None]
        of_day = self.shares[..., None] * by_day.half_width[:, None]
        of_hour = (self.errors * by_day.centre[:, None])[..., None] * _HALF_WIDTHS
        counting_noise = np.sqrt(centre)[..., None] * NORMAL_HALF_WIDTHS
        half_width = np.maximum(np.hypot(of_day, of_hour), counting_noise)
        zones = centre.shape[2]
        return Estimate(centre.reshape(-1, zones), half_width.reshape(-1, zones, 2))


@dataclass(frozen=True)
class HourlyModel:
    predictor: Predictor
    last_learnt: int
    factor: Factor
    city_shares: np.ndarray  # days asked about × 24 × 1

    def forecast(self, zones: np.ndarray) -> Shapes:
        shares, errors = np.empty((2, len(self.predictor.days), 24, len(zones)))
        for block in split_columns(24 * len(self.factor.days) // 4, len(zones)):
            shapes = self._follow(_read_ordinary(self.predictor, zones[block]))
            shares[..., block], errors[..., block] = shapes.shares, shapes.errors
        return Shapes(self._add_events(shares, zones), errors)

    def forecast_shares(self) -> np.ndarray:
        """Of all zones. With no errors to find, the nearly empty ones can skip the process."""
        past = self.predictor.history.daily[: self.last_learnt + 1]
        is_empty = np.nansum(past, axis=0) < _NEARLY_EMPTY_PICKUPS * np.isfinite(past).sum(axis=0)
        shares = np.empty((len(self.predictor.days), 24, len(is_empty)))
        if len(busy := np.flatnonzero(~is_empty)):
            shares[..., busy] = self.forecast(busy).shares
        if len(empty := np.flatnonzero(is_empty)):
            average = self._average(_read_ordinary(self.predictor, empty))
            shares[..., empty] = self._add_events(_normalise(average), empty)
        return shares

    def forecast_total(self, zones: np.ndarray) -> Shapes:
        return self._follow(_add_up(self.predictor, zones))

    def _average(self, hourly: np.ndarray) -> np.ndarray:
        origins, days = self.predictor.origins, self.predictor.days
        return average_weekdays(hourly, origins, days, _CITY_PICKUPS * self.city_shares)

    def _follow(self, hourly: np.ndarray) -> Shapes:
        origins, days, average = self.predictor.origins, self.predictor.days, self._average(hourly)
        logs, sizes = _describe_shapes(hourly, self.last_learnt)
        posterior = condition(self.factor, logs, follows_city=False)
        rows = Rows(
            origins, days, np.broadcast_to(np.arange(logs.shape[1]), (len(days), logs.shape[1]))
        )
        followed = np.nan_to_num(to_pickups(posterior.forecast(rows).clip(max=20)))
        followed = _normalise(followed.reshape(average.shape) + 1e-6 * average)
        size = average.sum(axis=1, keepdims=True)
        weight = size / (size + _QUIET_PICKUPS)
        shares = weight * followed + (1 - weight) * average / size
        errors = posterior.find_error(rows).reshape(shares.shape) * (shares + LOG_OFFSET / sizes)
        return Shapes(shares, errors)

    def _add_events(self, shares: np.ndarray, zones: np.ndarray) -> np.ndarray:
        predictor = self.predictor
        shaped = [(o, e) for o, e in predictor.adjustment.occurrences if has_own_shape(o)]
        coming = [(o, e) for o, e in shaped if e and o.days[-1] >= predictor.days[0]]
        if not coming:
            return shares
        past = predictor.history.require_hourly()[: self.last_learnt + 1]
        hours = EventHours(past, [occurrence for occurrence, _ in shaped])
        usual = predictor.predict(without=("event",)).mean[:, zones] + 1e-9
        pickups = shares * usual[:, None]
        for occurrence, effect in coming:
            rows, own_rows = _intersect(predictor.days, occurrence.days)
            columns, own_columns = _intersect(zones, occurrence.zones)
            cells, own = np.ix_(rows, columns), np.ix_(own_rows, own_columns)
            extra = Effect(effect.scale[own], effect.added[own]).apply(usual[cells]) - usual[cells]
            by_hour = hours.find_shares(occurrence, np.sign(extra.sum()))[own_rows]
            pickups[np.ix_(rows, np.arange(24), columns)] += by_hour[..., None] * extra[:, None]
        return _normalise(np.maximum(pickups, 1e-12 * shares))


def fit_hourly_model(
    predictor: Predictor, last_learnt: int, hyperparameters: Hyperparameters | None = None
) -> HourlyModel:
    """Unless given, the hyperparameters come from the busiest zones' days up to `last_learnt`."""
    origins, days = predictor.origins, predictor.days
    hyperparameters = hyperparameters or _fit_busiest(predictor, last_learnt)
    everywhere = np.arange(len(predictor.history.zones))
    city = average_weekdays(_add_up(predictor, everywhere), origins, days, 1e-9)
    factor = factorise(predictor.timeline, hyperparameters, origins, days)
    return HourlyModel(predictor, last_learnt, factor, _normalise(city))


def _fit_busiest(predictor: Predictor, last_learnt: int) -> Hyperparameters:
    sizes = np.nansum(predictor.history.daily[: last_learnt + 1], axis=0)
    busiest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _FITTED_ZONES) or 1]
    logs, _ = _describe_shapes(_read_ordinary(predictor, busiest)[: last_learnt + 1], last_learnt)
    return fit_hyperparameters(predictor.timeline, logs, follows_city=False)


def find_skipped_hours(dates: np.ndarray, timezone: str | None) -> np.ndarray:
    """Days × 24."""
    return is_skipped_time(list_hours(dates), timezone).reshape(-1, 24)


def is_skipped_time(times: np.ndarray, timezone: str | None) -> np.ndarray:
    index = pd.DatetimeIndex(times)
    local = index.tz_localize(timezone, ambiguous=np.zeros(len(times), bool), nonexistent="NaT")
    return np.asarray(local.isna())


def _intersect(asked: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.intersect1d(asked, own, return_indices=True)[1:]


def _normalise(pickups: np.ndarray) -> np.ndarray:
    return pickups / pickups.sum(axis=1, keepdims=True)


def _read_ordinary(predictor: Predictor, zones: np.ndarray) -> np.ndarray:
    """These zones' pickups by hour, with NaN on the days of an event that has its own shape."""
    hourly = predictor.history.require_hourly()[..., zones].astype(float, copy=False)
    for occurrence, effect in predictor.adjustment.occurrences:
        if effect and has_own_shape(occurrence):
            days = occurrence.days[occurrence.days < len(hourly)]
            hourly[days[:, None], :, _intersect(zones, occurrence.zones)[0]] = np.nan
    return hourly


def _add_up(predictor: Predictor, zones: np.ndarray) -> np.ndarray:
    """As days × 24 × 1. An hour that no zone knows stays NaN."""
    total = np.zeros((len(predictor.history.days), 24, 1))
    is_known = np.zeros(total.shape, bool)
    for block in split_columns(total.size, len(zones)):
        hourly = _read_ordinary(predictor, zones[block])
        total += np.nansum(hourly, axis=2, keepdims=True)
        is_known |= np.isfinite(hourly).any(axis=2, keepdims=True)
    return np.where(is_known, total, np.nan)


def _describe_shapes(hourly: np.ndarray, last_learnt: int) -> tuple[np.ndarray, np.ndarray]:
    """Log pickups, had every day been of its zone's mean size, with the hours as columns."""
    totals = np.nansum(hourly, axis=1, keepdims=True)
    past = totals[: last_learnt + 1]
    sizes = np.maximum(past.sum(axis=0) / np.maximum((past > 0).sum(axis=0), 1), 24)
    logs = to_log(hourly * (sizes / np.where(totals > 0, totals, np.nan)))
    return logs.reshape(len(logs), -1), sizes


def average_weekdays(
    hourly: np.ndarray, origins: np.ndarray, days: np.ndarray, prior: np.ndarray | float
) -> np.ndarray:
    """Pickups by hour or step on the latest days of each day's weekday, with `prior` ones added."""
    known = np.arange(max(origins.min() - MEMORY_DAYS, 0), origins.max() + 1)
    ages = origins[:, None] - known
    weights = np.where(ages >= 0, 0.5 ** (np.abs(ages) / _HALF_LIFE_DAYS), 0)
    weights *= np.where((days[:, None] - known) % 7, _OTHER_WEEKDAYS, 1)
    hourly = hourly[known[0] : known[-1] + 1]
    is_whole = np.isfinite(hourly).all(axis=1, keepdims=True)
    sums = np.tensordot(weights.astype(hourly.dtype), np.where(is_whole, hourly, 0), 1)
    return (sums + prior) / np.maximum(np.tensordot(weights, is_whole, 1), 1)
