"""What a user asks to have forecast, and the tables that answer it."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cabcast.core.clock import STEP_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup
from cabcast.forecasting.by_hour import HourlyRevision, check_hours
from cabcast.forecasting.explanation import BOOKINGS, ORDINARY, Part, explain_days, explain_hours
from cabcast.forecasting.forecast import STEPS, Forecast, check_period, complete_periods, name_zones
from cabcast.forecasting.intraday.registry import LatestSteps, revise_hours
from cabcast.forecasting.model import Model, find_last_known_day
from cabcast.forecasting.rounding import MEAN_DECIMALS, list_periods
from cabcast.planning.areas import choose_areas
from cabcast.planning.shifts import Shifts, choose_shifts
from cabcast.planning.steps import Steps, find_steps
from cabcast.planning.sums import AreaForecaster
from cabcast.store.dataset import Dataset
from cabcast.tables import ReadOptions, TableSource
from cabcast.tables.text import list_columns

log = logging.getLogger(__name__)

DEFAULT_DAYS = 7

Zones = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class Request:
    """The arguments of `cabcast.forecast` that shape its table."""

    days: int = DEFAULT_DAYS
    every: str | None = None
    total: bool = False
    in_zone: list[Any] = field(default_factory=list)
    quantiles: list[float] = field(default_factory=list)
    by: "TableSource | None" = None
    shifts: str | Sequence[str] | None = None
    options: ReadOptions | None = None

    @property
    def period(self) -> str:
        """What is forecast. Shorter steps are then shared out of the hours."""
        return "hour" if self.step_seconds else self.every or "day"

    @property
    def step_seconds(self) -> int | None:
        return STEP_SECONDS[self.every] if self.every in STEPS else None

    @property
    def is_by_zone(self) -> bool:
        return self.by is None and self.shifts is None

    @property
    def spans(self) -> Shifts:
        check_period(self.period)
        return choose_shifts(self.shifts, self.every or "day")


@dataclass(frozen=True)
class Outlook:
    model: Model
    data: Dataset
    start: dt.date
    request: Request
    latest: LatestSteps | None = None

    def forecast(self) -> pd.DataFrame:
        request, data = self.request, self.data
        steps = self._find_steps(self.by_zone, step) if (step := request.step_seconds) else None
        if request.is_by_zone:
            table = self.by_zone.table(
                request.period,
                request.total,
                zones=self._zones,
                quantiles=request.quantiles,
                timezone=data.timezone,
                revision=self._revision,
            )
            table = name_zones(table, data.names_by_id)
        else:
            table = self.by_area.forecast(request.days, request.period, request.quantiles)
        self._log_lead()
        table = steps.split(table, request.quantiles) if steps else table
        return self._restore_unit(table, "forecast")

    def explain(self) -> pd.DataFrame:
        """A cause that makes no difference to a figure has no row for it."""
        forecaster, spans = self.by_area, self.request.spans
        forecast = forecaster.predict_zones(self._length)
        if spans.is_hourly:
            parts = explain_hours(forecast, self.data.timezone, self._revision)
        else:
            parts = explain_days(forecast).parts
        dates = forecast.predictor.dates[: self._length]
        firsts = list_periods(dates, self.request.period)[1]

        labels = forecaster.label(dates[firsts])
        is_shown = forecaster.find_shown_rows(labels)
        steps = self._find_steps(forecast, step) if (step := self.request.step_seconds) else None
        labels = steps.label(labels[is_shown]) if steps else labels[is_shown]

        def add_up(part: Part) -> np.ndarray:
            by_shift = spans.reduce(spans.extend(forecaster.areas.add_up(part.pickups)))
            sums = np.add.reduceat(by_shift[: self._length], firsts).ravel()[is_shown]
            return steps.share(sums, part.kind == BOOKINGS).ravel() if steps else sums

        sums: dict[str, np.ndarray] = {}
        for part in parts:
            is_taken = part.name != part.kind and part.name in (*ORDINARY, "weather", "bookings")
            name = f"{part.name} ({part.kind})" if is_taken else part.name
            sums[name] = sums.get(name, 0) + add_up(part)
        pickups = np.column_stack([*sums.values()])
        # Rounding the running sum keeps the parts adding up to the mean.
        pickups = np.diff(pickups.cumsum(axis=1).round(MEAN_DECIMALS), prepend=0).round(
            MEAN_DECIMALS
        )
        rows, columns = np.nonzero((pickups != 0) | np.isin([*sums], ORDINARY))
        table = labels.iloc[rows].assign(
            part=np.array([*sums], object)[columns],
            pickups=pickups[rows, columns] + 0.0,
            name=np.array(forecaster.areas.names, object)[rows % len(forecaster.areas.names)],
        )
        self._log_lead()
        return self._restore_unit(table, "pickups")

    @cached_property
    def by_zone(self) -> Forecast:
        """The zones' days behind the table."""
        if self.request.is_by_zone:
            self._revision  # noqa: B018  It refuses too many hours before the work begins.
            return self.model.predict_ahead(self.data.history, self.start, self._length)
        return self.by_area.predict_zones(self._length).select_days(np.arange(self._length))

    @cached_property
    def by_area(self) -> AreaForecaster:
        request, data = self.request, self.data
        areas = choose_areas(
            request.by,
            data.history.zones,
            data.names,
            request.options,
            request.in_zone,
            request.total,
        )
        return AreaForecaster(
            self.model,
            data.history,
            areas,
            request.spans,
            self.start,
            data.timezone,
            self._revision,
        )

    @property
    def _length(self) -> int:
        return complete_periods(self.start, self.request.days, self.request.period)

    @cached_property
    def _zones(self) -> list[str] | None:
        history, lookup = (
            self.data.history,
            ZoneLookup(self.data.history.zones, self.data.names_by_id),
        )
        for written in self.request.in_zone:
            if lookup.find(str(written)) not in history.zones:
                raise CabcastError(
                    f"{history.service} has no zone {str(written)!r}. Give {option('in-zone')} an "
                    f"id or a name of these: {list_columns(history.zones)}."
                )
        return [lookup.find(str(written)) for written in self.request.in_zone] or None

    @cached_property
    def _revision(self) -> HourlyRevision | None:
        if not self.request.spans.is_hourly:
            return None
        zones = self._zones if self.request.is_by_zone else None
        check_hours(len(zones or self.data.history.zones), min(self._length, MAX_FORECAST_DAYS))
        return revise_hours(self.data.history, self.start, self.latest)

    def _find_steps(self, forecast: Forecast, seconds: int) -> Steps:
        """The data has its steps."""
        assert self.data.fine
        demand = self.data.fine.coarsen(seconds)
        demand = replace(demand, pickups=demand.pickups / self.data.unit)
        check_hours(len(self.data.history.zones), self._length, demand.steps_per_day)
        hourly = forecast.by_hour(self.data.timezone, self._revision)
        return find_steps(hourly, demand, self.by_area.areas)

    def _log_lead(self) -> None:
        last_known = find_last_known_day(self.data.history.until(self.start - dt.timedelta(1)))
        lead, days = (self.start - last_known).days, self.request.days
        ahead = (
            f"{lead} to {lead + days - 1} days" if days > 1 else f"{lead} day" + "s" * (lead > 1)
        )
        log.info(
            "From %s: %s ahead of the demand, which is known to %s", self.start, ahead, last_known
        )

    def _restore_unit(self, table: pd.DataFrame, first: str) -> pd.DataFrame:
        """From usual trips back to the measure. The table is changed in place."""
        if self.data.unit != 1:
            decimals = 2 if self.data.unit > 1 else MEAN_DECIMALS  # money is in cents
            for name in table.iloc[:0].loc[:, first:].select_dtypes("number"):
                table[name] = (table[name] * self.data.unit).round(decimals)
        return table.reset_index(drop=True) if first == "pickups" else table


def as_list(given: Any) -> list[Any]:
    if isinstance(given, list | tuple | set | range | np.ndarray | pd.Series | pd.Index):
        return list(given)
    return [] if given is None else [given]
