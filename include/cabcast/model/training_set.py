"""The file that every training task reads, and the rows that are drawn from it.

A row is a zone-day seen from some days before. The file holds only the daily counts, the weather
and the holidays; each task works out the inputs of the rows that it draws.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cabcast.conditions import Holidays, Weather
from cabcast.errors import CabcastError
from cabcast.history import History
from cabcast.model.archive import pack, unpack
from cabcast.model.climate import learn_normals
from cabcast.model.encoding import Encoding, learn_encoding
from cabcast.model.events import learn_effects, remove_effects, spread_effects
from cabcast.model.forecaster import Examples
from cabcast.model.settings import MIN_TRAINING_DAYS
from cabcast.model.timeline import Rows, Timeline, lay_out, read_cells

WARM_UP_DAYS = 7  # known days before the first origin
GROUP_ZONES = 16
LEADS_PER_DAY = 6
MOST_GROUPS = 20_000
LONGEST_LEAD = 364
MOST_HELD_OUT_ZONES = 100
POWER = 0.5
ZPOWER = 0.4
LEAD_POWER = 1.0
HALF_LIFE = 1e9
HOL = 1.0
HIND = False


@dataclass(frozen=True)
class TrainingSet:
    history: History
    encoding: Encoding

    def to_bytes(self) -> bytes:
        return pack(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return unpack(content, cls)

    @cached_property
    def timeline(self) -> Timeline:
        return lay_out(self.history, self.encoding.normals)

    def draw_examples(
        self, share: float, rng: np.random.Generator, with_held_out: bool
    ) -> Examples:
        days = list_target_days(self.timeline)
        if not with_held_out:
            days = np.setdiff1d(days, list_held_out_days(self.timeline))
        rows = draw_rows(self.timeline, days, share, rng)
        batch = self.encoding.encode(self.timeline, rows, hindsight=HIND)
        targets = read_cells(self.timeline.levels.actual, rows.days, rows.zones) - batch.usual
        # Errors are counted in pickups, so a busy zone-day matters more. Its zone is also drawn
        # more often, which does part of the weighing.
        weights = np.exp(POWER * batch.usual) / _weigh_zones(self.timeline)[rows.zones]
        weights = np.where(np.isnan(targets), 0, weights).astype(np.float32)
        return Examples(batch, np.nan_to_num(targets), weights / max(weights.mean(), 1e-9))


def prepare_training_set(history: History) -> TrainingSet:
    history = _keep_what_is_learnt(history)
    normals = learn_normals(history.weather, history.days[-1])
    timeline = lay_out(history, normals)
    rng = np.random.default_rng(0)
    rows = draw_rows(timeline, list_target_days(timeline), 1, rng)[:2000]
    training_set = TrainingSet(history, learn_encoding(timeline, rows, normals))
    training_set.__dict__["timeline"] = timeline
    return training_set


def _keep_what_is_learnt(history: History) -> History:
    """Without the zones that have had no pickup, and whatever lies outside the known days."""
    known = np.flatnonzero(np.isfinite(history.daily).any(axis=1))
    has_pickups = (history.daily > 0).any(axis=0)
    if len(known) < MIN_TRAINING_DAYS:
        raise CabcastError(
            f"Training needs at least {MIN_TRAINING_DAYS} whole days of {history.service} demand, and "
            f"has {len(known)}. Ingest more days, or train up to a later date."
        )
    if not has_pickups.any():
        raise CabcastError(f"There are no {history.service} pickups to train on. Ingest some.")
    effects = spread_effects(history, learn_effects(history), len(history.days))
    span = slice(known[0], known[-1] + 1)
    days = history.days[span]
    weather, holidays = history.weather, history.holidays
    past = weather.dates <= days[-1]
    near = (holidays.dates > days[0] - 366) & (holidays.dates < days[-1] + 366)
    return History(
        service=history.service,
        zones=tuple(np.array(history.zones)[has_pickups].tolist()),
        days=days,
        daily=remove_effects(history.daily, effects)[span, has_pickups].astype(np.float32),
        weather=Weather(weather.dates[past], weather.values[past]),
        holidays=Holidays(holidays.dates[near], holidays.names[near].astype(str)),
    )


def _list_known_days(timeline: Timeline) -> np.ndarray:
    return np.flatnonzero(np.isfinite(timeline.levels.actual[:, timeline.city]))


def list_target_days(timeline: Timeline) -> np.ndarray:
    return _list_known_days(timeline)[WARM_UP_DAYS:]


def list_held_out_days(timeline: Timeline) -> np.ndarray:
    """Whole weeks, spread over the seasons, the last week among them."""
    days = list_target_days(timeline)
    return days[(np.arange(len(days))[::-1] // 7) % 7 == 0]


def draw_rows(timeline: Timeline, days: np.ndarray, share: float, rng: np.random.Generator) -> Rows:
    """Rows in random order, with leads spread evenly on a log scale."""
    width = min(GROUP_ZONES, timeline.city)
    count = min(len(days) * LEADS_PER_DAY * max(math.ceil(timeline.city / width), 2), MOST_GROUPS)
    count = math.ceil(share * count)
    p = 0.5 ** ((days[-1] - days) / HALF_LIFE) * np.where(
        np.abs(timeline.calendar.offset[days]) <= 1, HOL, 1
    )
    days = rng.choice(days, count, p=p / p.sum())
    known = _list_known_days(timeline)
    longest = np.minimum(days - known[WARM_UP_DAYS - 1], min(LONGEST_LEAD, len(known) // 2))
    leads = ((longest + 1) ** (rng.random(count) ** LEAD_POWER)).astype(int)
    zones = rng.choice(timeline.city, (count, width), p=_weigh_zones(timeline))
    return Rows(_find_origins(known, days - leads), days, zones)


def list_held_out_rows(timeline: Timeline, lead: int) -> Rows:
    """A group for each held-out day that can be seen from so far, all with the same zones."""
    known = _list_known_days(timeline)
    days = list_held_out_days(timeline)
    days = days[days - lead >= known[WARM_UP_DAYS - 1]]
    by_size = np.argsort(-_weigh_zones(timeline), kind="stable")
    zones = by_size[:: math.ceil(len(by_size) / MOST_HELD_OUT_ZONES)]
    return Rows(_find_origins(known, days - lead), days, np.tile(zones, (len(days), 1)))


def _find_origins(known: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return known[np.searchsorted(known, limits, side="right") - 1]


def _weigh_zones(timeline: Timeline) -> np.ndarray:
    weights = np.exp(ZPOWER * np.nanmean(timeline.levels.actual[:, :-1], axis=0, dtype=float))
    return weights / weights.sum()
