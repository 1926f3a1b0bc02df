"""Back-propagation in numpy: dense layers, the network that both forecasters use, and AdamW.

One step of training:

    outputs = network.forward(inputs)
    network.backward(gradient_of_the_loss(outputs))
    optimiser.step(rate)
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np

Shapes = Mapping[str, tuple[int, ...]]

EMBEDDING = 8


class Parameters:
    """Named arrays laid end to end, so that one vector is stepped, averaged and stored."""

    def __init__(self, shapes: Shapes, dtype: type = np.float32) -> None:
        self.values: np.ndarray = np.zeros(sum(map(math.prod, shapes.values())), dtype)
        self.gradient = np.zeros_like(self.values)
        self.value_of = _name_parts(self.values, shapes)
        self.gradient_of = _name_parts(self.gradient, shapes)


def _name_parts(vector: np.ndarray, shapes: Shapes) -> dict[str, np.ndarray]:
    parts = np.split(vector, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
    return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}


@dataclass(frozen=True)
class Activation:
    """`apply` overwrites a layer's sums; `slope` is the derivative, given what `apply` left."""

    apply: Callable[[np.ndarray], object]
    slope: Callable[[np.ndarray], np.ndarray]


@lru_cache(maxsize=8)
def _fill(value: float, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.full(shape, value, dtype)


def _apply_relu(sums: np.ndarray) -> None:
    # numpy's maximum is several times faster against an array than against a scalar.
    np.maximum(sums, _fill(0, sums.shape, sums.dtype), out=sums)


def _apply_sigmoid(sums: np.ndarray) -> None:
    sums[:] = 0.5 + 0.5 * np.tanh(0.5 * sums)  # the form that cannot overflow


RELU = Activation(_apply_relu, lambda outputs: outputs > 0)
SIGMOID = Activation(_apply_sigmoid, lambda outputs: outputs * (1 - outputs))


class Network:
    """Dense layers of the given sizes, from the inputs to a linear output layer.

    `extra` makes room in `parameters` for the weights of whatever a caller builds around it.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: Activation = RELU,
        extra: Shapes | None = None,
        dtype: type = np.float32,
    ) -> None:
        shapes: dict[str, tuple[int, ...]] = {}
        for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
            shapes |= {f"weights{layer}": (fan_in, fan_out), f"biases{layer}": (fan_out,)}
        self.parameters = Parameters({**shapes, **(extra or {})}, dtype)
        self.activation = activation
        values = list(self.parameters.value_of.values())[: len(shapes)]
        gradients = list(self.parameters.gradient_of.values())[: len(shapes)]
        self.weights, self.biases = values[::2], values[1::2]
        self._weight_gradients, self._bias_gradients = gradients[::2], gradients[1::2]
        self._layer_inputs: list[np.ndarray] = []

    def randomise(self, rng: np.random.Generator) -> None:
        for weights in self.weights:
            weights[:] = rng.normal(0, len(weights) ** -0.5, weights.shape)

    def forward(self, inputs: np.ndarray, shared: np.ndarray | None = None) -> np.ndarray:
        """The outputs for rows × inputs.

        Where the rows come in equal groups with inputs in common, `shared` (groups × first layer)
        is those inputs' share of the first layer, worked out once for each group.
        """
        self._layer_inputs = [inputs]
        sums = inputs @ self.weights[0]
        if shared is None:
            sums += self.biases[0]
        else:
            grouped = sums.reshape(len(shared), -1, sums.shape[1])
            grouped += (shared + self.biases[0])[:, None]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            self.activation.apply(sums)
            self._layer_inputs.append(sums)
            sums = sums @ weights
            sums += biases
        return sums

    def backward(self, delta: np.ndarray) -> np.ndarray:
        """Fill the gradient from the loss's gradient at the last `forward`'s outputs.

        Returns the loss's gradient at the first layer's sums.
        """
        ones = _fill(1, (len(delta),), delta.dtype)
        for layer in reversed(range(len(self.weights))):
            inputs = self._layer_inputs[layer]
            np.matmul(inputs.T, delta, out=self._weight_gradients[layer])
            np.matmul(ones, delta, out=self._bias_gradients[layer])
            if layer:
                delta = delta @ self.weights[layer].T
                delta *= self.activation.slope(inputs)
        return delta


def softmax(outputs: np.ndarray) -> np.ndarray:
    powers = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def differentiate_cross_entropy(outputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The gradient of the mean of −log(softmax(outputs)[class]) at the outputs."""
    delta = softmax(outputs)
    delta[np.arange(len(classes)), classes] -= 1
    return delta / len(classes)


class AdamW:
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""

    MEAN_MEMORY = 0.9
    SQUARE_MEMORY = 0.99

    def __init__(self, parameters: Parameters, weight_decay: float = 0.0) -> None:
        self._parameters = parameters
        self._weight_decay = weight_decay
        self._steps = 0
        # Decayed sums in place of means: the bias correction in the step size rescales them.
        self._sum = np.zeros_like(parameters.values)
        self._sum_of_squares = np.zeros_like(parameters.values)

    def step(self, rate: float) -> None:
        values, gradient = self._parameters.values, self._parameters.gradient
        self._steps += 1
        self._sum *= self.MEAN_MEMORY
        self._sum += gradient
        self._sum_of_squares *= self.SQUARE_MEMORY
        move = np.square(gradient)
        move += 1e-16  # keeps the divisor above zero
        self._sum_of_squares += move
        np.sqrt(self._sum_of_squares, out=move)
        np.divide(self._sum, move, out=move)
        move *= rate * self._unbias(self.MEAN_MEMORY) / math.sqrt(self._unbias(self.SQUARE_MEMORY))
        values *= 1 - rate * self._weight_decay
        values -= move

    def _unbias(self, memory: float) -> float:
        return (1 - memory) / (1 - memory**self._steps)


class GroupedNetwork:
    """One network for all zones. Its rows come in groups, each of some zones at one time.

    A group's shared inputs enter the first layer once. A zone's own inputs also skip straight to
    the outputs. The embedding's last row stays zero, for zones that are new.
    """

    def __init__(
        self,
        own_inputs: int,
        shared_inputs: int,
        layers: Sequence[int],
        zone_count: int,
        dtype: type = np.float32,
    ) -> None:
        width = own_inputs + EMBEDDING
        extra = {
            "shared": (shared_inputs, layers[0]),
            "skip": (width, layers[-1]),
            "embedding": (zone_count + 1, EMBEDDING),
        }
        self._network = Network((width, *layers), extra=extra, dtype=dtype)
        self.parameters = self._network.parameters
        self._shared, self._skip, self._embedding = map(self.parameters.value_of.__getitem__, extra)

    def load(self, weights: np.ndarray) -> Self:
        self.parameters.values[:] = weights
        return self

    def randomise(self, rng: np.random.Generator) -> None:
        """Small enough that the untrained network's outputs are near zero."""
        self._network.randomise(rng)
        self._network.weights[0] *= 0.5
        self._network.weights[-1] *= 0.1
        self._shared[:] = rng.normal(0, 0.5 * len(self._shared) ** -0.5, self._shared.shape)
        self._embedding[:-1] = rng.normal(0, 0.3, self._embedding[:-1].shape)

    def forward(self, own: np.ndarray, shared: np.ndarray, zones: np.ndarray) -> np.ndarray:
        """A row of outputs for each of groups × zones, which are rows of the embedding."""
        embedded = self._embedding.take(zones, axis=0)
        inputs = np.concatenate([own, embedded], axis=2).reshape(zones.size, -1)
        self._last = inputs, shared, zones
        outputs = self._network.forward(inputs, shared=shared @ self._shared)
        outputs += inputs @ self._skip
        return outputs

    def backward(self, delta: np.ndarray) -> None:
        """Fill the gradient from the loss's gradient at the last `forward`'s outputs."""
        (inputs, shared, zones), gradient_of = self._last, self.parameters.gradient_of
        first_delta = self._network.backward(delta)
        by_group = np.ones(zones.shape[1], delta.dtype) @ first_delta.reshape(*zones.shape, -1)
        np.matmul(shared.T, by_group, out=gradient_of["shared"])
        np.matmul(inputs.T, delta, out=gradient_of["skip"])
        by_row = self._network.weights[0][-EMBEDDING:] @ first_delta.T
        by_row += self._skip[-EMBEDDING:] @ delta.T
        cells = zones.ravel() * EMBEDDING + np.arange(EMBEDDING)[:, None]
        by_cell = np.bincount(cells.ravel(), by_row.ravel(), self._embedding.size)
        gradient_of["embedding"][:] = by_cell.reshape(self._embedding.shape)


def find_embedding_rows(trained: Sequence[str], zones: Sequence[str]) -> np.ndarray:
    rows = {zone: row for row, zone in enumerate(trained)}
    return np.array([rows.get(zone, len(trained)) for zone in zones])
