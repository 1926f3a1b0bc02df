"""The intraday network, which gives each lead's mean and overdispersion, and the bands from those.

A negative binomial count is close to a gamma variable with the same first three moments, whose cube
root is close to normal (Wilson and Hilferty, 1931). So each quantile has a normal score, which is
calibrated on the held-out weeks.
"""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.intraday.inputs import StepBatch
from cabcast.forecasting.network.backprop import GroupedNetwork
from cabcast.forecasting.quantiles import EDGES, NORMAL_EDGES

HIDDEN = (128, 64)
UNIT = 0.25  # of the correction, in log pickups
USUAL_SPREAD = 0.12  # of a step's true mean, as a share of the forecast
SIDE_WEIGHT = 0.05  # of the spread's loss, beside the mean's
OUTLIER = 3.0  # in standard deviations; one wild step must not swamp a batch
_UNITS = np.array([[UNIT], [1]], np.float32)
_LARGEST_LOG_FACTOR = 4.0

PROBABILITIES = (0.5, *EDGES.values())
NORMAL_SCORES = np.r_[0, NORMAL_EDGES]
_MOST_SKEW = 3.0  # the approximation fails past it, where nearly every count is zero
_MIN_SAMPLE_PICKUPS = 5  # a smaller count is too coarse to say much about a quantile
_PRIOR_CELLS = 500
# A band holds both of its edges, so each is moved in by half a pickup.
_INWARD = np.array([0, 0.5, -0.5, 0.5, -0.5])


@dataclass(frozen=True)
class Moments:
    """Of negative binomial counts, whose variance is mean + (spread × mean)²."""

    mean: np.ndarray
    spread: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        return self.mean + np.square(self.spread * self.mean)


def build_network(batch: StepBatch, zone_count: int, dtype: type = np.float32) -> GroupedNetwork:
    """One that fits batches like this."""
    layers = (*HIDDEN, 2 * batch.baseline.shape[2])
    return GroupedNetwork(batch.own.shape[2], batch.shared.shape[1], layers, zone_count, dtype)


def predict_moments(networks: list[GroupedNetwork], batch: StepBatch) -> Moments:
    """As origins × zones × leads, from the mean of the networks' outputs."""
    outputs = sum(network.forward(batch.own, batch.shared, batch.zones) for network in networks)
    outputs = np.reshape(outputs, (*batch.zones.shape, 2, -1)) / len(networks)
    factors = np.exp(np.clip(outputs * _UNITS, -_LARGEST_LOG_FACTOR, _LARGEST_LOG_FACTOR))
    return Moments(batch.baseline * factors[:, :, 0], USUAL_SPREAD * factors[:, :, 1])


def back_propagate(
    network: GroupedNetwork, batch: StepBatch, actual: np.ndarray, weights: np.ndarray
) -> None:
    """Fill the gradient. The mean's loss is the Poisson deviance, times each row's weight. The
    spread's is the normal likelihood of the mean's error, which is held fixed. NaN has no loss."""
    moments = predict_moments([network], batch)
    errors, variance = moments.mean - actual, moments.variance
    limit = OUTLIER * np.sqrt(variance + 1)
    errors = np.minimum(np.maximum(errors, -limit), limit)
    of_spread = SIDE_WEIGHT * (1 - errors**2 / variance) * (1 - moments.mean / variance)
    delta = np.concatenate([errors * weights[..., None], of_spread], axis=2)
    delta[np.isnan(delta)] = 0
    network.backward(delta.reshape(batch.zones.size, -1))


def find_quantiles(moments: Moments, scores: np.ndarray) -> np.ndarray:
    """Whole numbers, with a last axis for PROBABILITIES. `scores` is broadcast against that."""
    mean, std, skew = (each[..., None] for each in _standardise(moments))
    root = np.maximum(1 + skew * scores / 6 - skew**2 / 36, 0)
    return np.rint(np.maximum(mean + 2 * std / skew * (root**3 - 1) + _INWARD, 0))


def calibrate_scores(moments: Moments, actual: np.ndarray) -> np.ndarray:
    """Leads × PROBABILITIES, from cells whose last axis is the lead."""
    mean, std, skew = _standardise(moments)
    scores = (np.cbrt(1 + (actual - mean) * skew / (2 * std)) - 1 + skew**2 / 36) * 6 / skew
    is_usable = np.isfinite(scores) & (mean >= _MIN_SAMPLE_PICKUPS)
    by_lead = []
    for lead in range(actual.shape[-1]):
        found = scores[..., lead][is_usable[..., lead]]
        quantiles = np.quantile(found, PROBABILITIES) if len(found) else NORMAL_SCORES
        by_lead.append(np.average([quantiles, NORMAL_SCORES], 0, [len(found), _PRIOR_CELLS]))
    return np.array(by_lead)


def _standardise(moments: Moments) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the standard deviation and the skewness."""
    std = np.sqrt(moments.variance + 1e-12)
    skew = np.minimum((1 + 2 * moments.spread**2 * moments.mean) / std, _MOST_SKEW)
    return moments.mean, std, skew
