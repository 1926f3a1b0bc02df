"""What every task of the intraday training reads, and how a worker learns from it.

A row is a zone at an origin, with all its leads.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.forecasting.features.levels import average_known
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
_CLOCK_NOISE = 0.7  # on the time, the weekday and holidays, against memorising days
_RATE = 4e-3
_WARM_UP_STEPS = 10
_FEWEST_STEPS = 20
_WARM_UP_DAYS = 7
_HELD_OUT_GROUPS = 10_000
_MOST_CELLS = 4_000_000  # steps × zones, which sets the tasks' memory
_MOST_DAYS = 365
_MOST_ROWS = 1_000_000
_MOST_ROWS_A_DAY = 48  # of one zone; closer origins share nearly all their inputs and leads
_ROWS_FOR_A_ROUND = 250_000
_PICKUPS_FOR_A_WORKER = 5_000_000  # with fewer, noise hides what another network would add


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

    def build_network(self) -> GroupedNetwork:
        return build_network(self._held_out[0], len(self.similar))

    def teach(
        self, network: GroupedNetwork, settings: TrainingSettings, stage: int, rng: Generator
    ) -> int:
        """One pass over a random share of the rows. The rate falls to zero over all stages."""
        groups = math.ceil(settings.sample * self.rows / GROUP_ZONES)
        steps = max(math.ceil(groups / BATCH_GROUPS), _FEWEST_STEPS)
        days = np.setdiff1d(self.days, choose_held_out(self.days))
        days = self.days if stage > settings.rounds else days
        origins, zones = self.draw(days, (steps, math.ceil(groups / steps)), rng)
        # A zone is drawn in proportion to its noise, so the inverse makes the loss unbiased.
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
        return predict_moments([self.build_network().load(each) for each in weights], batch), actual

    def draw(
        self, days: np.ndarray, shape: tuple[int, ...], rng: Generator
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
        return average_known(self._by_zone.T)

    @cached_property
    def _noise(self) -> np.ndarray:
        return np.sqrt(self._means.astype(float) + 1e-3)

    @cached_property
    def _held_out(self) -> tuple[StepBatch, np.ndarray]:
        groups = min(_HELD_OUT_GROUPS, self.rows // GROUP_ZONES)
        rows = self.draw(choose_held_out(self.days), (groups,), np.random.default_rng(0))
        return self.tables.gather(*rows), self.read_actual(*rows)


def prepare_intraday_set(model: Model, history: History, demand: FineDemand) -> IntradayTrainingSet:
    dates, rows = _plan_rows(history, demand)
    timeline = build_step_timeline(
        model, history, demand, dates, dates[-1] - np.timedelta64(1, "D")
    )
    days = (dates - np.datetime64(timeline.demand.first_day)).astype(int)
    return IntradayTrainingSet(timeline, days, find_similar_zones(timeline), rows)


def choose_settings(
    daily: TrainingSettings, history: History, demand: FineDemand
) -> TrainingSettings:
    """The day-ahead model's, with more rounds for more rows and fewer workers for few pickups."""
    dates, rows = _plan_rows(history, demand)
    learnt = demand.pickups[demand.find_step(dates[0]) :]
    pickups = learnt.sum(where=learnt > 0, dtype=float)
    rounds = max(daily.rounds, math.ceil(rows / _ROWS_FOR_A_ROUND))
    workers = min(daily.workers, math.ceil(pickups / _PICKUPS_FOR_A_WORKER))
    # An ensemble measures best here; see docs/intraday.md.
    return replace(daily, workers=workers, rounds=rounds, combine="ensemble", model="hybrid")


def _plan_rows(history: History, demand: FineDemand) -> tuple[np.ndarray, int]:
    """The dates to learn from, and the number of rows that a round draws its shares from."""
    known = np.flatnonzero((demand.pickups > 0).any(axis=1))
    dates = np.unique(demand.find_times(known).astype("datetime64[D]"))
    if len(dates) < MIN_DAYS:
        raise TooFewDaysError(
            f"The next hours need at least {MIN_DAYS} days of {history.service} demand in steps of "
            f"{demand.step_seconds // 60} minutes or less, and there are {len(dates)}. Ingest "
            "more trips, or choose a later date."
        )
    zones, steps = len(history.zones), demand.steps_per_day
    dates = dates[_WARM_UP_DAYS:][-np.clip(_MOST_CELLS // (steps * zones), MIN_DAYS, _MOST_DAYS) :]
    return dates, min(len(dates) * min(steps, _MOST_ROWS_A_DAY) * zones, _MOST_ROWS)
