from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cabcast.forecasting.features.levels import to_pickups
from cabcast.forecasting.features.timeline import Rows, build_timeline
from cabcast.forecasting.features.weather import learn_normals
from cabcast.forecasting.gaussian_process.factor import factorise
from cabcast.forecasting.gaussian_process.kernels import INITIAL_HYPERPARAMETERS, build_kernels
from cabcast.forecasting.gaussian_process.likelihood import fit_hyperparameters
from cabcast.forecasting.gaussian_process.posterior import compute_posterior
from tests.support.histories import expect_pickups, list_holidays, simulate_history

SIZES = (400, 900, 2000)


def lay(history):
    return build_timeline(history, learn_normals(history.weather), days_ahead=30)


def forecast_logs(history, origin, day):
    timeline, origins, days = lay(history), np.array([origin]), np.array([day])
    posterior = compute_posterior(
        timeline, factorise(timeline, INITIAL_HYPERPARAMETERS, origins, days)
    )
    return posterior.forecast(Rows(origins, days, np.arange(3)[None]))[0]


@given(origin=st.integers(20, 59), lead=st.integers(1, 30), gap=st.integers(1, 15))
def test_it_is_the_textbook_gaussian_process_forecast(origin, lead, gap):
    history = replace(simulate_history(60, SIZES), holidays=list_holidays("US"))
    history.daily[gap : gap + 4] = np.nan
    timeline = lay(history)
    known = timeline.known_days[timeline.known_days <= origin]
    covariance = build_kernels(timeline, np.append(known, origin + lead)).evaluate(
        INITIAL_HYPERPARAMETERS
    )
    scale = np.exp(timeline.prior_mean)
    logs = np.log(history.daily[known] / scale[known, None] + 5)
    expected = logs[0] + covariance[-1, :-1] @ np.linalg.solve(covariance[:-1, :-1], logs - logs[0])
    expected = np.log((np.exp(expected) - 5) * scale[origin + lead] + 5)
    np.testing.assert_allclose(forecast_logs(history, origin, origin + lead), expected, atol=1e-5)


def test_the_covariance_s_derivative_equals_finite_differences():
    history = replace(simulate_history(60), holidays=list_holidays("US"))
    kernels = build_kernels(lay(history), np.arange(60))
    matrix = np.random.default_rng(0).normal(size=(60, 60))
    first = kernels.evaluate(INITIAL_HYPERPARAMETERS)
    expected = [
        np.vdot(kernels.evaluate(INITIAL_HYPERPARAMETERS | {name: weight + 1}) - first, matrix)
        for name, weight in INITIAL_HYPERPARAMETERS.items()
    ]
    np.testing.assert_allclose(kernels.differentiate(matrix), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("days", "factor", "after"),
    [(slice(138, 139), 0.01, 1), (slice(130, None), 0.1, 0.1), (slice(100, 120), 0.01, 1)],
    ids=["one wild day", "a lasting fall", "a closure that ended"],
)
def test_a_break_in_one_zone_is_not_taken_for_a_trend(days, factor, after):
    history = simulate_history(140, SIZES)
    history.daily[days, 2] *= factor
    expected = after * expect_pickups(history.days[:1] + np.timedelta64(165, "D"), SIZES)[0, 2]
    assert to_pickups(forecast_logs(history, 139, 165))[2] == pytest.approx(expected, rel=0.3)


def test_the_hyperparameters_tell_a_wandering_level_from_noise():
    steady = simulate_history(300, SIZES)
    walk = np.random.default_rng(0).normal(0, 0.05, steady.daily.shape).cumsum(axis=0)
    timelines = lay(steady), lay(replace(steady, daily=steady.daily * np.exp(walk)))
    learnt = [
        fit_hyperparameters(timeline, timeline.levels.actual[:, :-1]) for timeline in timelines
    ]
    of_steady, of_wandering = (
        hyperparameters["months"] / hyperparameters["noise"] for hyperparameters in learnt
    )
    assert of_wandering > 100 * of_steady
