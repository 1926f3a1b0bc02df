from functools import partial

import numpy as np
import pytest

from cabcast.planning.rebalancing import OUTLOOK_STEPS, Fleet, rebalance
from cabcast.planning.replay import Requests, play, react, stay, summarise
from tests.support.towns import draw_roads, line_up


def ask(*rows):
    """Each row is a step, an origin, a destination and a duration."""
    return Requests(*np.array(rows).T)


def count_served(*arguments, **options):
    return [outcome.served for outcome in play(*arguments, **options)]


def test_a_cab_is_free_again_at_the_destination_after_the_trip():
    requests = ask((0, 0, 1, 2), (0, 0, 1, 2), (1, 1, 0, 1), (2, 0, 1, 1), (2, 1, 0, 1))
    assert count_served(requests, line_up(0, 8), np.array([1, 0]), stay) == [1, 0, 1]


def test_a_move_takes_the_usual_time_rounded_up():
    roads, requests = line_up(0, 11), ask(*[(step, 1, 1, 1) for step in range(3)])
    outcomes = list(play(requests, roads, np.array([1, 0]), partial(react, roads)))
    assert [outcome.served for outcome in outcomes] == [0, 0, 1]
    assert summarise(outcomes, roads) == pytest.approx(
        {"requests": 3, "lost_pct": 200 / 3, "empty_minutes_per_trip": 11}
    )


def test_each_day_starts_afresh_unless_the_cabs_carry_over():
    day = ask((143, 0, 1, 1), (144, 0, 1, 1)), line_up(0, 8), np.array([1, 0]), stay
    assert sum(count_served(*day)) == 2
    assert sum(count_served(*day, carry_over=True)) == 1


def test_where_cabs_are_short_the_served_are_drawn_at_random():
    first = [(0, 0, 1, 1)] * 200 + [(0, 0, 0, 1)] * 200
    served = count_served(
        ask(*first, *[(1, 1, 1, 1)] * 200), line_up(0, 8), np.array([200, 0]), stay
    )
    assert 80 < served[1] < 120


def test_reacting_follows_the_last_half_hour_by_the_shortest_ways():
    seen = np.array([[99, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 1, 0]])
    moves = react(line_up(0, 5, 20, 25), 3, Fleet(np.array([3, 0, 0, 1]), np.zeros((1, 4))), seen)
    assert moves.tolist() == [[0, 2, 1, 0], [0] * 4, [0] * 4, [0, 0, 1, 0]]


@pytest.mark.parametrize("policy", ["stay", "reactive", "cabcast"])
def test_cabs_are_conserved_at_every_step(policy):
    random = np.random.default_rng(1)
    roads, steps = draw_roads(6, random), np.sort(random.integers(130, 160, 600))
    requests = Requests(steps, *random.integers(6, size=(2, 600)), random.integers(1, 5, 600))

    def plan(step, fleet, seen):
        return rebalance(roads, fleet, np.tile(seen[-1], (OUTLOOK_STEPS, 1)))

    chosen = {"stay": stay, "reactive": partial(react, roads), "cabcast": plan}[policy]
    outcomes = list(play(requests, roads, np.arange(6) * 3, chosen))
    assert {outcome.idle + outcome.under_way for outcome in outcomes} == {45}
    assert any(outcome.moves.any() for outcome in outcomes) == (policy != "stay")
