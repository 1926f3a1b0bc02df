"""The intraday network. For each lead it gives a count's mean, and its spread beyond chance."""

from dataclasses import dataclass

import numpy as np

from cabcast.forecasting.intraday.inputs import StepBatch
from cabcast.forecasting.network.grouped import GroupedNetwork

HIDDEN = (128, 64)
UNIT = 0.25  # of the correction, in log pickups
USUAL_SPREAD = 0.12  # of a step's true mean, as a share of the forecast
SIDE_WEIGHT = 0.05  # of the spread's loss, beside the mean's
OUTLIER = 3.0  # in standard deviations; one wild step must not swamp a batch
_UNITS = np.array([[UNIT], [1]], np.float32)
_LARGEST_LOG_FACTOR = 4.0


@dataclass(frozen=True)
class Moments:
    """Of negative binomial counts, whose variance is mean + (spread × mean)²."""

    mean: np.ndarray
    spread: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        return self.mean + np.square(self.spread * self.mean)


def build_network(
    batch: StepBatch, zone_count: int, weights: np.ndarray | None = None, dtype: type = np.float32
) -> GroupedNetwork:
    """One that fits batches like this."""
    layers = (*HIDDEN, 2 * batch.baseline.shape[2])
    network = GroupedNetwork(batch.own.shape[2], batch.shared.shape[1], layers, zone_count, dtype)
    if weights is not None:
        network.parameters.values[:] = weights
    return network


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
