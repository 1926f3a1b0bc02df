"""Covariates: a value for every day, with a stand-in for each blank, and their effects on demand.

The effects on log pickups are found by generalised least squares. Both sides are whitened by the
days' covariance, so nothing that the trend, the week, the season, a holiday, the weather or a break
explains is credited to a covariate. This is section 2.7 of Rasmussen and Williams (2006), done
apart from the kernels because a covariate may differ by zone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from cabcast.core.blocks import split_blocks
from cabcast.core.clock import list_hours
from cabcast.core.conditions import WEATHER_FIELDS
from cabcast.core.history import Covariate, History
from cabcast.core.running import carry_forward
from cabcast.forecasting.effects.events import blank_events, locate_events, pool_zones
from cabcast.forecasting.features.levels import follow_weekdays
from cabcast.forecasting.features.timeline import build_timeline
from cabcast.forecasting.features.weather import learn_normals
from cabcast.forecasting.gaussian_process.factor import MEMORY_DAYS, factorise
from cabcast.forecasting.gaussian_process.kernels import INITIAL_HYPERPARAMETERS

_MEDIAN_WEEKS = 7
_TRIAL_LEAD = 14

_FEWEST_DAYS = 14
_BRIEF_DAYS = 7  # the days of such an event are left out; the kernels follow a longer one
_PRIOR_STD = 0.5  # of the effect of one standard deviation; a ridge for collinear covariates
_HUBER = 2.0  # standard deviations, past which a day counts for less
_LARGEST_EFFECT = 3.0
_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Regressor:
    """Days × zones, or days × 1 for the whole city. A zone that has no value at all has zeros."""

    name: str
    values: np.ndarray
    is_missing: np.ndarray
    stand_in: str
    by_hour: np.ndarray | None = None  # days × 24 × zones (or 1), of which `values` are the means


def list_weather(history: History) -> tuple[Covariate, ...]:
    """The weather's fields, as the covariates of the whole city that they are."""
    weather = history.weather
    return tuple(
        Covariate(field, weather.dates, None, readings)
        for field, readings in zip(WEATHER_FIELDS, weather.values.T, strict=True)
        if np.isfinite(readings).any()
    )


def lay_out(covariate: Covariate, history: History, length: int, known_days: int) -> Regressor:
    """For `length` days from the history's first. The first `known_days` choose the stand-in."""
    zones = history.zones if covariate.zones else history.zones[:1]
    dates = history.days[0] + np.arange(length)
    given = covariate.align(list_hours(dates) if covariate.is_hourly else dates, zones)
    given = given.astype(np.float32).reshape(length, -1, len(zones))
    has_values = np.isfinite(given).any(axis=(0, 1))
    filled = given[..., has_values].reshape(length, -1)  # Each hour of a zone is a series of days.
    stand_in, guesses = _choose_stand_in(filled, known_days)
    # The days before its first value are filled backwards.
    filled = np.nan_to_num(carry_forward(np.where(np.isnan(filled), guesses, filled)[::-1])[::-1])
    values = np.zeros_like(given)
    values[..., has_values] = filled.reshape(length, given.shape[1], has_values.sum())
    is_missing = np.asarray(np.isnan(given).any(axis=1) & has_values)
    by_hour = values if covariate.is_hourly else None
    return Regressor(covariate.name, values.mean(axis=1), is_missing, stand_in, by_hour)


def _choose_stand_in(given: np.ndarray, known_days: int) -> tuple[str, np.ndarray]:
    """The way to fill blanks that has done best so far. A fare stays, while a promotion ends."""
    past = given[:known_days]
    is_given = np.isfinite(past)
    # A mostly blank column with a single value lists a promotion's days, so a blank means none.
    is_constant = is_given.any() and np.ptp(past[is_given]) == 0
    if is_constant and is_given[is_given.argmax(axis=0).min() :].mean() < 0.5:
        return "0", np.zeros_like(given)
    last, median = carry_forward(given), follow_weekdays(given, _MEDIAN_WEEKS, trim=0.49)
    usual = np.where(np.isnan(median), last, median)

    def measure_error(guesses: np.ndarray) -> float:
        return np.nansum(np.abs(past[_TRIAL_LEAD:] - guesses[: len(past)][:-_TRIAL_LEAD]))

    if measure_error(usual) < measure_error(last):
        return "its usual value on that weekday", usual
    return "its last value", last


@dataclass(frozen=True)
class Slope:
    """By zone: the change in log pickups for one unit above `usual`."""

    usual: np.ndarray
    per_unit: np.ndarray
    std_error: np.ndarray  # infinite where the covariate has never varied
    extent: float  # from the covariate's lowest value to its highest

    def is_proven(self, sizes: np.ndarray) -> bool:
        """Whether its z-score passes two, averaged by size over the zones where it has varied."""
        zones = np.isfinite(self.std_error)
        scores = np.abs(self.per_unit[zones]) / self.std_error[zones]
        return bool(scores @ sizes[zones] > _STANDARD_ERRORS * sizes[zones].sum())

    def find_scale(self, values: np.ndarray) -> np.ndarray:
        scale = (values - self.usual) * self.per_unit.astype(np.float32)
        return scale.clip(-_LARGEST_EFFECT, _LARGEST_EFFECT)


def learn_slopes(history: History) -> dict[str, Slope]:
    """By name, for the covariates that have varied on the history's days."""
    length = len(history.days)
    regressors = [lay_out(covariate, history, length, length) for covariate in history.covariates]
    regressors = [each for each in regressors if np.ptp(each.values[-MEMORY_DAYS:], axis=0).any()]
    if not regressors:
        return {}
    timeline = build_timeline(replace(history, covariates=()), learn_normals(history.weather))
    days = timeline.open_days[-MEMORY_DAYS:]
    if len(days) < _FEWEST_DAYS:
        return {}
    factor = factorise(timeline, INITIAL_HYPERPARAMETERS, days, days, memory=1)
    cholesky = factor.cholesky[np.ix_(factor.is_seen, factor.is_seen)]
    brief = [each for each in locate_events(history, length) if len(each.days) <= _BRIEF_DAYS]
    actual = blank_events(timeline.levels.actual[:, :-1], brief)

    width = len(history.zones)
    usuals = [np.median(each.values[days], axis=0) for each in regressors]
    spreads = [float(each.values[days].std(axis=0).max()) or 1.0 for each in regressors]
    estimates, precisions = np.zeros((2, width, len(regressors)))
    for block in split_blocks(width, len(days) * len(regressors)):
        columns = [
            np.broadcast_to((each.values[days] - usual) / spread, (len(days), width))[:, block]
            for each, usual, spread in zip(regressors, usuals, spreads, strict=True)
        ]
        estimates[block], precisions[block] = _regress(cholesky, actual[days, block], columns)

    slopes = {}
    for place, (each, usual, spread) in enumerate(zip(regressors, usuals, spreads, strict=True)):
        precision = precisions[:, place]
        if precision.any():
            per_unit = pool_zones(estimates[:, place] * precision, precision) / spread
            std_error = np.where(precision > 0, np.maximum(precision, 1e-12) ** -0.5, np.inf)
            extent = float(np.ptp(each.values[days], axis=0).max())
            slopes[each.name] = Slope(usual, per_unit, std_error / spread, extent)
    return slopes


def _regress(
    cholesky: np.ndarray, actual: np.ndarray, columns: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each zone's slopes and their precisions, as zones × covariates."""
    is_known = np.isfinite(actual)

    def whiten(values: np.ndarray) -> np.ndarray:
        # An unknown day is filled from the same days on both sides, which keeps their relation.
        filled = carry_forward(carry_forward(np.where(is_known, values, np.nan))[::-1])[::-1]
        filled = np.nan_to_num(filled - filled[0])
        return solve_triangular(cholesky, filled, lower=True, check_finite=False).T

    targets, inputs = whiten(actual), np.stack([whiten(column) for column in columns], axis=2)
    counts = np.maximum(is_known.sum(axis=0) - len(columns), 1)[:, None]
    errors, prior = targets, np.eye(len(columns)) / _PRIOR_STD**2
    weights = is_known.T.astype(float)
    for _ in range(3):
        std = 1.25 * np.abs(errors * is_known.T).sum(axis=1, keepdims=True) / counts + 0.01
        weighted = (inputs * (weights / std**2)[..., None]).transpose(0, 2, 1)
        covariance = np.linalg.inv(weighted @ inputs + prior)
        slopes = covariance @ (weighted @ targets[..., None])
        errors = targets - (inputs @ slopes)[..., 0]
        weights = is_known.T / np.maximum(np.abs(errors) / (_HUBER * std), 1)
    has_varied = np.abs(inputs).max(axis=1) > 1e-6
    return slopes[..., 0], has_varied / np.diagonal(covariance, axis1=1, axis2=2)
