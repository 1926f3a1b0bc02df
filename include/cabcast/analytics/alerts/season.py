"""What is usual at this time of this day, from a fixed memory of earlier days."""

import numpy as np

from cabcast.core.clock import DAY_SECONDS, find_weekday

SLOTS = 48
SLOT_SECONDS = DAY_SECONDS // SLOTS
DAYS_KEPT = 7
WEEKS_KEPT = 5
ERROR_DECAY = 0.9  # each day
WEIGHT_POWER = 6  # a profile that errs 12% more than the best gets half its weight
PROFILES = 5


class Season:
    """Blends five profiles of the day by how well each has done lately, in each lane apart.

    They run from no pattern at all to a pattern for each weekday, so a short or noisy series
    leans on the smooth ones and a long, regular one on the sharp ones. Memory is counted in days
    seen, not in days passed, so missing days erase nothing.
    """

    def __init__(self, lanes: int) -> None:
        self.day = 0
        self.rows = 0
        self.phase = 0.0  # Where in its slot the average row lies.
        self.sums = np.zeros((SLOTS, lanes))
        self.counts = np.zeros((SLOTS, lanes))
        self.any_day = np.full((DAYS_KEPT, SLOTS, lanes), np.nan)
        self.by_kind = np.full((2, DAYS_KEPT, SLOTS, lanes), np.nan)
        self.by_weekday = np.full((7, WEEKS_KEPT, SLOTS, lanes), np.nan)
        self.profiles = np.full((PROFILES, SLOTS, lanes), np.nan)
        self.errors = np.zeros((PROFILES, lanes))
        self.usual = np.full((SLOTS, lanes), np.nan)
        self.slopes = np.zeros((SLOTS, lanes))

    def expect(self, seconds: int) -> np.ndarray:
        """The usual value at this time; NaN in a lane that has not yet seen a day end."""
        day, slot, phase = _locate(seconds)
        if day != self.day:
            self._close_day()
            self.day = day
            self._blend_profiles()
        return self.usual[slot] + (phase - self.phase) * self.slopes[slot]

    def learn(self, seconds: int, values: np.ndarray, known: np.ndarray) -> None:
        _, slot, phase = _locate(seconds)
        self.rows += 1
        self.phase += (phase - self.phase) / self.rows
        self.sums[slot] += values * known
        self.counts[slot] += known

    def _list_recent_days(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weekday = find_weekday(np.array(self.day))
        return self.any_day, self.by_kind[int(weekday >= 5)], self.by_weekday[weekday]

    def _close_day(self) -> None:
        means = _divide(self.sums, self.counts)
        self.errors = ERROR_DECAY * self.errors + np.nansum(abs(self.profiles - means), axis=1)
        for memory in self._list_recent_days():
            memory[:] = np.where(self.counts > 0, np.concatenate([[means], memory[:-1]]), memory)
        self.sums[:] = self.counts[:] = 0

    def _blend_profiles(self) -> None:
        any_day, kind, weekday = map(_take_median, self._list_recent_days())
        kind = _fill(kind, any_day)
        weekday = _fill(weekday, kind)
        flat = np.broadcast_to(_take_median(any_day), any_day.shape)
        smooth = _smooth(kind)
        profiles = [flat, _smooth(any_day), smooth, _fill(kind, smooth), _fill(weekday, smooth)]
        self.profiles = _fill(np.array(profiles), flat)

        errors = self.errors + np.finfo(float).tiny
        weights = (errors.min(axis=0) / errors) ** WEIGHT_POWER
        self.usual = (weights[:, None] * self.profiles).sum(axis=0) / weights.sum(axis=0)
        self.slopes = _find_slopes(np.where(np.isnan(any_day), np.nan, self.usual))


def _locate(seconds: int) -> tuple[int, int, float]:
    """The day, its half-hour slot, and the share of that slot that has passed."""
    slots, rest = divmod(seconds, SLOT_SECONDS)
    return slots // SLOTS, slots % SLOTS, rest / SLOT_SECONDS


def _find_slopes(profile: np.ndarray) -> np.ndarray:
    """The gentler of each slot's two slopes, so that ramps stay ramps and steps stay steps."""
    into = profile - np.roll(profile, 1, axis=0)
    out_of = np.roll(into, -1, axis=0)
    return np.where(into * out_of > 0, np.where(abs(into) < abs(out_of), into, out_of), 0)


def _take_median(values: np.ndarray) -> np.ndarray:
    """Down the first axis, without NaNs. `np.nanmedian` is ten times slower on short columns."""
    ordered = np.sort(values, axis=0)
    known = np.count_nonzero(~np.isnan(values), axis=0)
    return np.take_along_axis(ordered, np.array([(known - 1) // 2, known // 2]), 0).mean(axis=0)


def _smooth(profile: np.ndarray) -> np.ndarray:
    """A triangular mean over an hour each way, round the clock."""
    around = profile[(np.arange(SLOTS) + np.arange(-2, 3)[:, None]) % SLOTS]
    weights = np.array([1, 2, 3, 2, 1])[:, None, None] * ~np.isnan(around)
    return _divide(np.nansum(weights * around, axis=0), weights.sum(axis=0))


def _fill(values: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), otherwise, values)


def _divide(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return sums / np.where(counts > 0, counts, np.nan)
