"""A forecast's days: each zone's distribution, the bookings on hand, and their totals."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from cabcast.core.blocks import join_blocks
from cabcast.core.clock import DAY_SECONDS
from cabcast.forecasting.bookings import BookingPace, OnHand, add_up_columns, find_pace
from cabcast.forecasting.distribution import (
    Estimate,
    PredictiveDistribution,
    add_up_days,
    add_up_zones,
    estimate_days,
)
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.hourly import HourlyModel, Shapes, fit_hourly_model
from cabcast.forecasting.predictor import Predictor
from cabcast.forecasting.rounding import MEAN_DECIMALS, Figures, round_days, round_totals


@dataclass(frozen=True)
class DailyForecast:
    """With bookings, its distributions are those of the demand that is not yet on hand."""

    predictor: Predictor
    learn_until: int
    of_hours: Hyperparameters | None = None  # those of the hours' shapes, if already fitted

    @property
    def knows_weather(self) -> bool:
        return bool(self.predictor.timeline.weather.any())

    def select_days(self, rows: np.ndarray) -> Self:
        """Some of its days. For all of them it is itself, and keeps what it has worked out."""
        predictor = self.predictor
        if len(rows) == len(predictor.days):
            return self
        origins, days = predictor.origins[rows], predictor.days[rows]
        return replace(self, predictor=replace(predictor, origins=origins, days=days))

    def without_bookings(self) -> Self:
        if not self.pace:
            return self
        history = replace(self.predictor.history, order_book=None)
        predictor = replace(self.predictor, history=history)
        return replace(self, predictor=predictor, of_hours=self.hourly_model.factor.hyperparameters)

    def round_days(self, zones: np.ndarray) -> Figures:
        return round_days(self.predict(zones), self.find_on_hand(zones))

    def predict(self, zones: np.ndarray) -> PredictiveDistribution:
        if len(zones) == len(self.predictor.zones):
            return self.distribution
        return self._predict_rest(zones)

    def find_on_hand(self, zones: np.ndarray, total: bool = False) -> OnHand | None:
        on_hand = self.pace.select(zones).on_hand if self.pace else None
        return on_hand.apply(add_up_columns) if on_hand and total else on_hand

    def find_shapes(self, zones: np.ndarray) -> Shapes:
        is_all = len(zones) == len(self.predictor.zones)
        return self._shapes if is_all else self.hourly_model.forecast(zones)

    def estimate_zones(self, zones: np.ndarray | None = None) -> Estimate:
        """Around their means, which add up. By default of all zones."""
        chosen = self.predictor.zones if zones is None else zones

        def estimate(block: slice) -> dict[str, np.ndarray]:
            distribution = self.predict(chosen[block])
            return vars(estimate_days(distribution, distribution.mean))

        return Estimate(**join_blocks(estimate, len(chosen), len(self.predictor.days)))

    def estimate_total(self, zones: np.ndarray) -> Estimate:
        leads = self.predictor.days - self.predictor.origins
        return add_up_zones(self.estimate_zones(zones), self.predictor.model.intervals, leads)

    @cached_property
    def distribution(self) -> PredictiveDistribution:
        return self._predict_rest(self.predictor.zones)

    @cached_property
    def pace(self) -> BookingPace | None:
        history = self.predictor.history
        return (
            self._find_pace(history.daily[:, None], history.days[0]) if history.order_book else None
        )

    @cached_property
    def hourly_pace(self) -> BookingPace | None:
        history = self.predictor.history
        return self.find_step_pace(history.require_hourly(), history.days[0]) if self.pace else None

    def find_step_pace(self, demand: np.ndarray, first_day: np.datetime64) -> BookingPace | None:
        """A booking's chance is its day's, so that the steps add up."""
        if not self.pace:
            return None
        chance = self.pace.chance.repeat(demand.shape[1], axis=0)
        return replace(self._find_pace(demand, first_day), chance=chance)

    @cached_property
    def hourly_model(self) -> HourlyModel:
        return fit_hourly_model(self.predictor, self.learn_until, self.of_hours)

    @cached_property
    def _shapes(self) -> Shapes:
        return self.hourly_model.forecast(self.predictor.zones)

    def add_up(self, zones: np.ndarray, firsts: np.ndarray, total: bool) -> Figures:
        predictor, intervals = self.predictor, self.predictor.model.intervals
        by_lead = intervals.across_city_days if total else intervals.across_days
        together = intervals.interpolate(by_lead, predictor.days - predictor.origins)
        by_day = self.estimate_total(zones) if total else self.estimate_zones(zones)
        on_hand = self.find_on_hand(zones, total)
        on_hand = on_hand and on_hand.apply(partial(np.add.reduceat, indices=firsts))
        return round_totals(add_up_days(by_day, firsts, together), on_hand)

    def _predict_rest(self, zones: np.ndarray) -> PredictiveDistribution:
        """The means are rounded before any sum, so that those of every table add up to the same."""
        rest = self.leave_out_booked(self.predictor.select(zones).predict(), zones)
        return replace(rest, mean=rest.mean.round(MEAN_DECIMALS))

    def leave_out_booked(
        self, whole: PredictiveDistribution, zones: np.ndarray
    ) -> PredictiveDistribution:
        return (
            whole.thin(self.pace.select(zones).find_rest_share(whole.mean, whole.variance))
            if self.pace
            else whole
        )

    def _find_pace(self, demand: np.ndarray, first_day: np.datetime64) -> BookingPace:
        """`demand` is days × steps × zones."""
        history, origins, steps = self.predictor.history, self.predictor.origins, demand.shape[1]
        assert history.order_book
        midnights = self.predictor.dates.astype("M8[s]").view(np.int64)
        starts = midnights[:, None] + np.arange(steps) * DAY_SECONDS // steps
        cutoffs = midnights - (self.predictor.days - origins - 1) * DAY_SECONDS
        is_present = history.order_book.is_current & (
            history.days[origins] >= history.known_days[-1]
        )
        rows = (starts.ravel(), cutoffs.repeat(steps), is_present.repeat(steps))
        pace = find_pace(history.order_book, first_day, demand, *rows)
        stated = self.predictor.find_stated(self.predictor.zones)
        return pace.ignore(stated.is_overridden.repeat(steps, axis=0)) if stated else pace
