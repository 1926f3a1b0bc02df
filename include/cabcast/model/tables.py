"""Forecasts as users get them."""

from dataclasses import dataclass

import numpy as np

from cabcast.model.bands import EDGES
from cabcast.model.predicting import Outlook
from cabcast.model.totals import Estimate


@dataclass(frozen=True)
class Figures:
    """Rounded forecasts as times × zones, each inside its bands."""

    forecast: np.ndarray
    edges: np.ndarray

    def name_columns(self) -> dict[str, np.ndarray]:
        bands = {name: self.edges[..., place].ravel() for place, name in enumerate(EDGES)}
        return {"forecast": self.forecast.ravel(), **bands}


def round_days(outlook: Outlook) -> Figures:
    """The median of a count is a whole number."""
    return _enclose(np.rint(outlook.median), outlook.edges)


def round_totals(estimate: Estimate) -> Figures:
    return _enclose(estimate.centre.round(1), estimate.edges)


def round_hours(estimate: Estimate) -> Figures:
    """To hundredths, by rounding each day's running total, so that its hours still add up."""
    running = estimate.centre.reshape(-1, 24, estimate.centre.shape[1]).cumsum(axis=1).round(2)
    forecast = np.diff(running, axis=1, prepend=0).round(2)
    return _enclose(forecast.reshape(estimate.centre.shape), estimate.edges)


def _enclose(forecast: np.ndarray, edges: np.ndarray) -> Figures:
    edges = np.rint(edges)
    edges[..., ::2] = np.minimum(edges[..., ::2], np.floor(forecast)[..., None])
    edges[..., 1::2] = np.maximum(edges[..., 1::2], np.ceil(forecast)[..., None])
    return Figures(forecast, edges)


def list_hours(dates: np.ndarray) -> np.ndarray:
    return (dates[:, None] + np.arange(24).astype("timedelta64[h]")).ravel()


def label_rows(times: np.ndarray, zones: np.ndarray) -> dict[str, np.ndarray]:
    """The `date` (or `time`) and `zone` columns of times × zones."""
    name = "date" if times.dtype == "datetime64[D]" else "time"
    return {
        name: np.repeat(times.astype("datetime64[s]"), len(zones)),
        "zone": np.tile(zones, len(times)),
    }
