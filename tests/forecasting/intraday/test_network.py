import numpy as np
import pytest
from scipy import stats

from cabcast.forecasting.intraday import network
from cabcast.forecasting.intraday.inputs import StepBatch
from cabcast.forecasting.intraday.network import (
    NORMAL_SCORES,
    PROBABILITIES,
    Moments,
    calibrate_scores,
    find_quantiles,
)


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


@pytest.mark.parametrize("spread", [0.01, 0.15, 0.5])
def test_quantiles_are_those_of_the_negative_binomial(spread):
    means = np.geomspace(0.001, 3000, 300)
    exact = stats.nbinom(spread**-2, 1 / (1 + spread**2 * means[:, None])).ppf(PROBABILITIES)
    found = find_quantiles(Moments(means, np.full(len(means), spread)), NORMAL_SCORES)
    assert (np.abs(found - exact) <= 1 + 0.005 * means[:, None]).all()
    assert (found[:, 0] == exact[:, 0])[means < 20].mean() > 0.97


def test_calibration_mends_a_spread_that_is_too_narrow():
    rng = np.random.default_rng(0)
    means = rng.uniform(10, 200, (40_000, 1))
    actual = rng.poisson(means * rng.lognormal(0, 0.25, means.shape))
    moments = Moments(means, np.full(means.shape, 0.15))
    edges = find_quantiles(moments, calibrate_scores(moments, actual))
    inside = (edges[..., 1::2] <= actual[..., None]) & (actual[..., None] <= edges[..., 2::2])
    np.testing.assert_allclose(inside.mean(axis=(0, 1)), [0.8, 0.95], atol=0.01)
