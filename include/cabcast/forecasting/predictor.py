"""A model applied to a history: the forecasts of some days, each from an earlier origin."""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.core.history import History
from cabcast.core.running import average_trailing
from cabcast.forecasting.distribution import PredictiveDistribution
from cabcast.forecasting.effects.adjustment import Adjustment, learn_adjustment
from cabcast.forecasting.effects.event_hours import StatedHours, state_hours
from cabcast.forecasting.effects.events import Effect
from cabcast.forecasting.features.calendar import find_latest_weekday
from cabcast.forecasting.features.closures import discount_first_pickups, find_open_chance
from cabcast.forecasting.features.levels import (
    QUARTER_WEEKS,
    find_counting_variance,
    to_log,
    to_pickups,
)
from cabcast.forecasting.features.timeline import CityTimeline, Rows, Timeline, build_city_timeline
from cabcast.forecasting.gaussian_process.factor import Factor, factorise
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.gaussian_process.posterior import Posterior, compute_posterior
from cabcast.forecasting.intervals import Intervals
from cabcast.forecasting.network.backprop import find_embedding_rows
from cabcast.forecasting.network.residual import (
    HIDDEN,
    InputScaler,
    build_ensemble,
    predict_ensemble,
)
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.training import RoundResult

_STORED_NAMES = {"hyperparameters": "pattern_weights", "scaler": "encoding", "intervals": "bands"}


_QUIET_PICKUPS = 1.0
_WEEKDAY_PRIOR_PICKUPS = 5
_STD_TO_MEAN_ERROR = 0.8
_CHANCE_IN_THE_FORECAST_TOO = 1.7  # which rests on the last one or two such days
# A trend or a band far from the data must stay within belief. Both are in log pickups.
_MOST_ABOVE_RECORD = 1.0
_WIDEST_BAND = 2.0


class ModelParameters(msgspec.Struct, frozen=True, eq=False, rename=_STORED_NAMES):
    settings: TrainingSettings
    trained_until: dt.date
    zones: tuple[str, ...]
    normals: np.ndarray  # of the weather
    hyperparameters: Hyperparameters  # none for a network alone
    scaler: InputScaler
    weights: np.ndarray  # networks × parameters; no network for the process alone
    intervals: Intervals
    rounds: tuple[RoundResult, ...]
    fingerprint: str  # of its data and settings; also the name of its folder of checkpoints


@dataclass(frozen=True)
class ZoneBlock:
    """Some zones' levels and posterior. They are large, so they are worked out on first use."""

    city: CityTimeline
    factor: Factor | None
    zones: np.ndarray  # places in the history's

    @cached_property
    def timeline(self) -> Timeline:
        return self.city.select(self.zones)

    @cached_property
    def posterior(self) -> Posterior | None:
        return compute_posterior(self.timeline, self.factor) if self.factor else None


@dataclass(frozen=True)
class Predictor:
    """Days are numbered from the history's first."""

    model: ModelParameters
    history: History
    origins: np.ndarray
    days: np.ndarray
    adjustment: Adjustment
    block: ZoneBlock

    @property
    def timeline(self) -> CityTimeline:
        return self.block.city

    @property
    def zones(self) -> np.ndarray:
        return self.block.zones

    @property
    def dates(self) -> np.ndarray:
        return self.history.days[0] + self.days

    def select(self, zones: np.ndarray) -> Self:
        """For all of its own zones it is itself, and keeps what it has worked out."""
        is_same = np.array_equal(zones, self.zones)
        return self if is_same else replace(self, block=replace(self.block, zones=zones))

    def join_zones(
        self, compute: Callable[[Self], Mapping[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        """Arrays of days × zones, computed by the predictor of each block of zones."""
        length = len(self.timeline.calendar.dates)
        return join_blocks(lambda b: compute(self.select(self.zones[b])), len(self.zones), length)

    def predict(self, without: tuple[str, ...] = ()) -> PredictiveDistribution:
        """`without` may name `event`, `covariate`, `weather` and `holiday`, to be left out on the
        days asked."""
        tables = self.join_zones(lambda part: part.predict_block(without).tables)
        return PredictiveDistribution(self.days - self.origins, **tables)

    def predict_block(
        self, without: tuple[str, ...] = (), adjustment: Adjustment | None = None
    ) -> PredictiveDistribution:
        """Of all its zones at once, perhaps with other events and covariates than its own."""
        adjustment = adjustment or self.adjustment
        in_model = tuple(cause for cause in without if cause in ("weather", "holiday"))
        if_open = self._predict_if_open(in_model) if in_model else self._if_open
        effect = adjustment.read(self.days, self.zones, without)
        # A crowd comes even to a zone that would otherwise be closed.
        is_crowd = adjustment.of_events.scale[np.ix_(self.days, self.zones)] == 0
        crowds = effect.added.clip(min=0) * is_crowd
        usual = if_open.adjust(Effect(effect.scale, effect.added - crowds))
        usual = usual.allow_for_closing(self._find_open_chance(in_model))
        whole = usual.adjust(Effect(np.zeros_like(crowds), crowds))
        stated = state_hours(adjustment.overrides, self.days, self.zones)
        return whole.override(stated) if stated and "event" not in without else whole

    def find_stated(self, zones: np.ndarray) -> StatedHours | None:
        """What events with `pickups` make of the days asked about."""
        return state_hours(self.adjustment.overrides, self.days, zones)

    def _find_open_chance(self, without: tuple[str, ...]) -> np.ndarray:
        calendar = self.timeline.without(without).calendar
        chance = find_open_chance(self.block.timeline.closures, calendar, self.origins, self.days)
        return chance * ~self.timeline.is_retired[np.ix_(self.origins, self.zones)]

    @cached_property
    def _if_open(self) -> PredictiveDistribution:
        return self._predict_if_open(())

    def _predict_if_open(self, without: tuple[str, ...]) -> PredictiveDistribution:
        median, mean, spread = self._run_networks(without)
        leads = self.days - self.origins
        ceiling = self.block.timeline.levels.record[self.origins, :-1] + _MOST_ABOVE_RECORD
        lift = np.minimum(ceiling - median, 0)
        spread = np.sqrt(spread**2 + _STD_TO_MEAN_ERROR**2 * self._find_unlearnt_variance(median))
        half_width = self.model.intervals.find_edges(leads, median, spread).clip(max=_WIDEST_BAND)
        logs = (
            median + lift,
            self._steady_quiet_means(median, mean) + lift,
            (median + lift)[..., None] + half_width,
        )
        if_opened = PredictiveDistribution(leads, *(np.nan_to_num(to_pickups(n)) for n in logs))
        return if_opened.thin(discount_first_pickups(self.block.timeline.daily, self.origins))

    def _find_unlearnt_variance(self, median: np.ndarray) -> np.ndarray:
        """What ordinary days' errors do not show: the level after an excluded span, and chance on
        a day that is far quieter than they are, such as a holiday."""
        timeline = self.block.timeline
        usual = self._read_latest_weekday(timeline.levels.usual)
        of_chance = find_counting_variance(median) - find_counting_variance(usual)
        of_level = timeline.exclusions.find_level_variance(self.origins, self.days)[:, :-1]
        return of_level + _CHANCE_IN_THE_FORECAST_TOO * np.fmax(of_chance, 0)

    def _read_latest_weekday(self, table: np.ndarray) -> np.ndarray:
        latest = find_latest_weekday(self.days, self.origins)
        return table[np.where(latest < 0, self.origins, latest), :-1]

    def _steady_quiet_means(self, median: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Near zero the network's noise can only add pickups; a plain average has no such bias."""
        averages = self.block.timeline.levels.average
        of_week = average_trailing(averages, 7)[self.origins, :-1]
        # Thirteen Tuesdays of a quiet zone can be empty by chance, so a weekday leans on the week.
        prior = _WEEKDAY_PRIOR_PICKUPS / QUARTER_WEEKS
        average = of_week * (self._read_latest_weekday(averages) + prior) / (of_week + prior)
        average = np.where(np.isnan(average), to_pickups(median), average)  # a weekday not yet seen
        size = np.maximum(average, to_pickups(median))
        weight = size / (size + _QUIET_PICKUPS)
        return weight * mean + (1 - weight) * to_log(average)

    def _run_networks(self, without: tuple[str, ...]) -> np.ndarray:
        model, timeline, posterior = self.model, self.block.timeline, self.block.posterior
        if without:
            timeline = timeline.without(without)
            posterior = posterior and posterior.forecast_in(timeline)
        members = build_ensemble(model.scaler, len(model.zones), model.weights)
        embedding_rows = find_embedding_rows(model.zones, self.history.zones)[self.zones]
        outputs = np.empty((3, len(self.days), len(embedding_rows)))
        # New zones go apart, or they would change how the others' sums are rounded.
        is_new = embedding_rows == len(model.zones)
        for zones in filter(len, (np.flatnonzero(~is_new), np.flatnonzero(is_new))):
            rows = Rows(
                self.origins, self.days, np.broadcast_to(zones, (len(self.days), len(zones)))
            )
            for chunk in split_blocks(len(rows), len(zones) * max(HIDDEN)):
                batch = model.scaler.transform(timeline, posterior, rows[chunk])
                batch = replace(batch, zones=embedding_rows[batch.zones])
                outputs[:, chunk, zones] = predict_ensemble(members, batch)
        return outputs


def build_predictor(
    model: ModelParameters,
    history: History,
    origins: np.ndarray,
    days: np.ndarray,
    learn_until: int,
) -> Predictor:
    known, length = origins.max() + 1, max(days.max(), learn_until) + 1
    adjustment = learn_adjustment(history.until(history.days[learn_until]), length)
    ordinary = adjustment.remove(history.until(history.days[origins.max()]))
    timeline = build_city_timeline(ordinary, model.normals, length - known, model.scaler.known_days)
    factor = None
    if model.hyperparameters:
        factor = factorise(timeline, model.hyperparameters, origins, days)
    block = ZoneBlock(timeline, factor, np.arange(len(history.zones)))
    return Predictor(model, history, origins, days, adjustment, block)
