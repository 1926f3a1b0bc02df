"""A forecast's days: each zone's distribution, the bookings on hand, and their totals."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from cabcast.core.blocks import join_blocks
from cabcast.core.clock import DAY_SECONDS
from cabcast.forecasting.bookings import BookingPace, OnHand, find_pace
from cabcast.forecasting.distribution import (
    Estimate,
    PredictiveDistribution,
    add_up_days,
    add_up_zones,
    estimate_days,
)
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.hourly import HourlyModel, fit_to_busiest
from cabcast.forecasting.predictor import Predictor
from cabcast.forecasting.rounding import MEAN_DECIMALS, Figures, round_days, round_totals


@dataclass(frozen=True)
class DailyForecast:
    """With bookings, its distributions are those of the demand that is not yet on hand."""

    predictor: Predictor
    of_hours: Hyperparameters | None = None  # those of the hours' shapes, if already fitted

    @cached_property
    def distribution(self) -> PredictiveDistribution:
        return self._predict_rest(self.predictor.zones)

    @cached_property
    def hourly_model(self) -> HourlyModel:
        return HourlyModel(self.predictor, self.of_hours or fit_to_busiest(self.predictor))

    @cached_property
    def pace(self) -> BookingPace | None:
        history = self.predictor.history
        return self._find_pace(history.daily[:, None], history.days[0])

    @cached_property
    def hourly_pace(self) -> BookingPace | None:
        history = self.predictor.history
        return self.pace and self.find_step_pace(history.require_hourly(), history.days[0])

    def find_step_pace(self, demand: np.ndarray, first_day: np.datetime64) -> BookingPace | None:
        """A booking's chance of being kept is its day's, so that the steps add up to the day."""
        if not self.pace or not (pace := self._find_pace(demand, first_day)):
            return None
        return replace(pace, chance=self.pace.chance.repeat(demand.shape[1], axis=0))

    def select_days(self, rows: np.ndarray) -> Self:
        """Only these days. For all of them it returns itself, with its cached results."""
        predictor = self.predictor
        if len(rows) == len(predictor.days):
            return self
        origins, days = predictor.origins[rows], predictor.days[rows]
        return replace(self, predictor=replace(predictor, origins=origins, days=days))

    def without_bookings(self) -> Self:
        if not self.pace:
            return self
        predictor = replace(
            self.predictor, history=replace(self.predictor.history, order_book=None)
        )
        return replace(self, predictor=predictor, of_hours=self.hourly_model.hyperparameters)

    def predict(self, zones: np.ndarray) -> PredictiveDistribution:
        is_all = len(zones) == len(self.predictor.zones)
        return self.distribution if is_all else self._predict_rest(zones)

    def find_on_hand(self, zones: np.ndarray, total: bool = False) -> OnHand | None:
        return self.pace.find_on_hand(zones, total) if self.pace else None

    def round_days(self, zones: np.ndarray) -> Figures:
        return round_days(self.predict(zones), self.find_on_hand(zones))

    def estimate_zones(self, zones: np.ndarray | None = None) -> Estimate:
        """Centred on the means, which add up. By default of all zones."""
        chosen = self.predictor.zones if zones is None else zones

        def estimate(block: slice) -> dict[str, np.ndarray]:
            distribution = self.predict(chosen[block])
            return vars(estimate_days(distribution, distribution.mean))

        return Estimate(**join_blocks(estimate, len(chosen), len(self.predictor.days)))

    def estimate_total(self, zones: np.ndarray) -> Estimate:
        intervals = self.predictor.model.intervals
        return add_up_zones(self.estimate_zones(zones), intervals, self.predictor.leads)

    def add_up(self, zones: np.ndarray, firsts: np.ndarray, total: bool) -> Figures:
        """The periods that begin at the days `firsts`, for each zone or their total."""
        intervals = self.predictor.model.intervals
        by_lead = intervals.across_city_days if total else intervals.across_days
        together = intervals.interpolate(by_lead, self.predictor.leads)
        by_day = self.estimate_total(zones) if total else self.estimate_zones(zones)
        on_hand = self.find_on_hand(zones, total)
        on_hand = on_hand and on_hand.apply(partial(np.add.reduceat, indices=firsts))
        return round_totals(add_up_days(by_day, firsts, together), on_hand)

    def leave_out_booked(
        self, whole: PredictiveDistribution, zones: np.ndarray
    ) -> PredictiveDistribution:
        if not self.pace:
            return whole
        return whole.thin(self.pace.select(zones).find_rest_share(whole.mean, whole.variance))

    def _predict_rest(self, zones: np.ndarray) -> PredictiveDistribution:
        """The means are rounded before any sum, so that every table has the same total."""
        rest = self.leave_out_booked(self.predictor.select(zones).predict(), zones)
        return replace(rest, mean=rest.mean.round(MEAN_DECIMALS))

    def _find_pace(self, demand: np.ndarray, first_day: np.datetime64) -> BookingPace | None:
        """`demand` is days × steps × zones."""
        predictor, history, steps = self.predictor, self.predictor.history, demand.shape[1]
        if not (book := history.order_book):
            return None
        midnights = predictor.dates.astype("M8[s]").view(np.int64)
        starts = midnights[:, None] + np.arange(steps) * DAY_SECONDS // steps
        cutoffs = midnights - (predictor.leads - 1) * DAY_SECONDS
        is_present = book.is_current & (history.days[predictor.origins] >= history.known_days[-1])
        pace = find_pace(book, first_day, demand, starts, cutoffs, is_present)
        stated = predictor.find_stated(predictor.zones)
        return pace.ignore(stated.is_overridden.repeat(steps, axis=0)) if stated else pace
