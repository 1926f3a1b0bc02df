"""The one network behind every zone and lead, and how it learns."""

import math
from dataclasses import dataclass

import numpy as np

from cabcast.model.encoding import Batch, Encoding
from cabcast.model.network import AdamW, Network

HIDDEN = (128, 64)
EMBEDDING = 8
BATCH_GROUPS = 32
RATE = 1e-3
WEIGHT_DECAY = 0.1
WARM_UP_STEPS = 10
UNIT = 0.2  # the outputs' unit, in log pickups: about the size of a large surprise
SIDE_WEIGHT = 0.1  # of the mean's and the spread's losses, beside the median's
MEDIAN, MEAN, SPREAD = range(3)
NOISE = 0.0
DECAY = 0.75
PASSES = 2.0


@dataclass(frozen=True)
class Examples:
    """Inputs with their answers, as log pickups above the usual. Weight 0 marks no answer."""

    batch: Batch
    targets: np.ndarray
    weights: np.ndarray


class Forecaster:
    """Gives each zone-day's median and mean, above the usual, and the log of its likely error.

    The day's inputs enter the first layer once for each group of zones. A zone's own inputs also
    skip straight to the outputs. The embedding's last row stays zero, for zones that are new.
    """

    def __init__(self, encoding: Encoding, zone_count: int, dtype: type = np.float32) -> None:
        zone_inputs, day_inputs = encoding.zone_scaling.shape[1], encoding.day_scaling.shape[1]
        extra = {
            "day": (day_inputs, HIDDEN[0]),
            "skip": (zone_inputs + EMBEDDING, 3),
            "embedding": (zone_count + 1, EMBEDDING),
        }
        self._network = Network((zone_inputs + EMBEDDING, *HIDDEN, 3), extra=extra, dtype=dtype)
        self.parameters = self._network.parameters
        self._day, self._skip, self._embedding = (self.parameters.value_of[name] for name in extra)

    def randomise(self, rng: np.random.Generator) -> None:
        self._network.randomise(rng)
        self._network.weights[0] *= INIT
        self._network.weights[-1] *= 0.1
        self._day[:] = rng.normal(0, INIT * len(self._day) ** -0.5, self._day.shape)
        self._embedding[:-1] = rng.normal(0, EINIT, self._embedding[:-1].shape)

    def predict(self, batch: Batch) -> np.ndarray:
        """Groups × zones × (MEDIAN, MEAN, SPREAD)."""
        _, outputs = self._forward(batch.of_zone, batch.of_day, batch.zones)
        outputs[:, :SPREAD] *= UNIT
        outputs[:, SPREAD] += np.log(UNIT / 2)
        return outputs.reshape(*batch.zones.shape, 3)

    def learn(self, examples: Examples, stage: int, rng: np.random.Generator) -> int:
        optimiser = AdamW(self.parameters, WEIGHT_DECAY)
        count = len(examples.targets)
        steps = math.ceil(PASSES * count / BATCH_GROUPS)
        rate = DECAY ** min(stage - 1, 4)
        order = rng.permutation(max(count, steps * BATCH_GROUPS)) % count
        for step, groups in enumerate(order[: steps * BATCH_GROUPS].reshape(steps, -1)):
            self.back_propagate(examples, groups, rng)
            optimiser.step(rate * RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps))
        return steps

    def back_propagate(self, examples: Examples, groups: np.ndarray, rng=None) -> None:
        """Fill `parameters.gradient` for the loss on these groups."""
        batch, gradient_of = examples.batch, self.parameters.gradient_of
        of_day, zones = batch.of_day[groups], batch.zones[groups]
        if NOISE:
            of_day += NOISE * rng.standard_normal(of_day.shape, np.float32)
        inputs, outputs = self._forward(batch.of_zone[groups], of_day, zones)
        delta = _differentiate_loss(outputs, examples.targets[groups].ravel())
        delta *= examples.weights[groups].reshape(-1, 1)
        first_delta = self._network.backward(delta)
        by_group = np.ones(zones.shape[1], delta.dtype) @ first_delta.reshape(*zones.shape, -1)
        np.matmul(of_day.T, by_group, out=gradient_of["day"])
        np.matmul(inputs.T, delta, out=gradient_of["skip"])
        embedded = first_delta @ self._network.weights[0][-EMBEDDING:].T
        embedded += delta @ self._skip[-EMBEDDING:].T
        cells = zones.reshape(-1, 1) * EMBEDDING + np.arange(EMBEDDING)
        gradient_of["embedding"].ravel()[:] = np.bincount(
            cells.ravel(), embedded.ravel(), self._embedding.size
        )

    def _forward(
        self, of_zone: np.ndarray, of_day: np.ndarray, zones: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        embedded = self._embedding.take(zones, axis=0)
        inputs = np.concatenate([of_zone, embedded], axis=2).reshape(zones.size, -1)
        outputs = self._network.forward(inputs, shared=of_day @ self._day)
        outputs += inputs @ self._skip
        return inputs, outputs


def build_ensemble(encoding: Encoding, zone_count: int, weights: np.ndarray) -> list[Forecaster]:
    """A network for each row of `weights`."""
    members = [Forecaster(encoding, zone_count) for _ in weights]
    for member, values in zip(members, weights, strict=True):
        member.parameters.values[:] = values
    return members


def predict_together(members: list[Forecaster], batch: Batch) -> np.ndarray:
    return np.mean([member.predict(batch) for member in members], axis=0)


INIT = 0.5
EINIT = 0.3


def _differentiate_loss(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Absolute error for the median, Poisson deviance for the mean, and for the spread the
    Laplace likelihood of the median's error, which is held fixed."""
    median, mean, spread = outputs.T
    errors = median - targets / UNIT
    delta = np.empty_like(outputs)
    delta[:, MEDIAN] = np.sign(errors)
    delta[:, MEAN] = (np.exp(UNIT * mean) - np.exp(targets)) / UNIT
    delta[:, SPREAD] = 1 - 2 * np.abs(errors) * np.exp(-spread)
    # One wild day must not swamp a batch.
    delta[:, MEAN:] = SIDE_WEIGHT * np.clip(delta[:, MEAN:], -10, 10)
    return delta
