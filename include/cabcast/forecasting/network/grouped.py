"""The network that both forecasters use: one for all zones, whose rows come in groups."""

from collections.abc import Sequence

import numpy as np

from cabcast.forecasting.network.backprop import Network

EMBEDDING = 8


class GroupedNetwork:
    """A group is some zones at one time.

    The inputs that they share enter the first layer once for each group. A zone's own inputs also
    skip straight to the outputs. The embedding's last row stays zero, for zones that are new.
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
