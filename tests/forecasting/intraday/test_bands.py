import numpy as np
import pytest
from scipy import stats

from cabcast.forecasting.intraday.network import (
    NORMAL_SCORES,
    PROBABILITIES,
    Moments,
    calibrate_scores,
    find_quantiles,
)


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
