"""What is known of one service: the input of training, validation and forecasts."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cabcast.core.clock import list_hours
from cabcast.core.conditions import Holidays, Weather, look_up_days
from cabcast.core.errors import CabcastError
from cabcast.core.orders import OrderBook
from cabcast.core.wording import option


def normalise_name(name: str) -> str:
    """Events and covariates are matched whatever their letter case and spacing."""
    return " ".join(name.casefold().split())


@dataclass(frozen=True)
class Uplift:
    """What the user expects an event to add: pickups in all, or a share (0.2) of the usual ones."""

    amount: float
    is_share: bool = False


@dataclass(frozen=True)
class Event:
    """A named span of days, both ends included, in one zone or (with none) in all.

    Without times it runs from midnight to midnight. `like` is the name of another event. `pickups`
    sets its total outright, in place of the model's forecast.
    """

    name: str
    start: dt.date
    end: dt.date
    zone: str | None = None
    exclude: bool = False
    start_time: dt.time | None = None  # on the first day
    end_time: dt.time | None = None  # on the last day
    uplift: Uplift | None = None
    like: str | None = None
    pickups: float | None = None

    @property
    def span(self) -> tuple[dt.datetime, dt.datetime]:
        """From and until (not included), on the local clock."""
        last = self.end if self.end_time else self.end + dt.timedelta(days=1)
        return (
            dt.datetime.combine(self.start, self.start_time or dt.time()),
            dt.datetime.combine(last, self.end_time or dt.time()),
        )


@dataclass(frozen=True)
class Covariate:
    """One of the user's own numbers, by the day or the hour, past and future. NaN is a blank."""

    name: str
    dates: np.ndarray  # datetime64[D] or [h], ascending, each once
    zones: tuple[str, ...] | None  # None for the whole city
    values: np.ndarray  # dates × zones, or for the whole city one for each date

    @property
    def is_hourly(self) -> bool:
        return self.dates.dtype == "datetime64[h]"

    def align(self, times: np.ndarray, zones: Sequence[str]) -> np.ndarray:
        """The values as days or hours × zones, with NaN where there is none.

        A day's value holds in each of its hours, and hours give their day their mean.
        """
        if self.is_hourly and times.dtype != self.dates.dtype:
            hours = self.align(list_hours(times), zones).reshape(len(times), 24, len(zones))
            counts = np.isfinite(hours).sum(axis=1)
            return np.nansum(hours, axis=1) / np.where(counts, counts, np.nan)
        found = look_up_days(times.astype(self.dates.dtype), self.dates, self.values, np.nan)
        if self.zones is None:
            return np.repeat(found[:, None], len(zones), axis=1)
        places = {zone: place for place, zone in enumerate(self.zones)}
        padded = np.pad(found, ((0, 0), (0, 1)), constant_values=np.nan)
        return padded[:, [places.get(zone, -1) for zone in zones]]


@dataclass(frozen=True)
class History:
    """Pickups on consecutive days.

    NaN marks what must not be learnt from or scored: an unknown or partial day, an excluded span,
    and in `hourly` the hours at a clock change. The side tables may run past `days`.
    """

    service: str
    zones: tuple[str, ...]
    days: np.ndarray  # datetime64[D]
    daily: np.ndarray  # days × zones
    hourly: np.ndarray | None = None  # days × 24 × zones, if asked for and stored that finely
    weather: Weather = field(default_factory=Weather)
    holidays: Holidays = field(default_factory=Holidays)
    events: tuple[Event, ...] = ()
    covariates: tuple[Covariate, ...] = ()
    order_book: OrderBook | None = None  # if asked for, and the log has bookings

    @property
    def is_known(self) -> np.ndarray:
        """For each day, whether any zone's demand may be used."""
        return np.isfinite(self.daily).any(axis=1)

    @property
    def known_days(self) -> np.ndarray:
        return self.days[self.is_known]

    @property
    def has_hours(self) -> bool:
        return self.hourly is not None and any(np.isfinite(day).any() for day in self.hourly[::-1])

    def require_hourly(self) -> np.ndarray:
        if self.hourly is None or not self.has_hours:
            raise CabcastError(
                f"The {self.service} demand is stored by the day, so it says nothing about hours. "
                f"Ingest trips or hourly counts, or use {option('every', 'day')}."
            )
        return self.hourly

    def until(self, last_day: dt.date | np.datetime64) -> Self:
        """The demand up to and including `last_day`, and the bookings as they were known then."""
        kept = np.count_nonzero(self.days <= np.array(last_day, "datetime64[D]"))
        hourly = None if self.hourly is None else self.hourly[:kept]
        cut = replace(self, days=self.days[:kept], daily=self.daily[:kept], hourly=hourly)
        if self.order_book and self.is_known[kept:].any():
            return replace(cut, order_book=replace(self.order_book, is_current=False))
        return cut
