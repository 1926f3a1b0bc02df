"""Pickups in steps of an hour or less."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.history import History


@dataclass(frozen=True)
class FineDemand:
    """Steps are numbered from midnight of `first_day`. NaN is unknown.

    An origin is the number of the first step to be forecast: only those before it are read.
    """

    first_day: dt.date
    step_seconds: int
    pickups: np.ndarray  # steps × the zones of the history that goes with it

    @property
    def steps_per_day(self) -> int:
        return DAY_SECONDS // self.step_seconds

    @property
    def end(self) -> np.datetime64:
        return np.datetime64(self.first_day, "s") + len(self.pickups) * self._step

    @property
    def _step(self) -> np.timedelta64:
        return np.timedelta64(self.step_seconds, "s")

    def find_times(self, steps: np.ndarray) -> np.ndarray:
        return np.datetime64(self.first_day, "s") + steps * self._step

    def find_step(self, time: dt.date | np.datetime64) -> int:
        """The number of the step that holds the time, which may lie outside."""
        since = np.array(time, "datetime64[s]") - np.datetime64(self.first_day, "s")
        return int(since.astype(int)) // self.step_seconds

    def until(self, origin: int) -> "FineDemand":
        return replace(self, pickups=self.pickups[: max(origin, 0)])

    def drop_unfinished_day(self) -> "FineDemand":
        return self.until(len(self.pickups) // self.steps_per_day * self.steps_per_day)

    def coarsen(self, step_seconds: int) -> "FineDemand":
        """In whole steps of a multiple of its own. One with an unknown part is unknown."""
        parts, zones = step_seconds // self.step_seconds, self.pickups.shape[1]
        whole = self.pickups[: len(self.pickups) // parts * parts]
        return FineDemand(self.first_day, step_seconds, whole.reshape(-1, parts, zones).sum(axis=1))

    def read_days(self, first: np.datetime64, count: int) -> np.ndarray:
        """As days × steps of a day × zones. The days may reach past either end."""
        start, length = self.find_step(first), count * self.steps_per_day
        steps = self.pickups[max(start, 0) : max(start + length, 0)].astype(np.float32, copy=False)
        if missing := length - len(steps):
            before = min(max(-start, 0), missing)
            steps = np.pad(steps, ((before, missing - before), (0, 0)), constant_values=np.nan)
        return steps.reshape(count, self.steps_per_day, -1)


def extend_history(history: History, demand: FineDemand, last_day: np.datetime64) -> History:
    """The days up to `last_day`. Where the history does not know one, the steps are added up."""
    days = np.arange(history.days[0], last_day + np.timedelta64(1, "D"))
    daily = np.full((len(days), len(history.zones)), np.nan)
    daily[: len(history.days)] = history.daily[: len(days)]
    first = max(np.datetime64(demand.first_day), days[0])
    fine_days = daily[(first - days[0]).astype(int) :]
    totals = demand.read_days(first, len(fine_days)).sum(axis=1)
    np.copyto(fine_days, totals, where=np.isnan(fine_days))
    return replace(history, days=days, daily=daily, hourly=None)
