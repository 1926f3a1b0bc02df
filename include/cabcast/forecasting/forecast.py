"""A forecast, and its tables: by the hour, the day or longer, for each zone or the whole city."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.wording import option
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.by_hour import HourlyForecast, HourlyRevision, check_hours
from cabcast.forecasting.daily import DailyForecast
from cabcast.forecasting.predictor import Predictor
from cabcast.forecasting.quantiles import EDGES
from cabcast.forecasting.rounding import (
    MONTHS_IN,
    Figures,
    find_period_ends,
    find_skipped_hours,
    flatten,
    label_rows,
    list_periods,
    round_days,
)

STEPS = ("15min", "30min")  # `planning/steps.py` shares the hours among these
PERIODS = ("hour", "day", "week", *MONTHS_IN)
CITY = "all"  # the zone of a citywide total
_LARGE_TABLE_ROWS = 5_000_000  # past it, whole numbers and text ids take narrower types


@dataclass(frozen=True)
class Forecast(DailyForecast):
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
        """A longer period is dated by its first day. A total is that of `zones`, by default all.

        An hour that the clock of `timezone` skips has no row. `revision` moves hours only.
        """
        check_period(every)
        history, dates = self.predictor.history, self.predictor.dates
        columns = np.flatnonzero(np.isin(history.zones, history.zones if zones is None else zones))
        times, firsts = list_periods(dates, every)
        hours, is_shown = self.by_hour(timezone, revision), np.ones(len(times), bool)
        if every == "hour":
            check_hours(len(columns), len(dates))
            is_shown = ~hours.is_skipped.ravel()

        def round_zones(zones: np.ndarray) -> Figures:
            if every == "hour":
                return hours.round_total(zones) if total else hours.round(zones)
            if every == "day" and not total:
                return self.round_days(zones)
            return self.add_up(zones, firsts, total)

        def tabulate(block: slice) -> dict[str, np.ndarray]:
            named = flatten(round_zones(columns if total else columns[block]), quantiles)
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

    def by_hour(
        self, timezone: str | None, revision: HourlyRevision | None = None
    ) -> HourlyForecast:
        return HourlyForecast(self, find_skipped_hours(self.predictor.dates, timezone), revision)

    def find_normals(self, every: str, forecasts: np.ndarray) -> np.ndarray:
        """What this `forecast` column would be in normal weather."""
        has_weather = self.predictor.timeline.weather.any()
        return self.find_points(every, self.predictor, ("weather",)) if has_weather else forecasts

    def find_points(
        self, every: str, predictor: Predictor, without: tuple[str, ...] = ()
    ) -> np.ndarray:
        """The `forecast` column of each zone's days or hours, by a variant of the predictor."""
        rest = self.leave_out_booked(predictor.predict(without), predictor.zones)
        medians = round_days(rest, self.find_on_hand(predictor.zones))["forecast"]
        if every == "day":
            return medians.ravel()
        return self.by_hour(None).share_out(medians, without).ravel()


def check_period(every: str) -> None:
    if every not in PERIODS:
        raise CabcastError(
            f"{option('every')} must be one of {', '.join(STEPS + PERIODS)}, not {every!r}."
        )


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
    """`days`, extended to the end of the last week, month or quarter."""
    if every not in ("week", *MONTHS_IN) or not 1 <= days <= MAX_FORECAST_DAYS:
        return days
    if every == "week":
        return days + -days % 7
    first = np.datetime64(start, "D")
    last = np.array(first + np.timedelta64(days - 1, "D"))
    return int((find_period_ends(last, every) - first).astype(int))
