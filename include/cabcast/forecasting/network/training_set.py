"""The file that every training task reads.

It holds only the daily counts, the weather, the holidays and the hyperparameters, so it stays
small. Each task works out the inputs of the rows that it draws.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.serialization import deserialize
from cabcast.filesystem import locate
from cabcast.forecasting.features.events import learn_effects, remove_effects, spread_effects
from cabcast.forecasting.features.timeline import Rows, Timeline, build_timeline, read_cells
from cabcast.forecasting.features.weather import learn_normals
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.gaussian_process.likelihood import fit_hyperparameters
from cabcast.forecasting.gaussian_process.posterior import MEMORY_DAYS, Posterior, compute_posterior
from cabcast.forecasting.network.encoding import Batch, InputScaler, fit_scaler
from cabcast.forecasting.network.residual import Examples
from cabcast.forecasting.network.sampling import draw_rows, weigh_zones
from cabcast.forecasting.settings import MIN_TRAINING_DAYS

_SCALING_GROUPS = 2000


@dataclass(frozen=True)
class TrainingSet:
    history: History
    normals: np.ndarray
    hyperparameters: Hyperparameters

    @cached_property
    def timeline(self) -> Timeline:
        return build_timeline(self.history, self.normals)

    @cached_property
    def posterior(self) -> Posterior:
        timeline, days = self.timeline, self.timeline.known_days
        exact = compute_posterior(
            timeline, timeline.levels.actual, self.hyperparameters, days, days
        )
        tables = ("cholesky", "innovations", "volatilities", "level_shifts")
        return replace(exact, **{name: getattr(exact, name).astype(np.float32) for name in tables})

    @cached_property
    def scaler(self) -> InputScaler:
        rows = draw_rows(self.timeline, 1, np.random.default_rng(0))[:_SCALING_GROUPS]
        return fit_scaler(self.timeline, self.posterior, rows)

    def encode(self, rows: Rows) -> Batch:
        return self.scaler.transform(self.timeline, self.posterior, rows)

    def read_actual(self, rows: Rows) -> np.ndarray:
        return read_cells(self.timeline.levels.actual, rows.days, rows.zones)

    def make_examples(self, rows: Rows) -> Examples:
        batch = self.encode(rows)
        targets = self.read_actual(rows) - batch.baseline
        # Errors are counted in pickups, so a busy zone-day matters more. Its zone is also drawn
        # more often, which does most of the weighing.
        weights = np.exp(batch.baseline / 2) / weigh_zones(self.timeline)[rows.zones]
        weights = np.where(np.isnan(targets), 0, weights).astype(np.float32)
        return Examples(batch, np.nan_to_num(targets), weights / max(weights.mean(), 1e-9))


def prepare_training_set(history: History) -> TrainingSet:
    """`history` comes from `select_training_history`."""
    normals = learn_normals(history.weather)
    timeline = build_timeline(history, normals)
    return TrainingSet(history, normals, fit_hyperparameters(timeline, timeline.levels.actual))


@lru_cache(maxsize=1)  # the URL holds a fingerprint of the content
def read_training_set(url: str) -> TrainingSet:
    return deserialize(locate(url).read_bytes(), TrainingSet)


def select_training_history(history: History) -> History:
    """The latest known days without their events, and the zones that had a pickup in them."""
    has_begun = np.logical_or.accumulate((history.daily > 0).any(axis=1))
    known = np.flatnonzero(history.is_known & has_begun)[-MEMORY_DAYS:]
    if len(known) >= MIN_TRAINING_DAYS:
        effects = spread_effects(history, learn_effects(history), len(history.days))
        daily = remove_effects(history.daily, effects)
        known = known[np.logical_or.accumulate((daily[known] > 0).any(axis=1))]
    if len(known) < MIN_TRAINING_DAYS:
        raise CabcastError(
            f"Training needs at least {MIN_TRAINING_DAYS} whole days of {history.service} demand "
            f"and has {len(known)}. Ingest more days, or choose a later date."
        )
    span = slice(known[0], known[-1] + 1)
    days, has_pickups = history.days[span], (daily[span] > 0).any(axis=0)
    weather, holidays = history.weather, history.holidays
    is_past = weather.dates <= days[-1]
    is_near = (holidays.dates > days[0] - 31) & (holidays.dates < days[-1] + 31)
    return History(
        service=history.service,
        zones=tuple(history.zones[column] for column in np.flatnonzero(has_pickups)),
        days=days,
        daily=np.ascontiguousarray(daily[span, has_pickups], np.float32),
        weather=Weather(weather.dates[is_past], weather.values[is_past]),
        holidays=Holidays(holidays.dates[is_near], np.array(holidays.names[is_near].tolist(), str)),
    )
