"""The 80% and 95% bands, learnt from errors on held-out days."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import YEAR_DAYS
from cabcast.forecasting.features.levels import to_log, to_pickups
from cabcast.forecasting.network.training_set import TrainingSet
from cabcast.forecasting.quantiles import EDGES

LEADS = (1, 4, 14, 60, 240)
# A held-out week lies among training days, so its errors understate those of long leads.
_WIDENING = np.array([1, 1, 1, 1.1, 1.15])
_WIDENING_IN_A_FIRST_YEAR = np.array([0.97, 1, 1.1, 1.2, 1.2])  # the next season is unknown too
_SIZE_LIMITS = to_log(np.array([2, 20, 200]))  # pickups a day
_LAPLACE_EDGES = np.array([-1.61, 1.61, -3.0, 3.0])  # what the network's spread alone implies
_PRIOR_ROWS = 50
_PRIOR_HELD_OUT_DAYS = 21


@dataclass(frozen=True)
class Intervals:
    """By lead: the quantiles of error / spread in each size of zone, and how errors go together."""

    leads: np.ndarray
    quantiles: np.ndarray  # leads × sizes × EDGES
    across_zones: np.ndarray  # the correlation of two zones on one day
    across_days: np.ndarray  # of one zone on two days of a week
    across_city_days: np.ndarray  # of the city on two days of a week

    def find_edges(self, leads: np.ndarray, median: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """Days × zones × EDGES, as distances from the median in log pickups."""
        by_size = np.apply_along_axis(self.interpolate, 0, self.quantiles, leads)
        sizes = np.searchsorted(_SIZE_LIMITS, median)
        return by_size[np.arange(len(leads))[:, None], sizes] * spread[..., None]

    def interpolate(self, by_lead: np.ndarray, leads: np.ndarray) -> np.ndarray:
        return np.interp(np.log(leads), np.log(self.leads), by_lead)


def calibrate_intervals(training_set: TrainingSet, weights: np.ndarray) -> Intervals:
    # Held-out days flatter a model that has yet to see most seasons.
    evidence = min(training_set.scaler.known_days / YEAR_DAYS, 1) ** 3
    widenings = evidence * _WIDENING + (1 - evidence) * _WIDENING_IN_A_FIRST_YEAR
    leads = [lead for lead in LEADS if lead <= training_set.scaler.longest_lead]
    quantiles, correlations = [], []
    for lead, widening in zip(leads, widenings, strict=False):
        rows, median, spread = training_set.forecast_held_out(weights, lead)
        errors = (training_set.read_actual(rows) - median) / spread
        quantiles.append(widening * _find_quantiles(errors, median, evidence))
        correlations.append(_correlate_errors(errors, to_pickups(median) * spread))
    return Intervals(np.array(leads), np.array(quantiles), *np.transpose(correlations))


def _find_quantiles(errors: np.ndarray, median: np.ndarray, evidence: float) -> np.ndarray:
    """Sizes × EDGES. Each size is shrunk towards all sizes, and then towards the Laplace's."""
    known, sizes = np.isfinite(errors), np.searchsorted(_SIZE_LIMITS, median)
    overall = _blend_quantiles(errors[known], _LAPLACE_EDGES)
    by_size = [
        _blend_quantiles(errors[known & (sizes == size)], overall)
        for size in range(len(_SIZE_LIMITS) + 1)
    ]
    # Zones' errors are correlated, so the sample size is the number of days.
    return _blend(np.array(by_size), evidence * len(errors), _LAPLACE_EDGES, _PRIOR_HELD_OUT_DAYS)


def _blend_quantiles(errors: np.ndarray, prior: np.ndarray) -> np.ndarray:
    if not len(errors):
        return prior
    quantiles = np.quantile(errors, list(EDGES.values()))
    # An edge stays on its own side of the median.
    quantiles[quantiles * prior < 0] = 0
    return _blend(quantiles, len(errors), prior, _PRIOR_ROWS)


def _blend(found: np.ndarray, count: float, prior: np.ndarray, prior_count: int) -> np.ndarray:
    return (count * found + prior_count * prior) / (count + prior_count)


def _correlate_errors(standardised: np.ndarray, scales: np.ndarray) -> tuple[float, float, float]:
    """Across zones, across a zone's days, and across the city's days."""
    scales = np.where(np.isnan(standardised), 0, scales)
    errors = np.nan_to_num(standardised.clip(-3, 3)) * scales

    def by_week(values: np.ndarray) -> np.ndarray:
        return values[len(values) % 7 :].T.reshape(-1, 7)

    return (
        _correlate_columns(errors, scales),
        _correlate_columns(by_week(errors), by_week(scales)),
        _correlate_columns(by_week(errors.sum(axis=1)), by_week(scales.sum(axis=1))),
    )


def _correlate_columns(errors: np.ndarray, scales: np.ndarray) -> float:
    """The one correlation between columns that explains the variance of the rows' sums."""

    def compare_products_with_squares(values: np.ndarray) -> float:
        squares = np.square(values).sum()
        return (np.square(values.sum(axis=1)).sum() - squares) / squares if squares else 0

    possible = compare_products_with_squares(scales)
    found = compare_products_with_squares(errors) / possible if possible > 1e-6 else 0
    # Few rows are weak evidence that errors cancel.
    return float(np.clip((len(errors) * found + 3 * 0.5) / (len(errors) + 3), 0, 1))
