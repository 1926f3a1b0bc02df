"""What every task of the intraday training reads, and how a worker learns from it.

A row is a zone at an origin, with all its leads.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.forecasting.intraday.inputs import (
    CLOCK_INPUTS,
    InputTables,
    StepBatch,
    find_similar_zones,
)
from cabcast.forecasting.intraday.network import (
    Moments,
    back_propagate,
    build_network,
    predict_moments,
)
from cabcast.forecasting.intraday.profile import StepTimeline, build_step_timeline
from cabcast.forecasting.metrics import Scores, find_busy_zones, score
from cabcast.forecasting.model import Model
from cabcast.forecasting.network.backprop import AdamW, GroupedNetwork
from cabcast.forecasting.network.training_set import choose_held_out
from cabcast.forecasting.settings import TrainingSettings

MIN_DAYS = 21
GROUP_ZONES = 4
BATCH_GROUPS = 128
WEIGHT_DECAY = 0.3
_CLOCK_NOISE = 0.7  # on the time, the weekday and holidays, or days would be learnt by heart
_RATE = 4e-3
_WARM_UP_STEPS = 10
_FEWEST_STEPS = 20
_WARM_UP_DAYS = 7
_HELD_OUT_GROUPS = 10_000
_MOST_CELLS = 4_000_000  # steps × zones, which sets the tasks' memory
_MOST_DAYS = 365
_MOST_ROWS = 1_000_000
_MOST_ROWS_A_DAY = 48  # of one zone; closer origins share nearly all their inputs and leads


class TooFewDaysError(CabcastError):
    """The demand in fine steps is too short to train on."""


@dataclass(frozen=True)
class IntradayTrainingSet:
    timeline: StepTimeline
    days: np.ndarray  # of the timeline: those whose steps are origins
    similar: np.ndarray  # zones × the zones that go with each
    rows: int

    @cached_property
    def tables(self) -> InputTables:
        return InputTables(self.timeline, self.similar)

    def build_network(self, weights: np.ndarray | None = None) -> GroupedNetwork:
        return build_network(self._held_out[0], len(self.similar), weights)

    def teach(
        self,
        network: GroupedNetwork,
        settings: TrainingSettings,
        stage: int,
        rng: np.random.Generator,
        with_held_out: bool,
    ) -> int:
        """One pass over a random share of the rows. The rate falls to zero over all stages."""
        groups = math.ceil(settings.sample * self.rows / GROUP_ZONES)
        steps = max(math.ceil(groups / BATCH_GROUPS), _FEWEST_STEPS)
        days = self.days if with_held_out else np.setdiff1d(self.days, choose_held_out(self.days))
        origins, zones = self.draw(days, (steps, math.ceil(groups / steps)), rng)
        # A zone is drawn as often as its errors are large, so its weight is their inverse.
        weights = (1 / self._noise).astype(np.float32)
        optimiser = AdamW(network.parameters, WEIGHT_DECAY)
        for step, rows in enumerate(zip(origins, zones, strict=True)):
            batch = self.tables.gather(*rows)
            clock = batch.shared[:, CLOCK_INPUTS]
            clock += _CLOCK_NOISE * rng.standard_normal(clock.shape, np.float32)
            back_propagate(network, batch, self.read_actual(*rows), weights[batch.zones])
            done = (stage - 1 + step / steps) / (settings.rounds + 1)
            optimiser.step(_RATE * (1 - done) * min((step + 1) / _WARM_UP_STEPS, 1))
        return steps

    def score(self, weights: np.ndarray) -> Scores:
        """Of the means at every lead, on a sample of the held-out rows that favours busy zones."""
        moments, actual = self.forecast_held_out(weights)
        is_busy = find_busy_zones(self._means[None] * self.timeline.demand.steps_per_day)
        return score(actual, moments.mean, is_busy[self._held_out[0].zones, None])

    def forecast_held_out(self, weights: np.ndarray) -> tuple[Moments, np.ndarray]:
        batch, actual = self._held_out
        return predict_moments([self.build_network(each) for each in weights], batch), actual

    def draw(
        self, days: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Origins on these days, and a group of zones for each."""
        per_day, chances = self.timeline.demand.steps_per_day, self._noise / self._noise.sum()
        origins = rng.choice(days, shape) * per_day + rng.integers(per_day, size=shape)
        return origins, rng.choice(len(chances), (*shape, GROUP_ZONES), p=chances)

    def read_actual(self, origins: np.ndarray, zones: np.ndarray) -> np.ndarray:
        """As origins × zones × leads."""
        steps = origins[:, None, None] + np.arange(self.timeline.leads)
        return self._by_zone.take(zones[..., None] * self._by_zone.shape[1] + steps)

    @cached_property
    def _by_zone(self) -> np.ndarray:
        return np.ascontiguousarray(self.timeline.demand.pickups.T)

    @cached_property
    def _means(self) -> np.ndarray:
        return np.nansum(self._by_zone, axis=1) / np.maximum(np.isfinite(self._by_zone).sum(1), 1)

    @cached_property
    def _noise(self) -> np.ndarray:
        return np.sqrt(self._means.astype(float) + 1e-3)

    @cached_property
    def _held_out(self) -> tuple[StepBatch, np.ndarray]:
        groups = min(_HELD_OUT_GROUPS, self.rows // GROUP_ZONES)
        rows = self.draw(choose_held_out(self.days), (groups,), np.random.default_rng(0))
        return self.tables.gather(*rows), self.read_actual(*rows)


def prepare_intraday_set(model: Model, history: History, demand: FineDemand) -> IntradayTrainingSet:
    dates, rows = _list_training_days(history, demand), count_rows(history, demand)
    timeline = build_step_timeline(model, history, demand, dates, dates[-1] - 1)
    days = (dates - np.datetime64(timeline.demand.first_day)).astype(int)
    return IntradayTrainingSet(timeline, days, find_similar_zones(timeline), rows)


def count_rows(history: History, demand: FineDemand) -> int:
    """Those that a round draws its shares from."""
    days = len(_list_training_days(history, demand))
    return min(days * min(demand.steps_per_day, _MOST_ROWS_A_DAY) * len(history.zones), _MOST_ROWS)


def count_pickups(history: History, demand: FineDemand) -> float:
    """Those of the days that are learnt from."""
    learnt = demand.pickups[demand.find_step(_list_training_days(history, demand)[0]) :]
    return float(learnt.sum(where=learnt > 0, dtype=float))


def _list_training_days(history: History, demand: FineDemand) -> np.ndarray:
    known = np.flatnonzero((demand.pickups > 0).any(axis=1))
    dates = np.unique(demand.find_times(known).astype("datetime64[D]"))
    if len(dates) < MIN_DAYS:
        raise TooFewDaysError(
            f"The next hours need at least {MIN_DAYS} days of {history.service} demand in steps of "
            f"{demand.step_seconds // 60} minutes or less, and there are {len(dates)}. Ingest "
            "more trips, or choose a later date."
        )
    affordable = _MOST_CELLS // (demand.steps_per_day * len(history.zones))
    return dates[_WARM_UP_DAYS:][-np.clip(affordable, MIN_DAYS, _MOST_DAYS) :]
