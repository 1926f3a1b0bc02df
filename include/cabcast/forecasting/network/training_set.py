"""The file that every training task reads, the rows that it learns from, and the held-out ones.

The file holds only the daily counts, the weather, the holidays and the hyperparameters, so it stays
small. Each task works out the inputs of the rows that it draws. A row is a zone-day seen from some
days before, and each day of a zone gives `LEADS_PER_DAY` of them.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.forecasting.effects.adjustment import learn_adjustment
from cabcast.forecasting.features.levels import to_pickups
from cabcast.forecasting.features.timeline import Rows, Timeline, build_timeline, read_cells
from cabcast.forecasting.features.weather import learn_normals
from cabcast.forecasting.gaussian_process.factor import MEMORY_DAYS, factorise
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.gaussian_process.likelihood import fit_hyperparameters
from cabcast.forecasting.gaussian_process.posterior import Posterior, compute_posterior
from cabcast.forecasting.metrics import Scores, find_busy_zones, score
from cabcast.forecasting.network.residual import (
    Examples,
    InputScaler,
    ResidualNetwork,
    fit_scaler,
    predict_ensemble,
)
from cabcast.forecasting.settings import MIN_TRAINING_DAYS, TrainingSettings

_SCALING_GROUPS = 2000
SCORING_LEAD = 4  # the middle of the coming week

GROUP_ZONES = 16
LEADS_PER_DAY = 6
MOST_GROUPS = 20_000  # more rows than these add time, and nothing that a small network can hold
LONGEST_LEAD = 364
_WARM_UP_DAYS = 7  # known days up to the first origin
_HELD_OUT_EVERY_WEEKS = 7
_MOST_HELD_OUT_ZONES = 100


@dataclass(frozen=True)
class TrainingSet:
    history: History
    normals: np.ndarray
    hyperparameters: Hyperparameters  # none for a network alone

    @cached_property
    def timeline(self) -> Timeline:
        return build_timeline(self.history, self.normals)

    @cached_property
    def posterior(self) -> Posterior | None:
        if not self.hyperparameters:
            return None
        days = self.timeline.known_days
        factor = factorise(self.timeline, self.hyperparameters, days, days)
        return compute_posterior(self.timeline, factor, np.float32)

    @cached_property
    def scaler(self) -> InputScaler:
        rows = draw_rows(self.timeline, 1, np.random.default_rng(0))[:_SCALING_GROUPS]
        return fit_scaler(self.timeline, self.posterior, rows)

    def read_actual(self, rows: Rows) -> np.ndarray:
        return read_cells(self.timeline.levels.actual, rows.days, rows.zones)

    def make_examples(self, rows: Rows) -> Examples:
        batch = self.scaler.transform(self.timeline, self.posterior, rows)
        targets = self.read_actual(rows) - batch.baseline
        # Importance weights: busy zone-days matter more, but are also drawn more often.
        weights = batch.trust * np.exp(batch.baseline / 2) / weigh_zones(self.timeline)[rows.zones]
        weights = np.where(np.isnan(targets), 0, weights).astype(np.float32)
        return Examples(batch, np.nan_to_num(targets), weights / max(weights.mean(), 1e-9))

    def build_network(self) -> ResidualNetwork:
        return ResidualNetwork(self.scaler, len(self.history.zones))

    def teach(
        self, network: ResidualNetwork, settings: TrainingSettings, stage: int, rng: Generator
    ) -> int:
        rows = draw_rows(self.timeline, settings.sample, rng, with_held_out=stage > settings.rounds)
        return network.learn(self.make_examples(rows), stage, rng)

    def forecast_held_out(
        self, weights: np.ndarray, lead: int
    ) -> tuple[Rows, np.ndarray, np.ndarray]:
        """The held-out rows, their medians and their likely errors, as days × zones in logs."""
        timeline, known = self.timeline, self.timeline.known_days
        days = choose_held_out(known[_WARM_UP_DAYS:])
        days = days[days - lead >= known[_WARM_UP_DAYS - 1]]
        by_size = np.argsort(-weigh_zones(timeline), kind="stable")
        zones = by_size[:: math.ceil(len(by_size) / _MOST_HELD_OUT_ZONES)]
        rows = Rows.of(timeline.find_origins(days - lead), days, zones)
        members = [self.build_network().load(each) for each in weights]
        batch = self.scaler.transform(timeline, self.posterior, rows)
        median, _, spread = predict_ensemble(members, batch)
        return rows, median, spread

    def score(self, weights: np.ndarray) -> Scores:
        rows, median, _ = self.forecast_held_out(weights, SCORING_LEAD)
        daily, is_open = self.history.daily, np.isfinite(self.read_actual(rows))
        actual = np.where(is_open, read_cells(daily, rows.days, rows.zones), np.nan)
        return score(actual, np.nan_to_num(to_pickups(median)), find_busy_zones(daily)[rows.zones])


def prepare_training_set(history: History, has_process: bool = True) -> TrainingSet:
    """`history` comes from `select_training_history`."""
    normals = learn_normals(history.weather)
    if not has_process:
        return TrainingSet(history, normals, {})
    timeline = build_timeline(history, normals)
    hyperparameters = fit_hyperparameters(timeline, timeline.remove_prior_mean(slice(-1)))
    return TrainingSet(history, normals, hyperparameters)


def select_training_history(history: History) -> History:
    """The latest known days less the effects of events and covariates, in zones with pickups."""
    has_begun = np.logical_or.accumulate((history.daily > 0).any(axis=1))
    known = np.flatnonzero(history.is_known & has_begun)[-MEMORY_DAYS:]
    if len(known) >= MIN_TRAINING_DAYS:
        daily = learn_adjustment(history, len(history.days)).remove(history).daily
        known = known[np.logical_or.accumulate((daily[known] > 0).any(axis=1))]
    if len(known) < MIN_TRAINING_DAYS:
        advice = "Ingest more days, or choose a later date."
        if np.count_nonzero(history.is_known) >= MIN_TRAINING_DAYS:
            advice = f"Days before the first pickup do not count. {advice}"
        raise CabcastError(
            f"Training needs at least {MIN_TRAINING_DAYS} whole days of {history.service} demand "
            f"and has {len(known)}. {advice}"
        )
    span = slice(known[0], known[-1] + 1)
    days, has_pickups = history.days[span], (daily[span] > 0).any(axis=0)
    weather, holidays = history.weather, history.holidays
    is_past = weather.dates <= days[-1]
    month = np.timedelta64(31, "D")
    is_near = (holidays.dates > days[0] - month) & (holidays.dates < days[-1] + month)
    return History(
        service=history.service,
        zones=tuple(history.zones[column] for column in np.flatnonzero(has_pickups)),
        days=days,
        daily=np.ascontiguousarray(daily[span, has_pickups], np.float32),
        weather=Weather(weather.dates[is_past], weather.values[is_past]),
        holidays=Holidays(holidays.dates[is_near], np.array(holidays.names[is_near].tolist(), str)),
        events=tuple(event for event in history.events if event.exclude),
    )


def draw_rows(timeline: Timeline, share: float, rng: Generator, with_held_out: bool = True) -> Rows:
    """A random share of the rows, with short leads and busy zones the more likely."""
    known = timeline.known_days
    days = known[_WARM_UP_DAYS:]
    if not with_held_out:
        days = np.setdiff1d(days, choose_held_out(days))
    width = min(GROUP_ZONES, timeline.city)
    groups = len(days) * LEADS_PER_DAY * math.ceil(timeline.city / width)
    days = rng.choice(days, math.ceil(share * min(groups, MOST_GROUPS)))
    longest = np.minimum(days - known[_WARM_UP_DAYS - 1], min(LONGEST_LEAD, len(known) // 2))
    leads = ((longest + 1) ** (rng.random(len(days)) ** 1.5)).astype(int)
    zones = rng.choice(timeline.city, (len(days), width), p=weigh_zones(timeline))
    return Rows(timeline.find_origins(days - leads), days, zones)


def weigh_zones(timeline: Timeline) -> np.ndarray:
    """The chance that each zone is drawn."""
    weights = np.exp(0.4 * np.nanmean(timeline.levels.actual[:, :-1], axis=0, dtype=float))
    return weights / weights.sum()


def choose_held_out(days: np.ndarray) -> np.ndarray:
    """Every seventh week, counted back from the last. With under two weeks, the second half."""
    weeks_back = np.arange(len(days))[::-1] // min(7, math.ceil(len(days) / 2))
    return days[weeks_back % _HELD_OUT_EVERY_WEEKS == 0]
