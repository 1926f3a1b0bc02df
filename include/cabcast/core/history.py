"""What is known of one service: the input of training, validation and forecasts."""

import datetime as dt
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.errors import CabcastError


@dataclass(frozen=True)
class Event:
    """A named span of days, both ends included, in one zone or (with none) in all."""

    name: str
    start: dt.date
    end: dt.date
    zone: str | None = None
    exclude: bool = False


@dataclass(frozen=True)
class History:
    """Pickups on consecutive days.

    NaN marks what must not be learnt from or scored: an unknown or partial day, an excluded span,
    and in `hourly` the hours at a clock change. Weather, holidays and events reach past the demand.
    """

    service: str
    zones: tuple[str, ...]
    days: np.ndarray  # datetime64[D]
    daily: np.ndarray  # days × zones
    hourly: np.ndarray | None = None  # days × 24 × zones, if asked for and stored that finely
    weather: Weather = field(default_factory=Weather)
    holidays: Holidays = field(default_factory=Holidays)
    events: tuple[Event, ...] = ()

    @property
    def is_known(self) -> np.ndarray:
        """For each day, whether any zone's demand may be used."""
        return np.isfinite(self.daily).any(axis=1)

    @property
    def known_days(self) -> np.ndarray:
        return self.days[self.is_known]

    def require_hourly(self) -> np.ndarray:
        if self.hourly is None or not np.isfinite(self.hourly).any():
            raise CabcastError(
                f"The {self.service} demand is stored by the day, so it says nothing about hours. "
                "Ingest trips or hourly counts, or use --every day."
            )
        return self.hourly

    def until(self, last_day: dt.date | np.datetime64) -> Self:
        """The demand up to and including `last_day`."""
        kept = np.count_nonzero(self.days <= np.array(last_day, "datetime64[D]"))
        hourly = None if self.hourly is None else self.hourly[:kept]
        return replace(self, days=self.days[:kept], daily=self.daily[:kept], hourly=hourly)
