"""A forecast, and its tables: by hour, day, week or month, for each zone or the whole city."""

import datetime as dt
import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.aggregation import Estimate, add_up_days, add_up_zones, estimate_days
from cabcast.forecasting.attribution import attribute
from cabcast.forecasting.features.events import locate_events
from cabcast.forecasting.features.weather import measure_departures
from cabcast.forecasting.hourly import Shapes, forecast_shapes
from cabcast.forecasting.predictor import PredictiveDistribution, Predictor
from cabcast.forecasting.rounding import (
    RoundedForecast,
    label_rows,
    list_hours,
    round_days,
    round_hours,
    round_totals,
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
        self, every: str = "day", total: bool = False, without: tuple[str, ...] = ()
    ) -> pd.DataFrame:
        """A week or month is dated by its first day. `without` is as for `Predictor.predict`."""
        if every not in PERIODS:
            raise CabcastError(f"--every must be one of {', '.join(PERIODS)}, not {every!r}.")
        distribution = self.predictor.predict(without) if without else self._distribution
        if every == "hour":
            times, rounded = list_hours(self.predictor.dates), self._by_hour(distribution, total)
        elif every == "day" and not total:
            times, rounded = self.predictor.dates, round_days(distribution)
        else:
            times, rounded = self._add_up(distribution, every, total)
        zones = np.array([CITY], object) if total else label_zones(self.predictor.history.zones)
        return pd.DataFrame(label_rows(times, zones) | rounded.name_columns())

    def explain(self) -> pd.DataFrame:
        return attribute(self.predictor)

    def log_assumptions(self) -> None:
        predictor = self.predictor
        history, dates, normals = predictor.history, predictor.dates, predictor.model.normals
        if not np.isfinite(normals[0]).any():
            log.info("The model was trained without weather, so it assumes seasonal normals")
        elif unknown := np.isnan(measure_departures(dates, history.weather, normals)).all(1).sum():
            log.info(
                "The weather is unknown on %d of the %d days, so seasonal normals stand in",
                unknown,
                len(dates),
            )
        for name, (days, _) in locate_events(history, predictor.days[-1] + 1):
            if name not in predictor.learnt_events and days[-1] >= predictor.days[0]:
                log.info(
                    "%r has no earlier date to learn from, so the forecast leaves it out", name
                )

    @cached_property
    def _distribution(self) -> PredictiveDistribution:
        return self.predictor.predict()

    @cached_property
    def _zone_shapes(self) -> Shapes:
        return forecast_shapes(
            self.predictor, self.predictor.history.require_hourly(), self.learn_until
        )

    def _by_hour(self, distribution: PredictiveDistribution, total: bool) -> RoundedForecast:
        if not total:
            by_day = estimate_days(distribution, round_days(distribution).forecast)
            return round_hours(self._zone_shapes.split(by_day))
        city = self._estimate_means(distribution, total)
        hourly = self.predictor.history.require_hourly()
        is_known = np.isfinite(hourly).any(axis=2, keepdims=True)
        hourly = np.where(is_known, np.nansum(hourly, axis=2, keepdims=True), np.nan)
        shapes = forecast_shapes(self.predictor, hourly, self.learn_until)
        return round_hours(shapes.split(Estimate(round_totals(city).forecast, city.half_width)))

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


def complete_periods(start: dt.date, days: int, every: str) -> int:
    """So many days, and on to the end of their last week or month."""
    if every not in ("week", "month") or not 1 <= days <= MAX_FORECAST_DAYS:
        return days
    if every == "week":
        return days + -days % 7
    first = np.datetime64(start, "D")
    next_month = (first + days - 1).astype("datetime64[M]") + 1
    return int((next_month - first).astype(int))
