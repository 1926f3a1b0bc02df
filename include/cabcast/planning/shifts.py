"""Shifts: spans of the clock that come round each day."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.wording import option

_TIME = r"([01]?\d|2[0-4])(?:[:.h]?(00|15|30|45)|h)?"
_SHIFT = re.compile(rf"{_TIME}\s*[-–]\s*{_TIME}")


@dataclass(frozen=True)
class Shifts:
    """Each is a start and an end in steps from midnight. The end may lie in the next day."""

    spans: tuple[tuple[float, float], ...]
    steps_per_day: int = 24

    @property
    def labels(self) -> np.ndarray:
        return np.array([_label(start, end - 24 * (end > 24)) for start, end in self.spans], object)

    @property
    def lengths(self) -> np.ndarray:
        return np.array([end - start for start, end in self.spans], float)

    @property
    def is_hourly(self) -> bool:
        return self.steps_per_day > 1

    @property
    def crosses_midnight(self) -> bool:
        return any(end > self.steps_per_day for _, end in self.spans)

    def reduce(self, values: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
        """From days × steps × areas, as `extend` gives them, to days × shifts × areas.

        A step that a shift holds only in part counts by that part.
        """
        parts = []
        for weights in self.weigh_hours(values.shape[1]):
            own = np.flatnonzero(weights)
            part = values[:, own[0] : own[-1] + 1]
            with np.errstate(invalid="ignore"):  # an unknown step leaves its shift unknown
                is_whole = (weights[own] == 1).all()
                parts.append(how.reduce(part if is_whole else part * weights[own, None], axis=1))
        return np.stack(parts, axis=1)

    def weigh_hours(self, steps: int) -> np.ndarray:
        """How much of each step each shift holds, as shifts × steps."""
        starts, ends = np.array(self.spans, float).T[..., None]
        clock = np.arange(steps)
        return (np.minimum(clock + 1, ends) - np.maximum(clock, starts)).clip(0)

    def widen(self) -> "Shifts":
        """To whole hours."""
        spans = tuple((math.floor(start), math.ceil(end)) for start, end in self.spans)
        return Shifts(spans, self.steps_per_day)

    def split(self) -> "Shifts":
        """Cut the day wherever a shift starts or ends, and keep the periods within a shift."""
        first = min(start for start, _ in self.spans)
        edges = {(edge - first) % 24 + first for span in self.spans for edge in span}
        every = Shifts(tuple(itertools.pairwise([*sorted(edges), first + 24])))
        is_held = (self.hold(every) | self.hold(every, 1)).any(axis=1)
        return Shifts(tuple(itertools.compress(every.spans, is_held)))

    def hold(self, periods: "Shifts", days_later: int = 0) -> np.ndarray:
        """Whether each of the periods, so many days later, lies in each shift."""
        inner, outer = np.array(periods.spans) + 24 * days_later, np.array(self.spans)
        return (outer[:, 0] <= inner[:, :1]) & (inner[:, 1:] <= outer[:, 1])

    def extend(self, values: np.ndarray) -> np.ndarray:
        """Each day's steps and then, if a shift needs them, the next day's: NaN for the last."""
        if not self.crosses_midnight:
            return values
        following = np.concatenate([values[1:], np.full_like(values[:1], np.nan)])
        return np.concatenate([values, following], axis=1)


WHOLE_DAYS = Shifts(((0, 1),), steps_per_day=1)
HOURS = Shifts(tuple((hour, hour + 1) for hour in range(24)))


def parse_shifts(written: str | Sequence[str]) -> Shifts:
    """Such as `06-14,14-22,22-06`. Shifts may overlap, or leave hours out."""
    text = written if isinstance(written, str) else ",".join(written)
    spans = []
    for part in re.split("[,;]", text.strip(",; ")):
        if not (match := _SHIFT.fullmatch(part.strip())):
            raise CabcastError(
                f"{part.strip()!r} is no shift. Give {option('shifts')} whole or quarter hours "
                "from 0 to 24, such as 06-14,14-22:30,22:30-06."
            )
        start, end = ((int(match[n]) + int(match[n + 1] or 0) / 60) % 24 for n in (1, 3))
        spans.append((start, end + 24 * (end <= start)))
    return Shifts(tuple(dict.fromkeys(spans)))


def _label(start: float, end: float) -> str:
    if start % 1 or end % 1:
        return "-".join(f"{int(time):02}:{60 * (time % 1):02.0f}" for time in (start, end))
    return f"{start:02.0f}-{end:02.0f}"


def require_hours(history: History) -> np.ndarray:
    if history.hourly is None:
        raise CabcastError(
            f"The {history.service} demand is stored by the day, so it says nothing about hours "
            "or shifts. Ingest trips or hourly counts."
        )
    return history.require_hourly()


def read_steps(
    history: History, shifts: Shifts, days: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """What happened, as days × steps × zones."""
    daily = history.daily[days]
    if not shifts.is_hourly:
        return daily[:, None]
    hourly = require_hours(history)[days]
    # The hour of a clock change is blank. It gets the day's total less the other hours.
    is_lone = np.isnan(hourly) & (np.isnan(hourly).sum(axis=1, keepdims=True) == 1)
    rest = np.maximum(daily - np.nansum(hourly, axis=1), 0)
    return np.where(is_lone, rest[:, None], hourly)
