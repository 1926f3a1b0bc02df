import numpy as np
import pytest

from cabcast.planning.replay import Requests, persist, play, react, stay
from tests.support.towns import draw_roads, line_up


def score(rows, roads, start, policy=stay, carry_over=False):
    """Each row is a step, an origin, a destination and a duration."""
    return play(Requests(*np.array(rows).T), roads, np.array(start), policy, carry_over, "")


def count_served(rows, *arguments, **options):
    """In each step."""
    totals = [0]
    for step in sorted({row[0] for row in rows}):
        scores = score([row for row in rows if row[0] <= step], *arguments, **options)
        totals.append(round(scores["requests"] * (1 - scores["lost_pct"] / 100)))
    return np.diff(totals).tolist()


def test_a_cab_is_free_again_at_the_destination_after_the_trip():
    requests = (0, 0, 1, 2), (0, 0, 1, 2), (1, 1, 0, 1), (2, 0, 1, 1), (2, 1, 0, 1)
    assert count_served(requests, line_up(0, 8), [1, 0]) == [1, 0, 1]


def test_a_move_takes_the_usual_time_rounded_up():
    case = [(step, 1, 1, 1) for step in range(3)], line_up(0, 11), [1, 0], react
    assert count_served(*case) == [0, 0, 1]
    assert score(*case) == pytest.approx(
        {"requests": 3, "lost_pct": 200 / 3, "empty_minutes_per_trip": 11}
    )


def test_each_day_starts_afresh_unless_the_cabs_carry_over():
    day = [(143, 0, 1, 1), (144, 0, 1, 1)], line_up(0, 8), [1, 0]
    assert sum(count_served(*day)) == 2
    assert sum(count_served(*day, carry_over=True)) == 1


def test_where_cabs_are_short_the_served_are_drawn_at_random():
    requests = [(0, 0, 1, 1)] * 200 + [(0, 0, 0, 1)] * 200 + [(1, 1, 1, 1)] * 200
    assert 80 < count_served(requests, line_up(0, 8), [200, 0])[1] < 120


def test_reacting_follows_the_last_half_hour_by_the_shortest_ways():
    seen = np.array([[99, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 1, 0]])
    moves = react(line_up(0, 5, 20, 25), np.array([[3, 0, 0, 1]]), seen)
    assert moves.tolist() == [[0, 2, 1, 0], [0] * 4, [0] * 4, [0, 0, 1, 0]]


@pytest.mark.parametrize("policy", [stay, react, persist])
def test_cabs_are_conserved_at_every_step(policy):
    random, fleets = np.random.default_rng(1), set()
    roads, steps = draw_roads(6, random), np.sort(random.integers(130, 160, 600))
    requests = np.c_[steps, random.integers(6, size=(600, 2)), random.integers(1, 5, 600)]

    def move(roads, free, seen):
        fleets.add((free.sum(), free.min() >= 0))
        return policy(roads, free, seen)

    scores = score(requests, roads, np.arange(6) * 3, move)
    assert fleets == {(45, True)}
    assert (scores["empty_minutes_per_trip"] > 0) == (policy is not stay)
