"""Shifts: spans of whole hours that come round each day."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.wording import option

_HOUR = r"([01]?\d|2[0-4])(?:[:.h]?00|h)?"
_SHIFT = re.compile(rf"{_HOUR}\s*[-–]\s*{_HOUR}")


@dataclass(frozen=True)
class Shifts:
    """Each is a start and an end in steps from midnight. The end may lie in the next day."""

    spans: tuple[tuple[int, int], ...]
    steps_per_day: int = 24

    @property
    def labels(self) -> np.ndarray:
        return np.array([f"{a:02}-{b - 24 * (b > 24):02}" for a, b in self.spans], object)

    @property
    def is_hourly(self) -> bool:
        return self.steps_per_day > 1

    @property
    def crosses_midnight(self) -> bool:
        return any(end > self.steps_per_day for _, end in self.spans)

    def reduce(self, values: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
        """From days × steps × areas, as `extend` gives them, to days × shifts × areas."""
        with np.errstate(invalid="ignore"):  # an unknown step leaves its shift unknown
            return np.stack([how.reduce(values[:, a:b], axis=1) for a, b in self.spans], axis=1)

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
                f"{part.strip()!r} is no shift. Give {option('shifts')} whole hours from 0 to 24, "
                "such as 06-14,14-22,22-06."
            )
        start, end = int(match[1]) % 24, int(match[2])
        spans.append((start, end + 24 * (end <= start)))
    return Shifts(tuple(dict.fromkeys(spans)))


def choose_shifts(written: str | Sequence[str] | None, every: str) -> Shifts:
    """Without shifts, a day or each of its hours stands for one."""
    if written is None:
        return HOURS if every == "hour" else WHOLE_DAYS
    if every != "day":
        raise CabcastError(
            f"{option('shifts')} gives a row for each day's shift. Leave out "
            f"{option('every', every)}."
        )
    return parse_shifts(written)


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
    # The hour of a clock change is blank, and holds what the day's other hours leave.
    is_lone = np.isnan(hourly) & (np.isnan(hourly).sum(axis=1, keepdims=True) == 1)
    rest = np.maximum(daily - np.nansum(hourly, axis=1), 0)
    return np.where(is_lone, rest[:, None], hourly)
