import numpy as np

from cabcast.forecasting.intraday import network
from cabcast.forecasting.intraday.inputs import StepBatch


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    baseline, weights = rng.uniform(20, 40, (3, 2, 4)), rng.uniform(0.5, 2, (3, 2))
    zones = rng.integers(3, size=(3, 2))
    batch = StepBatch(rng.normal(size=(3, 2, 5)), rng.normal(size=(3, 6)), zones, baseline)
    actual = rng.poisson(baseline).astype(float)
    actual[0, 0, 0] = np.nan
    learner = network.build_network(batch, 3, dtype=np.float64)
    learner.randomise(rng)
    fixed = network.predict_moments([learner], batch).mean

    def measure_loss(shift):
        shifted = network.build_network(batch, 3, np.float64).load(
            learner.parameters.values + shift
        )
        moments = network.predict_moments([shifted], batch)
        poisson = weights[..., None] * (moments.mean - actual * np.log(moments.mean))
        variance = network.Moments(fixed, moments.spread).variance
        normal = (np.log(variance) + (fixed - actual) ** 2 / variance) / 2
        return np.nansum(poisson / network.UNIT + network.SIDE_WEIGHT * normal)

    network.back_propagate(learner, batch, actual, weights)
    for direction in rng.normal(0, 1e-7, (5, len(learner.parameters.values))):
        numeric = (measure_loss(direction) - measure_loss(-direction)) / 2
        np.testing.assert_allclose(learner.parameters.gradient @ direction, numeric, rtol=1e-4)
