"""Forecasts by area and shift. Means are the sums of the zones' hours; bands are calibrated."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec
import numpy as np
import pandas as pd

from cabcast.core.clock import list_hours
from cabcast.core.history import History
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.bookings import OnHand
from cabcast.forecasting.by_hour import HourlyRevision, check_hours
from cabcast.forecasting.distribution import (
    NORMAL_HALF_WIDTHS,
    Estimate,
    PredictiveDistribution,
    add_up_days,
    add_up_zones,
)
from cabcast.forecasting.forecast import Forecast, complete_periods
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.hourly import fit_to_busiest
from cabcast.forecasting.model import Model
from cabcast.forecasting.rounding import (
    find_skipped_hours,
    flatten,
    label_rows,
    list_periods,
    round_days,
)
from cabcast.planning.areas import Areas
from cabcast.planning.calibration import Calibration, Expected, calibrate
from cabcast.planning.shifts import HOURS, Shifts, read_steps, require_hours
from cabcast.store.catalog import Span
from cabcast.store.spans import to_seconds

LOOK_BACK_DAYS = 112

_FEWEST_DAYS = 14  # before the first origin of the look back
_MEAN_ABOVE_MEDIAN = 1 / 6  # of a Poisson count
_BANDS = (0.8, 0.95)


@dataclass(frozen=True)
class AreaSteps:
    """The days' mean pickups as days × steps × areas, as `Shifts.extend` gives them."""

    days: np.ndarray  # numbered from the history's first
    mean: np.ndarray
    day_error: np.ndarray  # days × areas: the model's own deviation, as a share of the day
    on_hand: OnHand | None = None  # the part of `mean` that is booked already

    @property
    def tables(self) -> list[np.ndarray]:
        return [self.mean, *(vars(self.on_hand).values() if self.on_hand else ())]

    def __getitem__(self, rows: np.ndarray | slice) -> "AreaSteps":
        on_hand = self.on_hand and self.on_hand.apply(lambda values: values[rows])
        return AreaSteps(self.days[rows], self.mean[rows], self.day_error[rows], on_hand)

    def expect(self, mean: np.ndarray, shifts: Shifts) -> Expected:
        """For a part of each shift: its counting noise, and its share of the day's error.

        What is booked has neither, but only the chance that it is called off.
        """
        rest, of_bookings = mean, np.zeros(1)
        if self.on_hand:
            part = mean / np.maximum(shifts.reduce(self.mean), 1e-9)
            booked = self.on_hand.apply(lambda values: shifts.reduce(values) * part)
            rest, of_bookings = np.maximum(mean - booked.mean, 0), booked.variance
        return Expected(mean, np.sqrt(rest + (self.day_error[:, None] * rest) ** 2 + of_bookings))


@dataclass(frozen=True)
class _ZoneSteps:
    """A forecast, before its zones are added up."""

    days: np.ndarray
    leads: np.ndarray
    by_day: Estimate
    means: np.ndarray  # days × steps × zones, less the bookings on hand
    on_hand: OnHand | None


@dataclass(frozen=True)
class AreaForecaster:
    """All that it learns comes from the days before `start`, but for the revision."""

    model: Model
    history: History
    areas: Areas
    shifts: Shifts
    start: dt.date
    timezone: str | None
    revision: HourlyRevision | None = None  # of an unfinished day, which moves the coming hours
    _ahead: dict[int, Forecast] = field(default_factory=dict)
    _by_zone: dict[int | None, _ZoneSteps] = field(default_factory=dict)  # None is the past

    def regroup(self, areas: Areas) -> "AreaForecaster":
        """For other areas. The two share their forecasts of the zones."""
        return replace(self, areas=areas)

    @cached_property
    def learn_until(self) -> int:
        is_before = self.history.days < np.datetime64(self.start)
        return int(np.flatnonzero(self.history.is_known & is_before).max(initial=0))

    @property
    def look_back(self) -> Span:
        """It holds the days of `past`."""
        end = self.history.days[self.learn_until] + 1
        return to_seconds((end - LOOK_BACK_DAYS).item()), to_seconds(end.item())

    def predict_zones(self, days: int) -> Forecast:
        """So many days from the start, and the next if a night shift ends in it. Made once."""
        if days not in self._ahead:
            length = days + (self.shifts.crosses_midnight and days > 0)
            if self.shifts.is_hourly:
                check_hours(len(self.history.zones), length)
            forecast = self.model.predict_ahead(self.history, self.start, length)
            self._ahead[days] = replace(forecast, of_hours=self._of_hours)
        return self._ahead[days]

    def predict_ahead(self, days: int) -> AreaSteps:
        if days not in self._by_zone:
            self._by_zone[days] = self._read_zones(self.predict_zones(days))
        return self._add_up(self._by_zone[days])[:days]

    def predict(self, origins: np.ndarray, days: np.ndarray) -> Forecast:
        forecast = self.model.predict(self.history, origins, days, self.learn_until)
        return replace(forecast, of_hours=self._of_hours)

    def add_up(self, forecast: Forecast, weights: np.ndarray | float = 1) -> AreaSteps:
        """`weights` are days × 1 × zones. A night's second half comes from the next row."""
        return self._add_up(self._read_zones(forecast), weights)

    def read_past(self, history: History) -> np.ndarray:
        """What happened on the days of `past`, in its layout. Unknown zones are left out."""
        days = self.past.days - (history.days[0] - self.history.days[0]).astype(int)
        steps = read_steps(history, self.shifts, days)
        known = np.where(self._is_known[self.past.days, None], steps, 0)
        return self.shifts.extend(self.areas.add_up(known))

    @cached_property
    def past(self) -> AreaSteps:
        """The last weeks, each as it would have been forecast before it began."""
        known = np.flatnonzero(self.history.is_known[: self.learn_until + 1])
        first = known[min(_FEWEST_DAYS, len(known) - 1)]
        days = np.arange(max(first, self.learn_until + 1 - LOOK_BACK_DAYS), self.learn_until + 1)
        weeks = days - (days - days[0]) % 7
        origins = known[np.maximum(np.searchsorted(known, weeks) - 1, 0)]
        if None not in self._by_zone:
            self._by_zone[None] = self._read_zones(self.predict(origins, days))
        return self._add_up(self._by_zone[None], self._is_known[days, None])

    def estimate(self, steps: AreaSteps) -> Estimate:
        """As (days and shifts) × areas."""
        expected = steps.expect(self.shifts.reduce(steps.mean), self.shifts)
        widths = np.stack([self._calibration.find_half_width(expected, s) for s in _BANDS], -1)
        # A band of whole numbers holds its edges, which adds a half at each end.
        widths = np.maximum(widths - 0.5, 0).reshape(-1, len(self.areas.ids), len(_BANDS))
        return Estimate(expected.mean.reshape(widths.shape[:2]), widths)

    def forecast(self, days: int, every: str, quantiles: Sequence[float] = ()) -> pd.DataFrame:
        steps = self.predict_ahead(complete_periods(self.start, days, every))
        return self.drop_skipped_hours(self.tabulate(steps, every, quantiles))

    def tabulate(
        self, steps: AreaSteps, every: str = "day", quantiles: Sequence[float] = ()
    ) -> pd.DataFrame:
        estimate, dates = self.estimate(steps), self.history.days[0] + steps.days
        leads = steps.days - self.learn_until
        booked = self.shifts.reduce(steps.on_hand.booked) if steps.on_hand else None
        if every not in ("hour", "day"):
            firsts, intervals = list_periods(dates, every)[1], self.model.intervals
            together = intervals.interpolate(intervals.across_city_days, leads)
            estimate, dates = add_up_days(estimate, firsts, together), dates[firsts]
            booked = None if booked is None else np.add.reduceat(booked, firsts)
        median = np.maximum(estimate.centre - _MEAN_ABOVE_MEDIAN, 0)
        rounded = round_days(PredictiveDistribution(median, estimate.centre, estimate.edges))
        rounded |= {} if booked is None else {"booked": booked}
        table = self.label(dates).assign(**flatten(rounded, quantiles))
        names = np.resize(np.array(self.areas.names, object), len(table))
        table.insert(list(table).index("mean") + 1, "name", names)
        return table

    def label(self, dates: np.ndarray) -> pd.DataFrame:
        """The columns `date` (or `time`), `shift` if there are any, and `zone`."""
        times = list_hours(dates) if self.shifts is HOURS else dates.repeat(len(self.shifts.spans))
        table = pd.DataFrame(label_rows(times, label_zones(self.areas.ids)))
        if self.shifts.is_hourly and self.shifts is not HOURS:
            labels = self.shifts.labels.repeat(len(self.areas.ids))
            table.insert(1, "shift", np.tile(labels, len(dates)))
        return table

    def drop_skipped_hours(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[self.find_shown_rows(table)].reset_index(drop=True)

    def find_shown_rows(self, table: pd.DataFrame) -> np.ndarray:
        """All but those of an hour that the clock skips."""
        if self.shifts is not HOURS:
            return np.ones(len(table), bool)
        dates = np.unique(table["time"].to_numpy().astype("datetime64[D]"))
        skipped = list_hours(dates)[find_skipped_hours(dates, self.timezone).ravel()]
        return ~table["time"].isin(skipped.astype("datetime64[s]")).to_numpy()

    @cached_property
    def _of_hours(self) -> Hyperparameters | None:
        """Fitted once, for all of its forecasts."""
        if not self.shifts.is_hourly:
            return None
        require_hours(self.history)
        last = np.array([self.learn_until])
        plain = msgspec.structs.replace(self.model, hyperparameters={})  # It needs no daily factor.
        predictor = plain.predict(self.history, last, last + 1, self.learn_until).predictor
        return fit_to_busiest(predictor)

    @cached_property
    def _is_known(self) -> np.ndarray:
        return np.isfinite(self.history.daily)

    @cached_property
    def _calibration(self) -> Calibration:
        expected = self.past.expect(self.shifts.reduce(self.past.mean), self.shifts)
        return calibrate(expected, self.shifts.reduce(self.read_past(self.history)))

    def _read_zones(self, forecast: Forecast) -> _ZoneSteps:
        by_day, predictor = forecast.estimate_zones(), forecast.predictor
        means, pace = by_day.centre[:, None], forecast.pace
        if self.shifts.is_hourly:
            means = forecast.by_hour(self.timezone, self.revision).find_means()
            means, pace = means.reshape(-1, 24, means.shape[1]), forecast.hourly_pace
        leads = predictor.days - predictor.origins
        return _ZoneSteps(predictor.days, leads, by_day, means, pace.on_hand if pace else None)

    def _add_up(self, steps: _ZoneSteps, weights: np.ndarray | float = 1) -> AreaSteps:
        errors = []
        for zones in self.areas.members:
            own = Estimate(steps.by_day.centre[:, zones], steps.by_day.half_width[:, zones])
            day = add_up_zones(own, self.model.intervals, steps.leads)
            errors.append(day.half_width[..., 0] / NORMAL_HALF_WIDTHS[0] / day.centre.clip(1e-9))

        def lay_out(values: np.ndarray) -> np.ndarray:
            by_zone = values.reshape(steps.means.shape) * weights
            return self.shifts.extend(self.areas.add_up(by_zone))

        on_hand = steps.on_hand and steps.on_hand.apply(lay_out)
        whole = lay_out(steps.means) + on_hand.mean if on_hand else lay_out(steps.means)
        return AreaSteps(steps.days, whole, np.hstack(errors).clip(max=1), on_hand)
