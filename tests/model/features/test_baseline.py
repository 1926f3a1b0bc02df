from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cabcast.model.features.baseline import build_baseline
from cabcast.model.features.climate import learn_normals
from cabcast.model.features.covariance import FIRST_WEIGHTS, draw_patterns
from cabcast.model.features.levels import to_pickups
from cabcast.model.features.likelihood import learn_weights
from cabcast.model.features.timeline import lay_out
from tests.support.histories import expect_pickups, list_holidays, simulate_history

SIZES = (400, 900, 2000)


def lay(history):
    return lay_out(history, learn_normals(history.weather), days_ahead=30)


def forecast_logs(history, origin, day):
    timeline, origins, days = lay(history), np.array([origin]), np.array([day])
    baseline = build_baseline(timeline, timeline.levels.actual, FIRST_WEIGHTS, origins, days)
    return baseline.forecast(origins, days)[0, :-1]


@given(origin=st.integers(20, 59), lead=st.integers(1, 30), gap=st.integers(1, 15))
def test_it_is_the_textbook_gaussian_process_forecast(origin, lead, gap):
    history = replace(simulate_history(60, SIZES), holidays=list_holidays("US"))
    history.daily[gap : gap + 4] = np.nan
    timeline = lay(history)
    known = timeline.known_days[timeline.known_days <= origin]
    covariance = draw_patterns(timeline, np.append(known, origin + lead)).add_up(FIRST_WEIGHTS)
    logs = timeline.levels.actual[known, :-1].astype(float)
    expected = logs[0] + covariance[-1, :-1] @ np.linalg.solve(covariance[:-1, :-1], logs - logs[0])
    np.testing.assert_allclose(forecast_logs(history, origin, origin + lead), expected, atol=1e-5)


def test_projecting_is_the_derivative_of_adding_up():
    history = replace(simulate_history(60), holidays=list_holidays("US"))
    patterns = draw_patterns(lay(history), np.arange(60))
    matrix = np.random.default_rng(0).normal(size=(60, 60))
    first = patterns.add_up(FIRST_WEIGHTS)
    expected = [
        np.vdot(patterns.add_up(FIRST_WEIGHTS | {name: weight + 1}) - first, matrix)
        for name, weight in FIRST_WEIGHTS.items()
    ]
    np.testing.assert_allclose(patterns.project(matrix), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("days", "factor", "after"),
    [(slice(138, 139), 0.01, 1), (slice(130, None), 0.1, 0.1), (slice(100, 120), 0.01, 1)],
    ids=["one wild day", "a lasting fall", "a closure that ended"],
)
def test_a_break_in_one_zone_is_not_taken_for_a_trend(days, factor, after):
    history = simulate_history(140, SIZES)
    history.daily[days, 2] *= factor
    expected = after * expect_pickups(history.days[:1] + 165, SIZES)[0, 2]
    assert to_pickups(forecast_logs(history, 139, 165))[2] == pytest.approx(expected, rel=0.3)


def test_the_weights_tell_a_wandering_level_from_noise():
    steady = simulate_history(300, SIZES)
    walk = np.random.default_rng(0).normal(0, 0.05, steady.daily.shape).cumsum(axis=0)
    timelines = lay(steady), lay(replace(steady, daily=steady.daily * np.exp(walk)))
    learnt = [learn_weights(timeline, timeline.levels.actual) for timeline in timelines]
    of_steady, of_wandering = (weights["months"] / weights["noise"] for weights in learnt)
    assert of_wandering > 100 * of_steady
