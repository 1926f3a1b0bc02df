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
from cabcast.forecasting.effects.adjustment import Adjustment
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
from cabcast.forecasting.features.timeline import CityTimeline, Rows, Timeline, find_level_variance
from cabcast.forecasting.gaussian_process.factor import Factor
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.gaussian_process.posterior import Posterior, compute_posterior
from cabcast.forecasting.intervals import Intervals
from cabcast.forecasting.network.backprop import find_embedding_rows
from cabcast.forecasting.network.residual import (
    HIDDEN,
    InputScaler,
    ResidualNetwork,
    predict_ensemble,
)
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.training import RoundResult

_STORED_NAMES = {"hyperparameters": "pattern_weights", "scaler": "encoding", "intervals": "bands"}

_QUIET_PICKUPS = 1.0
_WEEKDAY_PRIOR_PICKUPS = 5
_STD_TO_MEAN_ERROR = 0.8
_QUIET_DAY_NOISE = 1.7  # times its counting variance: the days that it is learnt from are noisy too
# Limits on extrapolation, in log pickups.
_MOST_ABOVE_RECORD = 1.0
_WIDEST_BAND = 2.0


class ModelParameters(msgspec.Struct, frozen=True, eq=False, rename=_STORED_NAMES):
    """All that training has learnt."""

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

    @property
    def leads(self) -> np.ndarray:
        return self.days - self.origins

    @property
    def learn_until(self) -> int:
        """The last day that effects and the hours' shapes are learnt from."""
        return len(self.adjustment.past.days) - 1

    def select(self, zones: np.ndarray) -> Self:
        """Only these zones. For all of its own it returns itself, with its cached results."""
        is_same = np.array_equal(zones, self.zones)
        return self if is_same else replace(self, block=replace(self.block, zones=zones))

    def join_zones(
        self, compute: Callable[[Self], Mapping[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        """Arrays of days × zones, computed by the predictor of each block of zones."""
        length = len(self.timeline.calendar.dates)
        return join_blocks(lambda b: compute(self.select(self.zones[b])), len(self.zones), length)

    def predict(self, without: tuple[str, ...] = ()) -> PredictiveDistribution:
        """`without` may name `weather` and `holiday`, to be left out on the days asked about."""
        return PredictiveDistribution(**self.join_zones(lambda p: vars(p.predict_block(without))))

    def predict_block(
        self, without: tuple[str, ...] = (), adjustment: Adjustment | None = None
    ) -> PredictiveDistribution:
        """Of all its zones at once, perhaps with other events and covariates than its own."""
        adjustment = adjustment or self.adjustment
        if_open = self._predict_if_open(without) if without else self._if_open
        effect = adjustment.read(self.days, self.zones, has_weather="weather" not in without)
        # A crowd comes even to a zone that would otherwise be closed.
        is_crowd = adjustment.of_events.scale[np.ix_(self.days, self.zones)] == 0
        crowds = effect.added.clip(min=0) * is_crowd
        usual = if_open.adjust(Effect(effect.scale, effect.added - crowds))
        usual = usual.allow_for_closing(self._find_open_chance(without))
        whole = usual.adjust(Effect(np.zeros_like(crowds), crowds))
        stated = state_hours(adjustment.overrides, self.days, self.zones)
        return whole.override(stated) if stated else whole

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
        timeline, (median, mean, spread) = self.block.timeline, self._run_networks(without)
        cut = np.minimum(timeline.levels.record[self.origins, :-1] + _MOST_ABOVE_RECORD - median, 0)
        spread = np.sqrt(spread**2 + _STD_TO_MEAN_ERROR**2 * self._find_extra_variance(median))
        edges = self.model.intervals.find_edges(self.leads, median, spread).clip(max=_WIDEST_BAND)
        median, mean = median + cut, self._steady_quiet_means(median, mean) + cut
        pickups = (np.nan_to_num(to_pickups(n)) for n in (median, mean, median[..., None] + edges))
        discount = discount_first_pickups(timeline.daily, self.origins)
        return PredictiveDistribution(*pickups).thin(discount)

    def _find_extra_variance(self, median: np.ndarray) -> np.ndarray:
        """Of the level after an excluded span, and of counting on an unusually quiet day."""
        timeline = self.block.timeline
        usual = self._read_latest_weekday(timeline.levels.usual)
        of_counting = find_counting_variance(median) - find_counting_variance(usual)
        of_level = find_level_variance(timeline.count_excluded(self.origins, self.days)[:, :-1])
        return of_level + _QUIET_DAY_NOISE * np.fmax(of_counting, 0)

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
        members = [ResidualNetwork(model.scaler, len(model.zones)).load(w) for w in model.weights]
        embedding_rows = find_embedding_rows(model.zones, self.history.zones)[self.zones]
        outputs = np.empty((3, len(self.days), len(embedding_rows)))
        # New zones run apart, or they would change the floating-point sums of the others.
        is_new = embedding_rows == len(model.zones)
        for zones in filter(len, (np.flatnonzero(~is_new), np.flatnonzero(is_new))):
            rows = Rows.of(self.origins, self.days, zones)
            for chunk in split_blocks(len(rows), len(zones) * max(HIDDEN)):
                batch = model.scaler.transform(timeline, posterior, rows[chunk])
                batch = replace(batch, zones=embedding_rows[batch.zones])
                outputs[:, chunk, zones] = predict_ensemble(members, batch)
        return outputs
