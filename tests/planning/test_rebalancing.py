import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cabcast.planning.rebalancing import OUTLOOK_STEPS, apportion, find_chances, rebalance
from tests.support.towns import draw_roads, line_up


def send(roads, idle, requests, arriving=0):
    zones = len(idle)
    free = np.vstack([idle, np.ones(zones) * arriving])
    return rebalance(roads, free, np.ones((OUTLOOK_STEPS, zones)) * requests)


def test_a_cab_is_worth_the_chance_of_its_request():
    means, variances = np.array([0.2, 3, 40]), np.array([0.3, 5, 90])
    for mean, variance, widths, chances in zip(
        means, variances, *find_chances(means, variances), strict=True
    ):
        requests = stats.nbinom(mean**2 / (variance - mean), mean / variance)
        served = [requests.sf(np.arange(cabs)).sum() for cabs in widths[:-1].cumsum()]
        assert (widths[:-1] * chances[:-1]).cumsum() == pytest.approx(served)
        assert (widths[-1], chances[-1]) == (np.inf, 0)


def test_cabs_go_to_the_nearer_of_two_busy_zones():
    moves = send(line_up(0, 8, -35), [4, 0, 0], [0, 10, 10])
    assert moves.tolist() == [[0, 4, 0], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("minutes", "idle", "requests", "arriving"),
    [
        pytest.param(8, [9, 0], [0, 0], 0, id="no requests"),
        pytest.param(8, [50, 90], [5, 5], 0, id="cabs enough everywhere"),
        pytest.param(8, [9, 0], [0, 3], [0, 30], id="enough about to come free"),
        pytest.param(25, [9, 0], [0, 0.02], 0, id="too small a chance"),
        pytest.param(150, [9, 0], [0, 5], 0, id="too far"),
        pytest.param(np.inf, [9, 0], [0, 5], 0, id="no way"),
    ],
)
def test_no_cab_is_sent_on_a_move_that_does_not_pay(minutes, idle, requests, arriving):
    assert not send(line_up(0, minutes), idle, requests, arriving).any()


def test_cabs_are_called_back_from_beyond_the_planned_steps():
    assert send(line_up(0, 48), [5, 0], [0, 20])[0, 1] == 5


@given(st.integers(0, 10_000), st.integers(1, 60))
def test_no_zone_sends_more_cabs_than_it_has(seed, zones):
    random = np.random.default_rng(seed)
    idle = random.poisson(random.lognormal(0, 1.5, zones))
    moves = send(draw_roads(zones, random), idle, random.lognormal(0, 2, zones))
    assert moves.dtype == np.int64
    assert moves.min() >= 0
    assert not moves.diagonal().any()
    assert (moves.sum(axis=1) <= idle).all()


@given(st.integers(0, 5000), st.lists(st.floats(0.001, 1000), min_size=1, max_size=30))
def test_whole_cabs_add_up_and_lie_within_one_of_their_share(cabs, weights):
    whole = apportion(cabs, np.array(weights))
    assert whole.sum() == cabs
    assert np.abs(whole - cabs * np.array(weights) / sum(weights)).max() <= 1


def test_among_many_zones_a_cab_leaves_a_quiet_one_for_a_busy_one():
    idle, requests, arriving = np.zeros(60, int), np.full(60, 0.01), np.zeros(60)
    idle[0], arriving[1], requests[0], requests[1], requests[2] = 3, 1, 0, 0, 10
    moves = send(line_up(0, 4, 8, *range(60, 117)), idle, requests, arriving)
    assert moves[0, 2] == moves.sum() == 3
