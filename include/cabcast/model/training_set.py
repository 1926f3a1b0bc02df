"""The file that every training task reads.

It holds only the daily counts, the weather, the holidays and the baseline's weights, so it stays
small. Each task works out the inputs of the rows that it draws.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from cabcast.conditions import Holidays, Weather
from cabcast.errors import CabcastError
from cabcast.files import locate
from cabcast.history import History
from cabcast.model.archive import unpack
from cabcast.model.features.baseline import MEMORY_DAYS, Baseline, build_baseline
from cabcast.model.features.climate import learn_normals
from cabcast.model.features.covariance import Weights
from cabcast.model.features.encoding import Batch, Encoding, learn_encoding
from cabcast.model.features.events import learn_effects, remove_effects, spread_effects
from cabcast.model.features.likelihood import learn_weights
from cabcast.model.features.timeline import Rows, Timeline, lay_out, read_cells
from cabcast.model.forecaster import Examples
from cabcast.model.sampling import draw_rows, weigh_zones
from cabcast.model.settings import MIN_TRAINING_DAYS

_SCALING_GROUPS = 2000


@dataclass(frozen=True)
class TrainingSet:
    history: History
    normals: np.ndarray
    pattern_weights: Weights

    @cached_property
    def timeline(self) -> Timeline:
        return lay_out(self.history, self.normals)

    @cached_property
    def baseline(self) -> Baseline:
        timeline, days = self.timeline, self.timeline.known_days
        exact = build_baseline(timeline, timeline.levels.actual, self.pattern_weights, days, days)
        tables = ("gains", "surprises", "sizes", "shifts")
        return replace(exact, **{name: getattr(exact, name).astype(np.float32) for name in tables})

    @cached_property
    def encoding(self) -> Encoding:
        rows = draw_rows(self.timeline, 1, np.random.default_rng(0))[:_SCALING_GROUPS]
        return learn_encoding(self.timeline, self.baseline, rows)

    def encode(self, rows: Rows) -> Batch:
        return self.encoding.encode(self.timeline, self.baseline, rows)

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
    """`history` comes from `keep_what_is_learnt`."""
    normals = learn_normals(history.weather)
    timeline = lay_out(history, normals)
    return TrainingSet(history, normals, learn_weights(timeline, timeline.levels.actual))


@lru_cache(maxsize=1)  # the URL holds a fingerprint of the content
def read_training_set(url: str) -> TrainingSet:
    return unpack(locate(url).read_bytes(), TrainingSet)


def keep_what_is_learnt(history: History) -> History:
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
