"""A forecast's hours, shared among their quarter or half hours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.core.blocks import join_blocks
from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.fine_demand import FineDemand
from cabcast.forecasting.bookings import MEAN_DECIMALS, OnHand
from cabcast.forecasting.by_hour import HourlyForecast
from cabcast.forecasting.distribution import NORMAL_HALF_WIDTHS, Estimate
from cabcast.forecasting.intraday.profile import average_steps, share_hours
from cabcast.forecasting.quantiles import EDGES
from cabcast.forecasting.rounding import enclose, flatten
from cabcast.planning.areas import Areas

USUAL_DAYS = 112  # before a forecast, from which its steps' shares come
_EVIDENCE_DAYS = 4  # the weight of the observed shares, against a smooth curve


@dataclass(frozen=True)
class Steps:
    """Its arrays are hours × steps × areas, less the hours that the clock skips."""

    shares: np.ndarray  # of what is not booked in each hour
    on_hand: OnHand | None

    def label(self, by_hour: pd.DataFrame) -> pd.DataFrame:
        """Each hour's rows once for each of its steps, with that step's `time`."""
        hours, steps, areas = self.shares.shape
        rows = np.arange(len(by_hour)).reshape(hours, 1, areas).repeat(steps, axis=1)
        table = by_hour.iloc[rows.ravel()].reset_index(drop=True)
        later = np.tile(np.arange(0, HOUR_SECONDS, HOUR_SECONDS // steps).repeat(areas), hours)
        return table.assign(time=table["time"] + later.astype("timedelta64[s]"))

    def share(self, by_hour: np.ndarray, has_bookings: bool = False) -> np.ndarray:
        """Pickups of each hour and area. If they include the bookings, those keep their times."""
        by_hour = by_hour.reshape(len(self.shares), 1, -1)
        if not (has_bookings and self.on_hand):
            return self.shares * by_hour
        booked = self.on_hand.mean
        return self.shares * (by_hour - booked.sum(axis=1, keepdims=True)) + booked

    def split(self, by_hour: pd.DataFrame, quantiles: Sequence[float]) -> pd.DataFrame:
        """A forecast's table. A step has its own counting noise, and its share of other errors."""

        def read(column: str) -> np.ndarray:
            return by_hour[column].to_numpy(float).reshape(len(self.shares), 1, -1)

        booked = self.on_hand.mean.sum(axis=1, keepdims=True) if self.on_hand else 0
        centre, mean = (np.maximum(read(name) - booked, 0) for name in ("forecast", "mean"))
        edges = np.stack([read(edge) for edge in EDGES], axis=-1)
        of_counting = centre[..., None] * NORMAL_HALF_WIDTHS**2
        of_others = np.maximum(((edges[..., 1::2] - edges[..., ::2]) / 2) ** 2 - of_counting, 0)
        shares = self.shares[..., None]
        rest = Estimate(self.shares * centre, np.sqrt(shares**2 * of_others + shares * of_counting))
        means = round_parts(self.shares * mean, MEAN_DECIMALS)
        figures = enclose(rest.centre, rest.edges, means, self.on_hand, round_parts)
        labels = self.label(by_hour.drop(columns="booked", errors="ignore"))
        return labels.assign(**flatten(figures, quantiles))


def find_steps(hourly: HourlyForecast, demand: FineDemand, areas: Areas) -> Steps:
    """Each step's usual share of that hour of the week, in each area."""
    predictor, is_shown = hourly.days.predictor, ~hourly.is_skipped.ravel()
    skipped = max(int(predictor.origins[0]) + 1 - USUAL_DAYS, 0)
    origins, days = predictor.origins - skipped, predictor.days - skipped
    first_day = predictor.history.days[skipped]
    past = demand.read_days(first_day, int(origins[0]) + 1)
    shape = (24 * len(days), demand.steps_per_day // 24, -1)

    def share(zones: slice) -> dict[str, np.ndarray]:
        usual = _EVIDENCE_DAYS * average_steps(past[..., zones], origins, days)
        return {"shares": share_hours(usual).reshape(shape)}

    cells = max(len(past), len(days)) * demand.steps_per_day
    pickups = join_blocks(share, past.shape[2], cells, axis=2)["shares"]
    if any(len(zones) > 1 for zones in areas.members):
        pickups *= hourly.find_means()[:, None] + 1e-9
    pickups, on_hand = areas.add_up(pickups[is_shown]), None
    if pace := hourly.days.find_step_pace(past, first_day):
        on_hand = pace.on_hand.apply(lambda values: areas.add_up(values.reshape(shape)[is_shown]))
    return Steps(pickups / pickups.sum(axis=1, keepdims=True), on_hand)


def round_parts(parts: np.ndarray, decimals: int = 2) -> np.ndarray:
    """Round the running total along axis 1, so that the parts still add up to the rounded whole."""
    return np.diff(parts.cumsum(axis=1).round(decimals), axis=1, prepend=0).round(decimals)
