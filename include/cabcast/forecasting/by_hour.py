"""A forecast's days, split into hours and revised by an unfinished day."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.core.clock import list_hours
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_HOURS
from cabcast.forecasting.bookings import OnHand
from cabcast.forecasting.daily import DailyForecast
from cabcast.forecasting.distribution import NORMAL_HALF_WIDTHS, Estimate, estimate_days
from cabcast.forecasting.hourly import Shapes
from cabcast.forecasting.rounding import (
    MEAN_DECIMALS,
    Figures,
    enclose,
    round_totals,
    round_within_days,
)

_LEAST_PICKUPS = 0.05  # added before a ratio, so that an hour that was to be empty can fill

Means = tuple[np.ndarray, np.ndarray, np.ndarray]  # before the revision, after it, and rounded


@dataclass(frozen=True)
class HourlyRevision:
    """What an unfinished day does to the hours that follow, as mean pickups by hour and zone."""

    hours: np.ndarray
    day_ahead: np.ndarray
    revised: np.ndarray

    def apply(self, hours: np.ndarray, zones: np.ndarray, means: np.ndarray) -> np.ndarray:
        """`means` is hours × zones."""
        rows = np.flatnonzero(np.isin(hours, self.hours))
        own = np.ix_(np.searchsorted(self.hours, hours[rows]), zones)
        revised = means.copy()
        revised[rows] = _scale(means[rows], self.day_ahead[own], self.revised[own])
        return revised


def _scale(values: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    ratio = (after + _LEAST_PICKUPS) / (before + _LEAST_PICKUPS)
    return np.maximum((values + _LEAST_PICKUPS) * ratio - _LEAST_PICKUPS, 0)


@dataclass(frozen=True)
class HourlyForecast:
    """Its arrays are hours × zones, 24 for each day in turn. A skipped hour has no pickups."""

    days: DailyForecast
    is_skipped: np.ndarray  # days × 24
    revision: HourlyRevision | None

    def round(self, zones: np.ndarray) -> Figures:
        rest, shapes = self.days.predict(zones), self._find_shapes(zones)
        on_hand, left = self._split_booked(self.days.round_days(zones)["forecast"], zones)
        means = self._revise(zones, shapes.share(rest.mean))
        return _round_hours(shapes.split(estimate_days(rest, left)), means, on_hand)

    def round_total(self, zones: np.ndarray) -> Figures:
        blocks = split_blocks(len(zones), self.is_skipped.size)
        sums = [np.sum(self._find_means(zones[block]), axis=2, keepdims=True) for block in blocks]
        before, after, means = np.sum(sums, axis=0)
        city = self.days.estimate_total(zones)
        shapes = self.days.hourly_model.forecast_total(zones).move(before.reshape(-1, 24, 1))
        whole = round_totals(city, self.days.find_on_hand(zones, total=True))["forecast"]
        on_hand, left = self._split_booked(whole, zones, total=True)
        estimate = shapes.split(Estimate(left, city.half_width))
        return _round_hours(estimate, (before, after, means), on_hand)

    def share_out(self, by_day: np.ndarray, without: tuple[str, ...] = ()) -> np.ndarray:
        """Another daily figure of every zone, shared among its hours as `forecast` is."""
        zones = self.days.predictor.zones
        on_hand, left = self._split_booked(by_day, zones)
        shapes, weather = self._find_shapes(zones), self.days.predictor.adjustment.hours.weather
        if "weather" in without and weather is not None:
            shapes = shapes.weigh(np.exp(-weather[self.days.predictor.days, :, None]))
        hours = shapes.share(left)
        return round_within_days(hours + on_hand.mean if on_hand else hours, 2)

    def find_means(self) -> np.ndarray:
        """Every zone's `mean` column, less the bookings on hand."""
        zones = self.days.predictor.zones

        def find(block: slice) -> dict[str, np.ndarray]:
            return {"mean": self._find_means(zones[block])[-1]}

        return join_blocks(find, len(zones), self.is_skipped.size)["mean"]

    def _find_shapes(self, zones: np.ndarray) -> Shapes:
        shapes = self.days.hourly_model.forecast(zones).skip(self.is_skipped)
        if pace := self.days.hourly_pace:
            return shapes.weigh(pace.unbooked[:, zones].reshape(shapes.shares.shape))
        return shapes

    def _split_booked(
        self, by_day: np.ndarray, zones: np.ndarray, total: bool = False
    ) -> tuple[OnHand | None, np.ndarray]:
        """The bookings by the hour, and the rest of each day's figure."""
        if not self.days.hourly_pace:
            return None, by_day
        on_hand = self.days.hourly_pace.find_on_hand(zones, total)
        return on_hand, np.maximum(by_day - on_hand.mean.reshape(len(by_day), 24, -1).sum(1), 0)

    def _find_means(self, zones: np.ndarray) -> Means:
        return self._revise(zones, self._find_shapes(zones).share(self.days.predict(zones).mean))

    def _revise(self, zones: np.ndarray, means: np.ndarray) -> Means:
        hours = list_hours(self.days.predictor.dates)
        revised = self.revision.apply(hours, zones, means) if self.revision else means
        if stated := self.days.predictor.find_stated(zones):
            revised = np.where(stated.cover.reshape(means.shape) > 0, means, revised)
        return means, revised, round_within_days(revised, MEAN_DECIMALS)


def _round_hours(rest: Estimate, means: Means, on_hand: OnHand | None) -> Figures:
    """The estimate is first scaled as the revision scaled its means."""
    cells = means[0] != means[1]
    before, after = means[0][cells], means[1][cells]
    rest.centre[cells] = _scale(rest.centre[cells], before, after)
    rest.half_width[cells] = np.maximum(
        _scale(rest.half_width[cells], before[:, None], after[:, None]),
        np.sqrt(rest.centre[cells])[:, None] * NORMAL_HALF_WIDTHS,
    )
    round_centre = partial(round_within_days, decimals=2)
    return enclose(rest.centre, rest.edges, means[2], on_hand, round_centre)


def check_hours(zones: int, days: int, steps_per_day: int = 24) -> None:
    if (rows := steps_per_day * days * zones) > MAX_FORECAST_HOURS:
        unit = "zone-hours" if steps_per_day == 24 else "zone-steps"
        raise CabcastError(
            f"{days:,} days of {zones:,} zones are {rows:,} {unit}, and the limit is "
            f"{MAX_FORECAST_HOURS:,}. Ask for at most "
            f"{MAX_FORECAST_HOURS // (steps_per_day * zones):,} days at a time, or for whole days."
        )
