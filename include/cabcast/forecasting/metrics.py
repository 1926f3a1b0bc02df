"""How far forecasts lie from what happened."""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.features.levels import average_known

BUSY_PICKUPS = 100  # a day; a percentage of less is mostly chance
FEWEST_BUSY_ZONES = 5


@dataclass(frozen=True)
class Scores:
    """NaN where there is nothing to divide by."""

    mae: float
    wape_pct: float
    bias_pct: float
    mape_pct: float

    @property
    def accuracy_pct(self) -> float:
        return 100 - self.mape_pct


def find_busy_zones(daily: np.ndarray) -> np.ndarray:
    """Which zones MAPE covers: those that average 100 pickups a day, or else the five busiest."""
    means = average_known(daily)
    busy = means >= BUSY_PICKUPS
    if not busy.any():
        busy[np.argsort(-means, kind="stable")[:FEWEST_BUSY_ZONES]] = True
    return busy & (means > 0)


def score(actual: np.ndarray, forecast: np.ndarray, is_busy: np.ndarray) -> Scores:
    """Over the cells where `actual` is known. `is_busy` is broadcast against them."""
    known = np.isfinite(actual)
    counted = (is_busy & (actual > 0))[known]
    actual, errors = actual[known], (forecast - actual)[known]
    misses = np.abs(errors)
    return Scores(
        mae=_divide(misses.sum(), len(misses)),
        wape_pct=100 * _divide(misses.sum(), actual.sum(dtype=float)),
        bias_pct=100 * _divide(errors.sum(), actual.sum(dtype=float)),
        mape_pct=100 * _divide((misses[counted] / actual[counted]).sum(), counted.sum()),
    )


def _divide(total: float, count: float) -> float:
    return float(total / count) if count else float("nan")
