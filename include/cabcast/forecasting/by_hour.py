"""A forecast's days, split into hours and revised by an unfinished day."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from cabcast.core.blocks import join_blocks, split_blocks
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_HOURS
from cabcast.forecasting.aggregation import Estimate, estimate_days
from cabcast.forecasting.revision import HourlyRevision, revise_estimate
from cabcast.forecasting.rounding import (
    MEAN_DECIMALS,
    RoundedForecast,
    list_hours,
    round_days,
    round_hours,
    round_totals,
    round_within_days,
)

if TYPE_CHECKING:
    from cabcast.forecasting.forecast import Forecast


@dataclass(frozen=True)
class HourlyForecast:
    """Its arrays are hours × zones, 24 for each day in turn. A skipped hour has no pickups."""

    days: "Forecast"
    is_skipped: np.ndarray  # days × 24
    revision: HourlyRevision | None

    def round(self, zones: np.ndarray) -> RoundedForecast:
        distribution = self.days.predict(zones)
        shapes = self.days.find_shapes(zones).skip(self.is_skipped)
        estimate = shapes.split(estimate_days(distribution, round_days(distribution).forecast))
        before, after, means = self._revise(zones, shapes.share(distribution.mean))
        return round_hours(revise_estimate(estimate, before, after), means)

    def round_total(self, zones: np.ndarray) -> RoundedForecast:
        blocks = split_blocks(len(zones), self.is_skipped.size)
        sums = [np.sum(self._find_means(zones[block]), axis=2, keepdims=True) for block in blocks]
        before, after, means = np.sum(sums, axis=0)
        city = self.days.estimate_total(zones)
        shares = before.reshape(-1, 24, 1) / np.maximum(city.centre[:, None], 1e-9)
        shapes = replace(self.days.hourly_model.forecast_total(zones), shares=shares)
        estimate = shapes.split(Estimate(round_totals(city).forecast, city.half_width))
        return round_hours(revise_estimate(estimate, before, after), means)

    def find_means(self) -> np.ndarray:
        """Of all zones, as their table has them."""
        zones = self.days.predictor.zones

        def find(block: slice) -> dict[str, np.ndarray]:
            return {"mean": self._find_means(zones[block])[-1]}

        return join_blocks(find, len(zones), self.is_skipped.size)["mean"]

    def _find_means(self, zones: np.ndarray) -> tuple[np.ndarray, ...]:
        shapes = self.days.find_shapes(zones).skip(self.is_skipped)
        return self._revise(zones, shapes.share(self.days.predict(zones).mean))

    def _revise(self, zones: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, ...]:
        """The means before the revision, after it, and then rounded."""
        hours = list_hours(self.days.predictor.dates)
        revised = self.revision.apply(hours, zones, means) if self.revision else means
        return means, revised, round_within_days(revised, MEAN_DECIMALS)


def check_hours(zones: int, days: int) -> None:
    if 24 * days * zones > MAX_FORECAST_HOURS:
        raise CabcastError(
            f"{days:,} days of {zones:,} zones are {24 * days * zones:,} zone-hours, and the limit "
            f"is {MAX_FORECAST_HOURS:,}. Ask for at most {MAX_FORECAST_HOURS // (24 * zones):,} "
            "days at a time, or for whole days."
        )
