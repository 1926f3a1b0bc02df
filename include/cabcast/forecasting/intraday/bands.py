"""The median and the bands of a count, from its mean and its spread.

A negative binomial count is close to a gamma variable with the same first three moments, whose cube
root is close to normal (Wilson and Hilferty, 1931). So each quantile has a normal score, and the
held-out weeks say which.
"""

import numpy as np

from cabcast.forecasting.intraday.network import Moments
from cabcast.forecasting.quantiles import EDGES

PROBABILITIES = (0.5, *EDGES.values())
NORMAL_SCORES = np.array([0, -1.2816, 1.2816, -1.96, 1.96])
_MOST_SKEW = 3.0  # the approximation fails past it, where nearly every count is zero
_MIN_SAMPLE_PICKUPS = 5  # a smaller count is too coarse to say much about a quantile
_PRIOR_CELLS = 500
# A band holds both of its edges, so each is moved in by half a pickup.
_INWARD = np.array([0, 0.5, -0.5, 0.5, -0.5])


def find_quantiles(moments: Moments, scores: np.ndarray) -> np.ndarray:
    """Whole numbers, with a last axis for PROBABILITIES. `scores` is broadcast against that."""
    mean, std, skew = (each[..., None] for each in _describe(moments))
    root = np.maximum(1 + skew * scores / 6 - skew**2 / 36, 0)
    return np.rint(np.maximum(mean + 2 * std / skew * (root**3 - 1) + _INWARD, 0))


def calibrate_scores(moments: Moments, actual: np.ndarray) -> np.ndarray:
    """Leads × PROBABILITIES, from cells whose last axis is the lead."""
    mean, std, skew = _describe(moments)
    scores = (np.cbrt(1 + (actual - mean) * skew / (2 * std)) - 1 + skew**2 / 36) * 6 / skew
    is_usable = np.isfinite(scores) & (mean >= _MIN_SAMPLE_PICKUPS)
    by_lead = []
    for lead in range(actual.shape[-1]):
        found = scores[..., lead][is_usable[..., lead]]
        quantiles = np.quantile(found, PROBABILITIES) if len(found) else NORMAL_SCORES
        by_lead.append(np.average([quantiles, NORMAL_SCORES], 0, [len(found), _PRIOR_CELLS]))
    return np.array(by_lead)


def _describe(moments: Moments) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    std = np.sqrt(moments.variance + 1e-12)
    skew = np.minimum((1 + 2 * moments.spread**2 * moments.mean) / std, _MOST_SKEW)
    return moments.mean, std, skew
