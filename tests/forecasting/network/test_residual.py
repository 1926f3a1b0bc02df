from dataclasses import replace

import numpy as np

from cabcast.forecasting.network.residual import (
    SIDE_WEIGHT,
    UNIT,
    ResidualNetwork,
    predict_ensemble,
)
from cabcast.forecasting.network.training_set import (
    draw_rows,
    prepare_training_set,
    select_training_history,
)
from tests.support.gradients import differentiate_numerically
from tests.support.histories import simulate_history


def prepare(dtype):
    rng = np.random.default_rng(0)
    training_set = prepare_training_set(select_training_history(simulate_history()))
    network = ResidualNetwork(training_set.scaler, 3, dtype)
    network.randomise(rng)
    return network, training_set.make_examples(draw_rows(training_set.timeline, 1, rng)), rng


def test_gradients_of_every_part_match_numeric_ones():
    network, examples, rng = prepare(np.float64)
    skip = network.parameters.value_of["skip"]
    skip[:] = rng.normal(0, 0.02, skip.shape)  # It starts at zero, which would hide its part.
    batch, groups = examples.batch, np.arange(10)
    targets, weights, log_stds = (
        table[groups].ravel() for table in (examples.targets, examples.weights, batch.log_std)
    )

    def find_outputs():
        inputs = batch.of_zone[groups], batch.of_day[groups], batch.zones[groups]
        return network.forward(*inputs).T

    fixed_misses = np.abs(UNIT * find_outputs()[0] - targets)

    def loss():
        median, mean, spread = find_outputs()
        poisson = (np.exp(UNIT * mean) - np.exp(targets) * UNIT * mean) / UNIT**2
        laplace = spread + fixed_misses * np.exp(-spread - log_stds)
        misses = np.abs(UNIT * median - targets) / UNIT
        return weights @ (misses + SIDE_WEIGHT * (poisson + laplace))

    network.back_propagate(examples, groups)
    for name, values in network.parameters.value_of.items():
        places = rng.permutation(values.size)[:25]
        numeric = differentiate_numerically(loss, values.ravel(), places)
        found = network.parameters.gradient_of[name].ravel()[places]
        assert found.any(), name
        np.testing.assert_allclose(found, numeric, atol=1e-5, err_msg=name)


def test_the_network_learns_what_the_baseline_misses():
    network, examples, rng = prepare(np.float32)
    missed = 0.05 * np.tanh(examples.batch.of_day[:, :1]) + 0.1 * (examples.batch.zones == 1)
    for _ in range(20):
        network.learn(replace(examples, targets=missed.astype(np.float32)), 1, rng)
    correction = predict_ensemble([network], examples.batch)[0] - examples.batch.baseline
    assert np.corrcoef(correction.ravel(), missed.ravel())[0, 1] > 0.95
