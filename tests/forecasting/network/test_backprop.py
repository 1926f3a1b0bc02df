import numpy as np
import pytest

from cabcast.forecasting.network.backprop import (
    RELU,
    SIGMOID,
    AdamW,
    Network,
    Parameters,
    differentiate_cross_entropy,
    softmax,
)
from tests.support.gradients import differentiate_numerically


@pytest.mark.parametrize("activation", [RELU, SIGMOID], ids=["relu", "sigmoid"])
def test_gradients_match_numeric_ones(activation):
    rng = np.random.default_rng(0)
    network = Network((5, 7, 6, 4), activation, dtype=np.float64)
    network.parameters.values[:] = rng.normal(0, 0.5, network.parameters.values.shape)
    inputs, classes = rng.normal(size=(12, 5)), rng.integers(4, size=12)

    def loss():
        return -np.log(softmax(network.forward(inputs))[np.arange(12), classes]).mean()

    network.backward(differentiate_cross_entropy(network.forward(inputs), classes))
    numeric = differentiate_numerically(loss, network.parameters.values)
    np.testing.assert_allclose(network.parameters.gradient, numeric, atol=1e-8)


def test_adamw_follows_the_published_update():
    rng = np.random.default_rng(0)
    parameters = Parameters({"weights": (6,)}, np.float64)
    parameters.values[:] = expected = rng.normal(size=6)
    optimiser, mean, square = AdamW(parameters, weight_decay=0.3), 0, 0
    for step in range(1, 20):
        parameters.gradient[:] = gradient = rng.normal(size=6)
        optimiser.step(0.01)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        move = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
        expected = expected - 0.01 * (move + 0.3 * expected)
    np.testing.assert_allclose(parameters.values, expected, rtol=1e-9)
