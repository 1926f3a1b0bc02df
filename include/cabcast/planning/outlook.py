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
from cabcast.forecasting.by_hour import HourlyRevision, check_hours
from cabcast.forecasting.explanation import BOOKINGS, ORDINARY, explain_days, explain_hours
from cabcast.forecasting.forecast import STEPS, Forecast, check_period, complete_periods, name_zones
from cabcast.forecasting.intraday.registry import LatestSteps, revise_hours
from cabcast.forecasting.model import Model, find_last_known_day
from cabcast.forecasting.rounding import MEAN_DECIMALS, list_periods
from cabcast.planning.areas import Areas, choose_areas
from cabcast.planning.shifts import HOURS, WHOLE_DAYS, Shifts, parse_shifts
from cabcast.planning.steps import Steps, find_steps, round_parts
from cabcast.planning.sums import AreaForecaster
from cabcast.store.dataset import Dataset
from cabcast.tables import ReadOptions, TableSource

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
        """The shifts. Without any, the day or each of its hours stands for one."""
        check_period(self.period)
        if self.shifts is None:
            return HOURS if self.period == "hour" else WHOLE_DAYS
        if self.period != "day":
            raise CabcastError(
                f"{option('shifts')} gives a row for each day's shift. Leave out "
                f"{option('every', self.every)}."
            )
        return parse_shifts(self.shifts)


@dataclass(frozen=True)
class Outlook:
    model: Model
    data: Dataset
    start: dt.date
    request: Request
    latest: LatestSteps | None = None

    def forecast(self) -> pd.DataFrame:
        request, data = self.request, self.data
        steps = self._find_steps(self.by_zone) if request.step_seconds else None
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
            ahead = self.by_area.predict_ahead(self._length)
            table = self.by_area.tabulate(ahead, request.period, request.quantiles)
            table = self.by_area.drop_skipped_hours(table).reset_index(drop=True)
        return self._finish(steps.split(table, request.quantiles) if steps else table, "forecast")

    def explain(self) -> pd.DataFrame:
        """A cause that makes no difference to a figure has no row for it."""
        forecaster, spans = self.by_area, self.request.spans
        forecast = forecaster.predict_zones(self._length)
        if spans.is_hourly:
            parts = explain_hours(forecast, self.data.timezone, self._revision)
        else:
            parts = explain_days(forecast).parts
        dates = forecast.predictor.dates[: self._length]
        steps = self._find_steps(forecast) if self.request.step_seconds else None
        firsts = list_periods(dates, self.request.period)[1]
        labels = forecaster.drop_skipped_hours(forecaster.label(dates[firsts]))

        sums: dict[str, np.ndarray] = {}
        for part in parts:
            by_shift = spans.reduce(spans.extend(forecaster.areas.add_up(part.pickups)))
            own = np.add.reduceat(by_shift[: self._length], firsts).ravel()[labels.index]
            own = steps.share(own, part.kind == BOOKINGS).ravel() if steps else own
            is_taken = part.name != part.kind and part.name in (*ORDINARY, "weather", "bookings")
            name = f"{part.name} ({part.kind})" if is_taken else part.name
            sums[name] = sums.get(name, 0) + own
        pickups = round_parts(np.column_stack([*sums.values()]), MEAN_DECIMALS) + 0.0  # not -0.0
        rows, columns = np.nonzero((pickups != 0) | np.isin([*sums], ORDINARY))
        table = (steps.label(labels) if steps else labels).iloc[rows].reset_index(drop=True)
        table["part"], table["pickups"] = np.array([*sums], object)[columns], pickups[rows, columns]
        table["name"] = forecaster.areas.name_rows(len(pickups))[rows]
        return self._finish(table, "pickups")

    @cached_property
    def by_zone(self) -> Forecast:
        """The zones' days behind the table."""
        if self.request.is_by_zone:
            self._revision  # noqa: B018  It refuses too many hours before the work begins.
            return self.model.predict_ahead(self.data.history, self.start, self._length)
        return self.by_area.predict_zones(self._length).select_days(np.arange(self._length))

    @cached_property
    def by_area(self) -> AreaForecaster:
        history, spans, timezone = self.data.history, self.request.spans, self.data.timezone
        return AreaForecaster(
            self.model, history, self._areas, spans, self.start, timezone, self._revision
        )

    @property
    def _length(self) -> int:
        return complete_periods(self.start, self.request.days, self.request.period)

    @cached_property
    def _areas(self) -> Areas:
        asked, zones, names = self.request, self.data.history.zones, self.data.names
        return choose_areas(asked.by, zones, names, asked.options, asked.in_zone, asked.total)

    @property
    def _zones(self) -> list[str] | None:
        """Those that a table by zone is limited to."""
        if not (self.request.in_zone and self.request.is_by_zone):
            return None
        return [self.data.history.zones[index] for index in np.concatenate(self._areas.members)]

    @cached_property
    def _revision(self) -> HourlyRevision | None:
        if not self.request.spans.is_hourly:
            return None
        zones = self._zones or self.data.history.zones
        check_hours(len(zones), min(self._length, MAX_FORECAST_DAYS))
        return revise_hours(self.data.history, self.start, self.latest)

    def _find_steps(self, forecast: Forecast) -> Steps:
        assert self.data.fine
        demand = self.data.fine.coarsen(STEP_SECONDS[str(self.request.every)])
        demand = replace(demand, pickups=demand.pickups / self.data.unit)
        check_hours(len(self.data.history.zones), self._length, demand.steps_per_day)
        return find_steps(forecast.by_hour(self.data.timezone, self._revision), demand, self._areas)

    def _finish(self, table: pd.DataFrame, first_figure: str) -> pd.DataFrame:
        """Log how far ahead the table is, and convert its figures from trips to the measure."""
        known = find_last_known_day(self.data.history.until(self.start - dt.timedelta(1)))
        lead, days = (self.start - known).days, self.request.days
        span = f"{lead} to {lead + days - 1}" if days > 1 else str(lead)
        ahead = "1 day" if span == "1" else f"{span} days"
        log.info("From %s: %s ahead of the demand, which is known to %s", self.start, ahead, known)
        if self.data.unit != 1:
            decimals = 2 if self.data.unit > 1 else MEAN_DECIMALS  # money is in cents
            for name in table.iloc[:0].loc[:, first_figure:].select_dtypes("number"):
                table[name] = (table[name] * self.data.unit).round(decimals)
        return table


def as_list(given: Any) -> list[Any]:
    if isinstance(given, list | tuple | set | range | np.ndarray | pd.Series | pd.Index):
        return list(given)
    return [] if given is None else [given]
