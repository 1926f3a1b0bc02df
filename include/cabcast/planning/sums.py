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
from cabcast.forecasting.forecast import Forecast
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.hourly import fit_to_busiest
from cabcast.forecasting.model import Model
from cabcast.forecasting.rounding import (
    flatten,
    is_skipped_time,
    label_rows,
    list_periods,
    round_days,
)
from cabcast.planning.areas import Areas
from cabcast.planning.calibration import Calibration, Expected, calibrate
from cabcast.planning.shifts import HOURS, Shifts, read_steps, require_hours

LOOK_BACK_DAYS = 112

_FEWEST_DAYS = 14  # before the first origin of the look back
_MEAN_ABOVE_MEDIAN = 1 / 6  # of a Poisson count
_BANDS = (0.8, 0.95)


@dataclass(frozen=True)
class AreaSteps:
    """Mean pickups as days × steps × areas, in the layout of `Shifts.extend`."""

    days: np.ndarray  # numbered from the history's first
    mean: np.ndarray
    day_error: np.ndarray  # days × areas: the model's standard deviation, as a share of the day
    on_hand: OnHand | None = None  # the part of `mean` that is booked already

    def expect(self, mean: np.ndarray, shifts: Shifts) -> Expected:
        """`mean` is a part of each shift. Its variance is counting noise and the day's error.

        The booked share has neither, but only the variance of cancellations.
        """
        rest, of_bookings = mean, np.zeros(1)
        if self.on_hand:
            part = mean / np.maximum(shifts.reduce(self.mean), 1e-9)
            booked = self.on_hand.apply(lambda values: shifts.reduce(values) * part)
            rest, of_bookings = np.maximum(mean - booked.mean, 0), booked.variance
        return Expected(mean, np.sqrt(rest + (self.day_error[:, None] * rest) ** 2 + of_bookings))


class ZoneSteps:
    """A forecast's means as days × steps × zones, which can be added up by any areas."""

    def __init__(self, forecast: Forecast, of: "AreaForecaster") -> None:
        self.days, self.shifts = forecast.predictor.days, of.shifts
        self.leads, self.intervals = self.days - forecast.predictor.origins, of.model.intervals
        self.by_day = forecast.estimate_zones()
        self.unbooked, pace = self.by_day.centre[:, None], forecast.pace
        if of.shifts.is_hourly:
            hours = forecast.by_hour(of.timezone, of.revision).find_means()
            self.unbooked, pace = hours.reshape(len(self.days), 24, -1), forecast.hourly_pace
        self.on_hand = pace.on_hand if pace else None

    def add_up(
        self, areas: Areas, weights: np.ndarray | float = 1, days: int | None = None
    ) -> AreaSteps:
        """Of the first `days`, by default all. `weights` are days × 1 × zones."""
        errors = []
        for zones in areas.members:
            own = Estimate(self.by_day.centre[:, zones], self.by_day.half_width[:, zones])
            day = add_up_zones(own, self.intervals, self.leads)
            errors.append(day.half_width[..., 0] / NORMAL_HALF_WIDTHS[0] / day.centre.clip(1e-9))

        def lay_out(values: np.ndarray) -> np.ndarray:
            by_zone = values.reshape(self.unbooked.shape) * weights
            return self.shifts.extend(areas.add_up(by_zone))[:days]

        on_hand = self.on_hand and self.on_hand.apply(lay_out)
        mean = lay_out(self.unbooked) + (on_hand.mean if on_hand else 0)
        return AreaSteps(self.days[:days], mean, np.hstack(errors)[:days].clip(max=1), on_hand)


@dataclass(frozen=True)
class AreaForecaster:
    """Apart from the revision, it learns only from the days before `start`."""

    model: Model
    history: History
    areas: Areas
    shifts: Shifts
    start: dt.date
    timezone: str | None
    revision: HourlyRevision | None = None  # of an unfinished day, which moves the coming hours
    # By the number of days ahead, or None for the past. `regroup` shares these caches.
    _forecasts: dict[int, Forecast] = field(default_factory=dict)
    _steps: dict[int | None, ZoneSteps] = field(default_factory=dict)

    def regroup(self, areas: Areas) -> "AreaForecaster":
        return replace(self, areas=areas)

    @cached_property
    def learn_until(self) -> int:
        is_before = self.history.days < np.datetime64(self.start)
        return int(np.flatnonzero(self.history.is_known & is_before).max(initial=0))

    def predict(self, origins: np.ndarray, days: np.ndarray) -> Forecast:
        forecast = self.model.predict(self.history, origins, days, self.learn_until)
        return replace(forecast, of_hours=self._of_hours)

    def predict_zones(self, days: int) -> Forecast:
        """So many days from the start, and one more if a night shift ends in it."""
        if days not in self._forecasts:
            length = days + (self.shifts.crosses_midnight and days > 0)
            if self.shifts.is_hourly:
                check_hours(len(self.history.zones), length)
            forecast = self.model.predict_ahead(self.history, self.start, length)
            self._forecasts[days] = replace(forecast, of_hours=self._of_hours)
        return self._forecasts[days]

    def predict_ahead(self, days: int) -> AreaSteps:
        if days not in self._steps:
            self._steps[days] = ZoneSteps(self.predict_zones(days), self)
        return self._steps[days].add_up(self.areas, days=days)

    @cached_property
    def past(self) -> AreaSteps:
        """The look back's weeks, each as it would have been forecast before it began."""
        known = np.flatnonzero(self.history.is_known[: self.learn_until + 1])
        first = known[min(_FEWEST_DAYS, len(known) - 1)]
        days = np.arange(max(first, self.learn_until + 1 - LOOK_BACK_DAYS), self.learn_until + 1)
        weeks = days - (days - days[0]) % 7
        origins = known[np.maximum(np.searchsorted(known, weeks) - 1, 0)]
        if None not in self._steps:
            self._steps[None] = ZoneSteps(self.predict(origins, days), self)
        return self._steps[None].add_up(self.areas, np.isfinite(self.history.daily[days, None]))

    def read_past(self, history: History) -> np.ndarray:
        """What happened on the days of `past`, in its layout. Unknown zones are left out."""
        days = self.past.days - (history.days[0] - self.history.days[0]).astype(int)
        is_known = np.isfinite(self.history.daily[self.past.days, None])
        steps = np.where(is_known, read_steps(history, self.shifts, days), 0)
        return self.shifts.extend(self.areas.add_up(steps))

    def tabulate(
        self, steps: AreaSteps, every: str = "day", quantiles: Sequence[float] = ()
    ) -> pd.DataFrame:
        expected = steps.expect(self.shifts.reduce(steps.mean), self.shifts)
        widths = np.stack([self._calibration.find_half_width(expected, s) for s in _BANDS], -1)
        # A band of whole numbers includes its edges, which adds a half at each end.
        widths = np.maximum(widths - 0.5, 0).reshape(-1, len(self.areas.ids), len(_BANDS))
        estimate = Estimate(expected.mean.reshape(widths.shape[:2]), widths)
        dates, leads = self.find_dates(steps), steps.days - self.learn_until
        booked = {"booked": self.shifts.reduce(steps.on_hand.booked)} if steps.on_hand else {}
        if every not in ("hour", "day"):
            firsts, intervals = list_periods(dates, every)[1], self.model.intervals
            correlation = intervals.interpolate(intervals.across_city_days, leads)
            estimate, dates = add_up_days(estimate, firsts, correlation), dates[firsts]
            booked = {name: np.add.reduceat(counts, firsts) for name, counts in booked.items()}
        median = np.maximum(estimate.centre - _MEAN_ABOVE_MEDIAN, 0)
        rounded = round_days(PredictiveDistribution(median, estimate.centre, estimate.edges))
        table = self.label(dates).assign(**flatten(rounded | booked, quantiles))
        table.insert(list(table).index("mean") + 1, "name", self.areas.name_rows(len(table)))
        return table

    def find_dates(self, steps: AreaSteps) -> np.ndarray:
        return self.history.days[0] + steps.days.astype("m8[D]")

    def label(self, dates: np.ndarray) -> pd.DataFrame:
        """The columns `date` (or `time`), `shift` if there are any, and `zone`."""
        times = list_hours(dates) if self.shifts is HOURS else dates.repeat(len(self.shifts.spans))
        table = pd.DataFrame(label_rows(times, label_zones(self.areas.ids)))
        if self.shifts.is_hourly and self.shifts is not HOURS:
            labels = self.shifts.labels.repeat(len(self.areas.ids))
            table.insert(1, "shift", np.tile(labels, len(dates)))
        return table

    def drop_skipped_hours(self, table: pd.DataFrame) -> pd.DataFrame:
        """Without the rows of an hour that the clock skips. The others keep their index."""
        if self.shifts is not HOURS:
            return table
        return table[~is_skipped_time(table["time"].to_numpy(), self.timezone)]

    @cached_property
    def _of_hours(self) -> Hyperparameters | None:
        """The hourly process's hyperparameters, fitted once for all forecasts."""
        if not self.shifts.is_hourly:
            return None
        require_hours(self.history)
        last = np.array([self.learn_until])
        plain = msgspec.structs.replace(self.model, hyperparameters={})  # It needs no daily factor.
        predictor = plain.predict(self.history, last, last + 1, self.learn_until).predictor
        return fit_to_busiest(predictor)

    @cached_property
    def _calibration(self) -> Calibration:
        expected = self.past.expect(self.shifts.reduce(self.past.mean), self.shifts)
        return calibrate(expected, self.shifts.reduce(self.read_past(self.history)))
