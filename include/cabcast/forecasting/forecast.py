"""A forecast, and its tables: by hour, day, week or month, for each zone or the whole city."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.aggregation import Estimate, add_up_days, add_up_zones, estimate_days
from cabcast.forecasting.attribution import attribute
from cabcast.forecasting.bookings.on_hand import OnHand, add_up_columns
from cabcast.forecasting.bookings.pace import BookingPace, find_pace
from cabcast.forecasting.by_hour import HourlyForecast, check_hours
from cabcast.forecasting.distribution import PredictiveDistribution
from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.hourly import HourlyModel, Shapes, fit_hourly_model
from cabcast.forecasting.predictor import Predictor
from cabcast.forecasting.quantiles import EDGES
from cabcast.forecasting.revision import HourlyRevision
from cabcast.forecasting.rounding import (
    MEAN_DECIMALS,
    RoundedForecast,
    find_skipped_hours,
    label_rows,
    list_periods,
    round_days,
    round_totals,
)

PERIODS = ("hour", "day", "week", "month")
CITY = "all"  # the zone of a citywide total
_LARGE_TABLE_ROWS = 5_000_000  # past it, whole numbers and text ids take narrower types


@dataclass(frozen=True)
class Forecast:
    """With bookings, its distributions are those of the demand that is not yet on hand."""

    predictor: Predictor
    learn_until: int
    of_hours: Hyperparameters | None = None  # those of the hours' shapes, if already fitted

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
        times, firsts = list_periods(dates, every)
        hours, is_shown = self.by_hour(timezone, revision), np.ones(len(times), bool)
        if every == "hour":
            check_hours(len(columns), len(dates))
            is_shown = ~hours.is_skipped.ravel()

        def round_zones(zones: np.ndarray) -> RoundedForecast:
            if every == "hour":
                return hours.round_total(zones) if total else hours.round(zones)
            if every == "day" and not total:
                return self.round_days(zones)
            return self._add_up(zones, firsts, total)

        def tabulate(block: slice) -> dict[str, np.ndarray]:
            named = round_zones(columns if total else columns[block]).name_columns(quantiles)
            if is_large:
                whole = [*EDGES, "forecast"] if every == "day" else EDGES
                named |= {name: named[name].astype(np.float32) for name in whole}
            return {name: each.reshape(len(times), -1)[is_shown] for name, each in named.items()}

        labels = np.array([CITY], object) if total else label_zones(history.zones)[columns]
        is_large = len(times) * len(labels) > _LARGE_TABLE_ROWS
        numbers = join_blocks(tabulate, len(labels), len(EDGES) * max(len(times), len(dates)))
        table: dict[str, Any] = label_rows(times[is_shown], labels)
        if is_large and labels.dtype == object:
            codes = np.tile(np.arange(len(labels), dtype=np.int16), is_shown.sum())
            table["zone"] = pd.Categorical.from_codes(codes, pd.Index(labels))
        return pd.DataFrame(table | {n: each.ravel() for n, each in numbers.items()}, copy=False)

    def select_days(self, rows: np.ndarray) -> Self:
        """Some of its days. For all of them it is itself, and keeps what it has worked out."""
        predictor = self.predictor
        if len(rows) == len(predictor.days):
            return self
        origins, days = predictor.origins[rows], predictor.days[rows]
        return replace(self, predictor=replace(predictor, origins=origins, days=days))

    def by_hour(
        self, timezone: str | None, revision: HourlyRevision | None = None
    ) -> HourlyForecast:
        return HourlyForecast(self, find_skipped_hours(self.predictor.dates, timezone), revision)

    def explain(self) -> pd.DataFrame:
        return attribute(self.predictor, self.round_days(self.predictor.zones).forecast)

    def find_points(
        self, every: str, predictor: Predictor, without: tuple[str, ...] = ()
    ) -> np.ndarray:
        """The `forecast` column of each zone's days or hours, by a variant of the predictor."""
        whole = predictor.predict(without)
        rest = self._leave_out_booked(whole, predictor.zones)
        medians = round_days(rest, self.find_on_hand(predictor.zones)).forecast
        if every == "day":
            return medians.ravel()
        return self.by_hour(None).share_out(medians).ravel()

    def round_days(self, zones: np.ndarray) -> RoundedForecast:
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
        return self._find_pace(history.daily[:, None]) if history.order_book else None

    @cached_property
    def hourly_pace(self) -> BookingPace | None:
        """A booking's chance is its day's, so that the hours add up."""
        if not self.pace:
            return None
        pace = self._find_pace(self.predictor.history.require_hourly())
        return replace(pace, chance=self.pace.chance.repeat(24, axis=0))

    @cached_property
    def hourly_model(self) -> HourlyModel:
        return fit_hourly_model(self.predictor, self.learn_until, self.of_hours)

    @cached_property
    def _shapes(self) -> Shapes:
        return self.hourly_model.forecast(self.predictor.zones)

    def _add_up(self, zones: np.ndarray, firsts: np.ndarray, total: bool) -> RoundedForecast:
        predictor, intervals = self.predictor, self.predictor.model.intervals
        by_lead = intervals.across_city_days if total else intervals.across_days
        together = intervals.interpolate(by_lead, predictor.days - predictor.origins)
        by_day = self.estimate_total(zones) if total else self.estimate_zones(zones)
        on_hand = self.find_on_hand(zones, total)
        on_hand = on_hand and on_hand.apply(partial(np.add.reduceat, indices=firsts))
        return round_totals(add_up_days(by_day, firsts, together), on_hand)

    def _predict_rest(self, zones: np.ndarray) -> PredictiveDistribution:
        """The means are rounded before any sum, so that those of every table add up to the same."""
        rest = self._leave_out_booked(self.predictor.select(zones).predict(), zones)
        return replace(rest, mean=rest.mean.round(MEAN_DECIMALS))

    def _leave_out_booked(
        self, whole: PredictiveDistribution, zones: np.ndarray
    ) -> PredictiveDistribution:
        return (
            whole.thin(self.pace.select(zones).find_rest_share(whole.mean, whole.variance))
            if self.pace
            else whole
        )

    def _find_pace(self, demand: np.ndarray) -> BookingPace:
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
        return find_pace(history.order_book, history.days[0], demand, *rows)


def name_zones(table: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """The table with `name` after `mean`. A zone that has no name goes by its id."""
    blocks = [table["zone"].iloc[rows] for rows in split_blocks(len(table), 1)]
    zones = pd.Index(pd.concat([block.drop_duplicates() for block in blocks]).unique())
    # As categories, the names take two bytes a row however long they are.
    named = pd.Categorical(pd.Index([names.get(str(z), str(z)) for z in zones], dtype="str"))
    codes = np.concatenate([named.codes[zones.get_indexer(pd.Index(block))] for block in blocks])
    column = pd.Series(pd.Categorical.from_codes(codes, named.categories), table.index, copy=False)
    table = table.copy(deep=False)
    table.insert(list(table).index("mean") + 1, "name", column)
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
