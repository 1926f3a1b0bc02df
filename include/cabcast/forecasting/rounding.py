"""Forecasts rounded and labelled as users get them."""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.aggregation import Estimate
from cabcast.forecasting.intervals import EDGES
from cabcast.forecasting.predictor import PredictiveDistribution


@dataclass(frozen=True)
class RoundedForecast:
    """Rounded forecasts as times × zones, each inside its bands."""

    forecast: np.ndarray
    edges: np.ndarray

    def name_columns(self) -> dict[str, np.ndarray]:
        bands = {name: self.edges[..., place].ravel() for place, name in enumerate(EDGES)}
        return {"forecast": self.forecast.ravel(), **bands}


def round_days(distribution: PredictiveDistribution) -> RoundedForecast:
    """The median of a count is a whole number."""
    return _enclose(np.rint(distribution.median), distribution.edges)


def round_totals(estimate: Estimate) -> RoundedForecast:
    return _enclose(estimate.centre.round(1), estimate.edges)


def round_hours(estimate: Estimate) -> RoundedForecast:
    """To hundredths, by rounding each day's running total, so that its hours still add up."""
    running = estimate.centre.reshape(-1, 24, estimate.centre.shape[1]).cumsum(axis=1).round(2)
    forecast = np.diff(running, axis=1, prepend=0).round(2)
    return _enclose(forecast.reshape(estimate.centre.shape), estimate.edges)


def _enclose(forecast: np.ndarray, edges: np.ndarray) -> RoundedForecast:
    edges = np.rint(edges)
    edges[..., ::2] = np.minimum(edges[..., ::2], np.floor(forecast)[..., None])
    edges[..., 1::2] = np.maximum(edges[..., 1::2], np.ceil(forecast)[..., None])
    return RoundedForecast(forecast, edges)


def list_hours(dates: np.ndarray) -> np.ndarray:
    return (dates[:, None] + np.arange(24).astype("timedelta64[h]")).ravel()


def label_rows(times: np.ndarray, zones: np.ndarray) -> dict[str, np.ndarray]:
    """The `date` (or `time`) and `zone` columns of times × zones."""
    name = "date" if times.dtype == "datetime64[D]" else "time"
    return {
        name: np.repeat(times.astype("datetime64[s]"), len(zones)),
        "zone": np.tile(zones, len(times)),
    }
