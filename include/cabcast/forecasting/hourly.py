"""How a day's forecast is shared among its hours.

Each hour's share of its zone's day gets a Gaussian process of its own, so shapes and their errors
follow weekdays, holidays and the weather. A quiet zone has too few pickups for that, and is shrunk
towards its average shape. What weather and covariates do to single hours is taken out of the past
and put into the coming days. An event's pickups go into the event's hours.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cabcast.core.blocks import split_blocks
from cabcast.core.history import normalise_name
from cabcast.forecasting.distribution import NORMAL_HALF_WIDTHS, Estimate
from cabcast.forecasting.effects.event_hours import (
    has_own_shape,
    measure_excesses,
    share_excess,
    state_hours,
)
from cabcast.forecasting.effects.events import Effect, Occurrence
from cabcast.forecasting.features.levels import LOG_OFFSET, find_spike_days, to_log, to_pickups
from cabcast.forecasting.features.timeline import Rows
from cabcast.forecasting.gaussian_process.factor import MEMORY_DAYS, Factor, factorise
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.gaussian_process.likelihood import fit_hyperparameters
from cabcast.forecasting.gaussian_process.posterior import condition
from cabcast.forecasting.predictor import Predictor

_QUIET_PICKUPS = 200  # a day, at which the process and the average shape have equal weights
_NEARLY_EMPTY_PICKUPS = 5  # a day; below it the process would count for under a fortieth
_HALF_LIFE_DAYS = 45
_OTHER_WEEKDAYS = 0.02  # their weight in the average shape
_CITY_PICKUPS = 5  # the prior: pickups in the city's shape, added to each zone's average
_FITTED_ZONES = 100
_LEAST_SHARE = 1e-3
_HALF_WIDTHS = np.array([1.6, 2.7])  # of the two bands, in mean errors


@dataclass(frozen=True)
class Shapes:
    """Days × 24 × zones."""

    shares: np.ndarray
    errors: np.ndarray  # each share's mean absolute error, before any `move`
    growth: np.ndarray | float = 1.0  # the factor by which `move` has changed each share

    def skip(self, is_skipped: np.ndarray) -> Self:
        """The other hours take the share of those that the clock skips."""
        return replace(self, shares=_normalise(self.shares * ~is_skipped[..., None]))

    def weigh(self, weights: np.ndarray) -> Self:
        return replace(self, shares=_normalise(self.shares * np.maximum(weights, 1e-6)))

    def move(self, pickups: np.ndarray) -> Self:
        """Take the shape of these pickups, and scale the errors to match."""
        shares = _normalise(pickups + 1e-12)
        growth = (shares + _LEAST_SHARE) / (self.shares + _LEAST_SHARE)
        return replace(self, shares=shares, growth=self.growth * growth)

    def share(self, by_day: np.ndarray) -> np.ndarray:
        """Hours × zones, 24 for each day in turn."""
        return (self.shares * by_day[:, None]).reshape(-1, by_day.shape[1])

    def split(self, by_day: Estimate) -> Estimate:
        """As `share`, with bands."""
        centre = self.shares * by_day.centre[:, None]
        of_day = self.shares[..., None] * by_day.half_width[:, None]
        of_hour = (self.errors * by_day.centre[:, None])[..., None] * _HALF_WIDTHS
        counting_noise = np.sqrt(centre)[..., None] * NORMAL_HALF_WIDTHS
        if isinstance(self.growth, np.ndarray):
            # Counting noise grows only with the root of a share.
            growth = self.growth[..., None]
            of_hour = np.sqrt(
                np.maximum((growth * of_hour) ** 2 + (1 - growth) * counting_noise**2, 0)
            )
        half_width = np.maximum(np.hypot(of_day, of_hour), counting_noise)
        zones = centre.shape[2]
        return Estimate(centre.reshape(-1, zones), half_width.reshape(-1, zones, 2))


@dataclass(frozen=True)
class _Extra:
    """What one date of a coming event adds."""

    occurrence: Occurrence
    rows: np.ndarray  # among the days asked about
    shares: np.ndarray  # rows × 24
    pickups: np.ndarray  # rows × its zones

    def add_to(self, hours: np.ndarray, zones: np.ndarray) -> None:
        columns, own = _intersect(zones, self.occurrence.zones)
        cells = np.ix_(self.rows, np.arange(24), columns)
        hours[cells] += self.shares[..., None] * self.pickups[:, None, own]


@dataclass(frozen=True)
class HourlyModel:
    predictor: Predictor
    hyperparameters: Hyperparameters

    def forecast(self, zones: np.ndarray) -> Shapes:
        return self._of_all if len(zones) == len(self.predictor.zones) else self._forecast(zones)

    def _forecast(self, zones: np.ndarray) -> Shapes:
        shapes = self.forecast_ordinary(zones)
        if effects := self.predictor.adjustment.hours:
            shapes = shapes.move(shapes.shares * effects.read(self.predictor.days, zones))
        shares = shapes.shares
        if self._extras:
            pickups = shares * self._uneventful[:, None, zones]
            for extra in self._extras:
                extra.add_to(pickups, zones)
            shares = _normalise(np.maximum(pickups, 1e-12 * shares))
        if stated := self.predictor.find_stated(zones):
            shares = stated.reshape(shares, self.predictor.select(zones).predict().mean)
            return replace(shapes, shares=shares, errors=shapes.errors * (1 - stated.cover))
        return replace(shapes, shares=shares)

    def forecast_ordinary(self, zones: np.ndarray) -> Shapes:
        """As the days would be with no event, and with the same weather and covariates all day."""
        # Sorting by size gathers the zones that need the process in a few blocks.
        order = np.argsort(np.nansum(self.predictor.history.daily[-_HALF_LIFE_DAYS:, zones], 0))
        shapes = Shapes(*np.empty((2, len(self.predictor.days), 24, len(zones))))
        for block in split_blocks(len(zones), 24 * len(self._factor.days)):
            found = self._find_shapes(_read_ordinary(self.predictor, zones[order[block]]))
            shapes.shares[..., order[block]] = found.shares
            shapes.errors[..., order[block]] = found.errors
        return shapes

    def place_effect(self, name: str) -> np.ndarray:
        """The pickups that an event adds in its own hours, as days × 24 × zones."""
        pickups = np.zeros((len(self.predictor.days), 24, len(self.predictor.zones)))
        for extra in self._extras:
            if extra.occurrence.key == normalise_name(name):
                extra.add_to(pickups, self.predictor.zones)
        overrides = self.predictor.adjustment.overrides
        own = [each for each in overrides if each.occurrence.key == normalise_name(name)]
        if stated := state_hours(own, self.predictor.days, self.predictor.zones):
            pickups += stated.pickups - stated.replaced * self._uneventful[:, None]
        return pickups

    def forecast_total(self, zones: np.ndarray) -> Shapes:
        return self._find_shapes(_add_up(self.predictor, zones))

    def _find_shapes(self, hourly: np.ndarray) -> Shapes:
        """A nearly empty day has its average shape, and no error beyond that of counting."""
        origins, days = self.predictor.origins, self.predictor.days
        average = average_weekdays(hourly, origins, days, _CITY_PICKUPS * self._city_shares)
        size = average.sum(axis=1, keepdims=True)
        weight = size / (size + _QUIET_PICKUPS) * (size >= _NEARLY_EMPTY_PICKUPS)
        shares, errors = average / size, np.zeros(average.shape)
        if len(busy := np.flatnonzero(weight.any(axis=(0, 1)))):
            logs, sizes = _describe_shapes(hourly.take(busy, axis=2), self.predictor.learn_until)
            posterior = condition(self._factor, logs, follows_city=False)
            rows, shape = Rows.of(origins, days, np.arange(logs.shape[1])), (len(days), 24, -1)
            pickups = np.nan_to_num(to_pickups(posterior.forecast(rows).clip(max=20)))
            followed = _normalise(pickups.reshape(shape) + 1e-6 * average[..., busy])
            shares[..., busy] += weight[..., busy] * (followed - shares[..., busy])
            in_logs = posterior.find_error(rows).reshape(shape)
            errors[..., busy] = in_logs * (shares[..., busy] + LOG_OFFSET / sizes)
        return Shapes(shares, errors * (weight > 0))

    @cached_property
    def _of_all(self) -> Shapes:
        return self._forecast(self.predictor.zones)

    @cached_property
    def _factor(self) -> Factor:
        own = self.predictor
        return factorise(own.timeline, self.hyperparameters, own.origins, own.days)

    @cached_property
    def _city_shares(self) -> np.ndarray:
        own = self.predictor
        return _normalise(average_weekdays(_add_up(own, own.zones), own.origins, own.days, 1e-9))

    @cached_property
    def _uneventful(self) -> np.ndarray:
        adjustment = replace(self.predictor.adjustment, occurrences=[], overrides=[])
        tables = self.predictor.join_zones(lambda part: vars(part.predict_block((), adjustment)))
        return tables["mean"] + 1e-9

    @cached_property
    def _extras(self) -> list[_Extra]:
        predictor, extras = self.predictor, []
        shaped = [(o, e) for o, e in predictor.adjustment.occurrences if has_own_shape(o)]
        coming = [(o, e) for o, e in shaped if e and o.days[-1] >= predictor.days[0]]
        if not coming:
            return []
        past = predictor.history.require_hourly()[: predictor.learn_until + 1]
        excesses = measure_excesses(past, [occurrence for occurrence, _ in shaped])
        for occurrence, effect in coming:
            rows, own = _intersect(predictor.days, occurrence.days)
            usual = self._uneventful[np.ix_(rows, occurrence.zones)]
            extra = Effect(effect.scale[own], effect.added[own]).apply(usual) - usual
            by_hour = share_excess(occurrence, excesses, np.sign(extra.sum()))[own]
            extras.append(_Extra(occurrence, rows, by_hour, extra))
        return extras


def fit_to_busiest(predictor: Predictor) -> Hyperparameters:
    """The hyperparameters of the hours' shapes, from the busiest zones."""
    last = predictor.learn_until
    sizes = np.nansum(predictor.history.daily[: last + 1], axis=0)
    busiest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _FITTED_ZONES) or 1]
    logs, _ = _describe_shapes(_read_ordinary(predictor, busiest)[: last + 1], last)
    return fit_hyperparameters(predictor.timeline, logs, follows_city=False)


def _intersect(asked: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.intersect1d(asked, own, return_indices=True)[1:]


def _normalise(pickups: np.ndarray) -> np.ndarray:
    return pickups / pickups.sum(axis=1, keepdims=True)


def _read_ordinary(predictor: Predictor, zones: np.ndarray) -> np.ndarray:
    """These zones' pickups by hour, less what moved single hours.

    They are NaN on the days of an event that has its own shape, and on a day with a spike,
    unless that is a holiday.
    """
    hourly = predictor.history.require_hourly().take(zones, axis=2).astype(np.float32, copy=False)
    if effects := predictor.adjustment.hours:
        factors = effects.read(np.arange(len(hourly)), zones)
        hourly *= factors.mean(axis=1, keepdims=True) / factors
    for occurrence, effect in predictor.adjustment.occurrences:
        if effect and has_own_shape(occurrence):
            days = occurrence.days[occurrence.days < len(hourly)]
            hourly[days[:, None], :, _intersect(zones, occurrence.zones)[0]] = np.nan
    is_workaday = predictor.timeline.calendar.offset[: len(hourly), None, None] != 0
    np.copyto(hourly, np.nan, where=is_workaday & find_spike_days(hourly, predictor.origins.min()))
    return hourly


def _add_up(predictor: Predictor, zones: np.ndarray) -> np.ndarray:
    """As days × 24 × 1. An hour that no zone knows stays NaN."""
    total = np.zeros((len(predictor.history.days), 24, 1))
    is_known = np.zeros(total.shape, bool)
    for block in split_blocks(len(zones), total.size):
        hourly = _read_ordinary(predictor, zones[block])
        total += np.nansum(hourly, axis=2, keepdims=True)
        is_known |= np.isfinite(hourly).any(axis=2, keepdims=True)
    return np.where(is_known, total, np.nan)


def _describe_shapes(hourly: np.ndarray, last_learnt: int) -> tuple[np.ndarray, np.ndarray]:
    """Log pickups as days × (24 × zones), each day scaled to its zone's mean, and those means."""
    totals = np.nansum(hourly, axis=1, keepdims=True)
    past = totals[: last_learnt + 1]
    sizes = np.maximum(past.sum(axis=0) / (past > 0).sum(axis=0, dtype=past.dtype).clip(1), 24)
    logs = to_log(hourly * (sizes / np.where(totals > 0, totals, np.nan)))
    return logs.reshape(len(logs), -1), sizes


def average_weekdays(
    hourly: np.ndarray, origins: np.ndarray, days: np.ndarray, prior: np.ndarray | float
) -> np.ndarray:
    """Each day's recent mean by hour or step, mostly from its own weekday, plus `prior` pickups."""
    known = np.arange(max(origins.min() - MEMORY_DAYS, 0), origins.max() + 1)
    ages = origins[:, None] - known
    weights = np.where(ages >= 0, 0.5 ** (np.abs(ages) / _HALF_LIFE_DAYS), 0)
    weights *= np.where((days[:, None] - known) % 7, _OTHER_WEEKDAYS, 1)
    hourly = hourly[known[0] : known[-1] + 1]
    is_whole = np.isfinite(hourly).all(axis=1, keepdims=True)
    sums = np.tensordot(weights, np.where(is_whole, hourly, 0), 1)
    return (sums + prior) / np.maximum(np.tensordot(weights, is_whole, 1), 1)
