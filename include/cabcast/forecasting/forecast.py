"""A forecast, and its tables: by hour, day, week or month, for each zone or the whole city."""

import datetime as dt
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.aggregation import Estimate, add_up_days, add_up_zones, estimate_days
from cabcast.forecasting.attribution import attribute
from cabcast.forecasting.distribution import PredictiveDistribution
from cabcast.forecasting.hourly import HourlyModel, Shapes, find_skipped_hours, fit_hourly_model
from cabcast.forecasting.predictor import Predictor
from cabcast.forecasting.revision import HourlyRevision
from cabcast.forecasting.rounding import (
    MEAN_DECIMALS,
    RoundedForecast,
    label_rows,
    list_hours,
    round_days,
    round_hours,
    round_totals,
    round_within_days,
)

log = logging.getLogger(__name__)

PERIODS = ("hour", "day", "week", "month")
CITY = "all"  # the zone of a citywide total


@dataclass(frozen=True)
class Forecast:
    predictor: Predictor
    learn_until: int

    @property
    def knows_weather(self) -> bool:
        return bool(self.predictor.timeline.weather.any())

    def table(
        self,
        every: str = "day",
        total: bool = False,
        *,
        zones: Sequence[str] | None = None,
        quantiles: Sequence[float] = (),
        timezone: str | None = None,
        revision: HourlyRevision | None = None,
    ) -> pd.DataFrame:
        """A week or month is dated by its first day. A total is that of `zones`, by default all.

        An hour that the clock of `timezone` skips has no row. `revision` moves hours only.
        """
        if every not in PERIODS:
            raise CabcastError(f"--every must be one of {', '.join(PERIODS)}, not {every!r}.")
        history, dates = self.predictor.history, self.predictor.dates
        columns = np.flatnonzero(np.isin(history.zones, history.zones if zones is None else zones))
        distribution = self.distribution.select(columns)
        if every == "hour":
            skipped = find_skipped_hours(dates, timezone)
            times, rounded = list_hours(dates), self._by_hour(columns, total, skipped, revision)
        elif every == "day" and not total:
            times, rounded = dates, round_days(distribution)
        else:
            times, rounded = self._add_up(distribution, every, total)
        labels = np.array([CITY], object) if total else label_zones(history.zones)[columns]
        table = pd.DataFrame(label_rows(times, labels) | rounded.name_columns(quantiles))
        if every == "hour" and skipped.any():
            return table[~skipped.ravel().repeat(len(labels))].reset_index(drop=True)
        return table

    def explain(self) -> pd.DataFrame:
        return attribute(self.predictor)

    def find_points(
        self, every: str, predictor: Predictor, without: tuple[str, ...] = ()
    ) -> np.ndarray:
        """The `forecast` column of each zone's days or hours, by a variant of the predictor."""
        medians = np.rint(predictor.predict(without).median)
        if every == "day":
            return medians.ravel()
        by_hour = self._shapes.shares * medians[:, None]
        return round_within_days(by_hour.reshape(-1, medians.shape[1]), 2).ravel()

    @cached_property
    def distribution(self) -> PredictiveDistribution:
        """Its means are rounded here, so that those of every table add up to the same."""
        exact = self.predictor.predict()
        return replace(exact, mean=exact.mean.round(MEAN_DECIMALS))

    @cached_property
    def _hourly_model(self) -> HourlyModel:
        return fit_hourly_model(self.predictor, self.learn_until)

    @cached_property
    def _shapes(self) -> Shapes:
        return self._hourly_model.forecast(np.arange(len(self.predictor.history.zones)))

    def _by_hour(
        self, columns: np.ndarray, total: bool, skipped: np.ndarray, revision: HourlyRevision | None
    ) -> RoundedForecast:
        is_all = len(columns) == len(self.predictor.history.zones)
        shapes = (self._shapes if is_all else self._hourly_model.forecast(columns)).skip(skipped)
        distribution = self.distribution.select(columns)
        means = shapes.shares * distribution.mean[:, None]
        if total:
            city = self._estimate_means(distribution, total)
            shares = means.sum(axis=2, keepdims=True) / np.maximum(city.centre[:, None], 1e-9)
            shapes = replace(self._hourly_model.forecast_total(columns), shares=shares)
            by_day = Estimate(round_totals(city).forecast, city.half_width)
        else:
            by_day = estimate_days(distribution, round_days(distribution).forecast)
        estimate, means = shapes.split(by_day), means.reshape(-1, len(columns))
        if revision:
            hours = list_hours(self.predictor.dates)
            estimate, means = revision.apply(hours, columns, estimate, means)
        means = round_within_days(means, MEAN_DECIMALS)
        return round_hours(estimate, means.sum(axis=1, keepdims=True) if total else means)

    def _estimate_means(self, distribution: PredictiveDistribution, total: bool) -> Estimate:
        estimate = estimate_days(distribution, distribution.mean)
        intervals = self.predictor.model.intervals
        return add_up_zones(estimate, intervals, distribution.leads) if total else estimate

    def _add_up(
        self, distribution: PredictiveDistribution, every: str, total: bool
    ) -> tuple[np.ndarray, RoundedForecast]:
        intervals, dates = self.predictor.model.intervals, self.predictor.dates
        if every == "month":
            _, firsts = np.unique(dates.astype("datetime64[M]"), return_index=True)
            if dates[0].item().day > 1:
                log.info("The first month's total counts its days from %s on", dates[0])
        else:
            firsts = np.arange(0, len(dates), 7 if every == "week" else 1)
        by_lead = intervals.across_city_days if total else intervals.across_days
        together = intervals.interpolate(by_lead, distribution.leads)
        estimate = add_up_days(self._estimate_means(distribution, total), firsts, together)
        return dates[firsts], round_totals(estimate)


def name_zones(table: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """The table with `name` after `mean`. A zone that has no name goes by its id."""
    codes, zones = pd.factorize(table["zone"])
    named = pd.Index([names.get(str(zone), str(zone)) for zone in zones], dtype="str").take(codes)
    table = table.copy(deep=False)
    table.insert(list(table).index("mean") + 1, "name", named)
    return table


def complete_periods(start: dt.date, days: int, every: str) -> int:
    """So many days, and on to the end of their last week or month."""
    if every not in ("week", "month") or not 1 <= days <= MAX_FORECAST_DAYS:
        return days
    if every == "week":
        return days + -days % 7
    first = np.datetime64(start, "D")
    next_month = (first + days - 1).astype("datetime64[M]") + 1
    return int((next_month - first).astype(int))
