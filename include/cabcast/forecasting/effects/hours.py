"""What weather and covariates that come by the hour do to each hour, and so to its day.

The model is a Poisson regression with two sets of fixed effects: each day has a level of its own,
and each hour of the week a share that drifts over the weeks. So the trend, holidays and the usual
rush hour are never credited to an input.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from cabcast.core.blocks import split_blocks
from cabcast.core.history import History
from cabcast.forecasting.effects.covariates import Regressor
from cabcast.forecasting.effects.event_hours import has_own_shape
from cabcast.forecasting.effects.events import discount_noise, locate_events
from cabcast.forecasting.effects.hour_weather import list_hour_inputs
from cabcast.forecasting.features.levels import add_up_known, to_log

_DRIFT_WEEKS = 4
_NEWTON_STEPS = 7  # each also updates both sets of fixed effects, which are nearly orthogonal
_LONGEST_STEP = 1.0  # in log pickups
_HUBER = 8.0  # standard deviations, past which an hour counts for less
_PRIOR_STD = 1.0  # of a slope; a ridge for collinear inputs
_LEAST = 1e-6

_USUAL_DAYS = 91
_LEARNT_WEEKS = 57
_FEWEST_PICKUPS = 200  # in those weeks, for a zone to have slopes of its own
_LARGEST_EFFECT = 3.0
_SIGNIFICANT = 2  # an estimate counts once its square exceeds this many variances


def regress_hours(
    pickups: np.ndarray, inputs: np.ndarray, offset: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes as series × inputs, and their covariances.

    `pickups` is series × days × 24, of whole weeks, with NaN where unknown. `inputs` is series ×
    inputs × days × 24, within about ±1. `offset` is a known effect in log pickups.
    """
    is_known, pickups = np.isfinite(pickups)[:, None], np.nan_to_num(pickups)[:, None]
    slopes = np.zeros((len(pickups), 1, inputs.shape[1]), np.float32)
    weights, usual, unusual = is_known.astype(np.float32), np.ones_like(pickups), inputs
    prior = np.eye(inputs.shape[1]) / _PRIOR_STD**2
    for _ in range(_NEWTON_STEPS):
        factor = np.exp(offset[:, None] + np.einsum("sok,skdh->sodh", slopes, inputs))
        level = _divide(_add_days, weights * pickups, weights * usual * factor)
        usual = _divide(_add_weeks, weights * pickups, weights * level * factor)
        mean = level * usual * factor
        errors = (pickups - mean) / np.sqrt(mean + 1)
        std = _measure_spread(errors, is_known)
        weights = is_known / np.maximum(np.abs(errors) / (_HUBER * std), 1)

        for add_up in (_add_days, _add_weeks):
            unusual = unusual - _divide(add_up, weights * mean * unusual, weights * mean)
        rows = unusual.reshape(*unusual.shape[:2], -1)
        weighted = rows * (weights * mean / std**2).reshape(len(rows), 1, -1)
        inverse = np.linalg.inv(weighted @ rows.swapaxes(1, 2) + prior)
        by_day = (unusual * (weights * (pickups - mean) / std**2)).sum(axis=3)
        step = (by_day.sum(axis=2)[:, None] - slopes @ prior) @ inverse
        slopes += step / np.maximum(np.abs(step).max(axis=2, keepdims=True) / _LONGEST_STEP, 1)
    # The sandwich estimate allows for a day's correlated errors, but is too small with few days.
    sandwich = inverse @ by_day @ by_day.swapaxes(1, 2) @ inverse
    return slopes[:, 0], sandwich + inverse


def _measure_spread(errors: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """The errors' standard deviation, in units of the Poisson noise, and at least 1."""
    sums = np.sum(np.abs(errors), axis=(2, 3), where=is_known, keepdims=True)
    counts = is_known.sum(axis=(2, 3), keepdims=True, dtype=np.float32)
    return np.maximum(1.25 * sums / np.maximum(counts, 1), 1)


def _divide(
    add_up: Callable[[np.ndarray], np.ndarray], above: np.ndarray, below: np.ndarray
) -> np.ndarray:
    return add_up(above) / (add_up(below) + _LEAST)


def _add_days(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=3, keepdims=True)


def _add_weeks(values: np.ndarray) -> np.ndarray:
    """The sum over the same hour of other weeks, with exponentially decaying weights."""
    weeks = np.arange(values.shape[2] // 7, dtype=np.float32)
    nearness = np.exp(-np.abs(weeks[:, None] - weeks) / _DRIFT_WEEKS)
    return (nearness @ values.reshape(*values.shape[:2], len(weeks), -1)).reshape(values.shape)


@dataclass(frozen=True)
class HourSlope:
    """A covariate's effect in log pickups. Some may come an hour later, as a flight's does."""

    values: np.ndarray  # days × 24 × zones (or 1), above the usual value
    per_unit: np.ndarray  # by zone
    delayed: np.ndarray  # the part of `per_unit` that falls in the next hour

    def read_inputs(self, days: np.ndarray, zones: np.ndarray) -> np.ndarray:
        """Each hour's value, and its difference to the last, as 2 × days × 24 × zones (or 1)."""
        values = self.values if self.values.shape[2] == 1 else self.values[..., zones]
        now = values[days]
        before = np.concatenate([values[np.maximum(days - 1, 0), -1:], now[:, :-1]], axis=1)
        return np.array([now, before - now])

    def read(self, days: np.ndarray, zones: np.ndarray) -> np.ndarray:
        now, change = self.read_inputs(days, zones)
        return now * self.per_unit[zones] + change * self.delayed[zones]


@dataclass(frozen=True)
class HourEffects:
    """Days count from the history's first. It is falsy if nothing moves any hour."""

    weather: np.ndarray | None = None  # days × 24, in log pickups
    covariates: dict[str, HourSlope] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.weather is not None or bool(self.covariates)

    def read(self, days: np.ndarray, zones: np.ndarray) -> np.ndarray:
        """What each hour's pickups are multiplied by, as days × 24 × zones (or 1)."""
        logs = np.zeros((len(days), 24, 1), np.float32)
        if self.weather is not None:
            logs = logs + self.weather[days, :, None]
        for slope in self.covariates.values():
            logs = logs + slope.read(days, zones)
        return np.exp(logs.clip(-_LARGEST_EFFECT, _LARGEST_EFFECT), dtype=np.float32)

    def add_up(self, past: History, length: int) -> np.ndarray:
        """The covariates' effect on days × zones, in log pickups. A busy hour counts for more."""
        scale = np.zeros((length, len(past.zones)), np.float32)
        if not self.covariates:
            return scale
        days, recent = np.arange(length), np.flatnonzero(past.is_known)[-_USUAL_DAYS:]
        alone = replace(self, weather=None)
        for block in split_blocks(len(past.zones), 24 * length):
            zones = np.arange(len(past.zones))[block]
            ordinary = past.require_hourly()[recent, :, block] / alone.read(recent, zones)
            usual = _average_week(ordinary, recent)[days % 7]
            moved = usual * alone.read(days, zones)
            scale[:, block] = to_log(moved.sum(axis=1)) - to_log(usual.sum(axis=1))
        return scale


def learn_hour_effects(past: History, regressors: list[Regressor], length: int) -> HourEffects:
    """All slopes are fitted to the city, and then each zone's departures from a covariate's."""
    if not past.has_hours:
        return HourEffects()
    days = np.arange(len(past.days))[-min(len(past.days) // 7, _LEARNT_WEEKS) * 7 :]
    zones, slopes = np.arange(len(past.zones)), {}
    weather = list_hour_inputs(past.weather, past.days[0] + np.arange(length))
    for each in regressors:
        if each.by_hour is not None and np.ptp(each.by_hour[days], axis=1).any():
            values = each.by_hour - np.median(each.by_hour[days], axis=(0, 1))
            slopes[each.name] = HourSlope(values / np.abs(values[days]).max(), *np.zeros((2, 1)))
    if len(days) % 7 or not (weather or slopes):
        return HourEffects()
    pickups = _read_ordinary(past, days)
    own = [slope.read_inputs(days, zones) for slope in slopes.values()]
    sizes = np.nansum(pickups, axis=(0, 1)) + 1e-9
    citywide = [each[..., 0] if each.shape[3] == 1 else each @ sizes / sizes.sum() for each in own]
    inputs = np.concatenate([group[:, days] for group in weather] + citywide)
    no_offset = np.zeros((1, 1, 1), np.float32)
    [found], [covariance] = regress_hours(add_up_known(pickups)[None], inputs[None], no_offset)

    _shrink_groups(found, covariance, [len(group) for group in weather] + [1, 1] * len(slopes))
    of_weather, overall = np.split(found, [len(found) - 2 * len(slopes)])
    logs = np.tensordot(of_weather, np.concatenate(weather), 1) if of_weather.any() else None
    if slopes:
        by_zone = _fit_zones(pickups, own, overall, no_offset if logs is None else logs[None, days])
        for name, pair in zip(slopes, by_zone.T.reshape(-1, 2, len(zones)), strict=True):
            slopes[name] = HourSlope(slopes[name].values, *pair)
    return HourEffects(logs, slopes)


def _read_ordinary(past: History, days: np.ndarray) -> np.ndarray:
    """Holidays and brief events have hours of their own, and are left out."""
    pickups = past.require_hourly()[days].astype(np.float32)
    pickups[np.isin(past.days[days], past.holidays.dates)] = np.nan
    for occurrence in filter(has_own_shape, locate_events(past, len(past.days))):
        rows = occurrence.days[occurrence.days >= days[0]] - days[0]
        pickups[rows[:, None], :, occurrence.zones] = np.nan
    return pickups


def _shrink_groups(slopes: np.ndarray, covariance: np.ndarray, group_sizes: list[int]) -> None:
    """In place, each group by its Wald statistic: to 0 if chance could explain it."""
    for group in np.split(np.arange(len(slopes)), np.cumsum(group_sizes)[:-1]):
        wald = slopes[group] @ np.linalg.solve(covariance[np.ix_(group, group)], slopes[group])
        slopes[group] *= 1 - max(wald / (_SIGNIFICANT * len(group)), 1) ** -2


def _fit_zones(
    pickups: np.ndarray, inputs: list[np.ndarray], overall: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    """Slopes as zones × inputs: the overall ones, plus a busy zone's shrunken departures."""
    slopes = np.tile(overall, (pickups.shape[2], 1))
    busy = np.flatnonzero(np.nansum(pickups, axis=(0, 1)) >= _FEWEST_PICKUPS)
    for block in split_blocks(len(busy), len(overall) * pickups[..., 0].size) if len(busy) else ():
        zones = busy[block]
        own = [np.broadcast_to(each, (2, *pickups.shape))[..., zones] for each in inputs]
        stacked = np.ascontiguousarray(np.moveaxis(np.concatenate(own), 3, 0))
        expected = offset + np.einsum("k,skdh->sdh", overall, stacked)
        counts = np.ascontiguousarray(np.moveaxis(pickups[..., zones], 2, 0))
        found, covariance = regress_hours(counts, stacked, expected)
        slopes[zones] += discount_noise(found, _SIGNIFICANT * np.diagonal(covariance, 0, 1, 2))
    return slopes


def _average_week(hourly: np.ndarray, days: np.ndarray) -> np.ndarray:
    """As 7 × 24 × zones. A day's row is its number modulo 7."""
    is_on = (np.arange(7)[:, None] == days % 7).astype(np.float32)
    counts = np.tensordot(is_on, np.isfinite(hourly), 1)
    return np.tensordot(is_on, np.nan_to_num(hourly), 1) / np.maximum(counts, 1)
