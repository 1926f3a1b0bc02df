"""The two programs, against a search of every roster."""

import itertools

import numpy as np
import pytest

from cabcast.planning.covering import Shortage, Timetable
from cabcast.planning.shifts import parse_shifts

SHIFTS = parse_shifts("04-14,10-20,18-06")  # an odd ring, whose best fractions are halves
IS_ON = np.array([[4 <= h < 14, 10 <= h < 20, not 6 <= h < 18] for h in range(4, 28)])


def draw_shortage(random):
    mean = random.uniform(0.2, 3, (1, 48))
    return Shortage(mean, 1.5 * mean, random.uniform(0.8, 1.2, (1, 48)), random.uniform(1, 2))


def test_the_requests_left_uncovered_are_those_of_a_simulation():
    random = np.random.default_rng(0)
    shortage, hours = draw_shortage(random), np.r_[0.5, 1, np.zeros(46)]
    loads = random.gamma(shortage.mean[0, :2] / 1.5, 1.5, (200_000, 2))
    for cabs in range(3):
        excess = (loads - cabs * shortage.per_cab).clip(0) / shortage.lengths[0, :2]
        expected = shortage.expect(hours, np.array([[cabs]]))
        assert expected.item() == pytest.approx((excess @ hours[:2]).mean(), rel=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_no_roster_covers_the_needs_in_fewer_hours(seed):
    timetable = Timetable(SHIFTS, days=1, areas=1)
    needs = np.random.default_rng(seed).integers(0, 8, 6)
    by_hour = needs.repeat(timetable.periods.lengths.astype(int))
    rosters = np.array(list(itertools.product(range(8), repeat=3)))
    least = (rosters[(rosters @ IS_ON.T >= by_hour).all(axis=1)] @ IS_ON.sum(axis=0)).min()
    cabs = timetable.cover_needs(needs).ravel()
    assert (IS_ON @ cabs >= by_hour).all()
    assert cabs @ IS_ON.sum(axis=0) == least


def test_a_night_serves_the_next_morning():
    timetable = Timetable(parse_shifts("04-22,22-06"), days=3, areas=1)
    needs = np.zeros((3, 3))
    needs[1, 0] = 5  # from 04 to 06 on the second day
    assert timetable.cover_needs(needs)[..., 0].tolist() == [[0, 5], [0, 0], [0, 0]]


@pytest.mark.parametrize("seed", range(6))
def test_no_placing_of_the_fleet_leaves_fewer_uncovered(seed):
    random, fleet = np.random.default_rng(seed), 3 + seed % 2
    shortages, timetable = [draw_shortage(random) for _ in range(2)], Timetable(SHIFTS, 1, 2)
    choices = np.arange(3 * fleet + 1)[None]
    lost = np.array([[s.expect(hour, choices)[0] for s in shortages] for hour in np.eye(48)[4:28]])

    def count_lost(cabs):
        return np.take_along_axis(lost, (IS_ON @ cabs)[..., None], axis=2).sum()

    rosters = np.array(list(itertools.product(range(fleet + 1), repeat=6))).reshape(-1, 3, 2)
    allowed = rosters[(IS_ON @ rosters).sum(axis=2).max(axis=1) <= fleet]
    cabs = timetable.place_fleet(shortages, fleet)
    assert (IS_ON @ cabs[0]).sum(axis=1).max() <= fleet
    assert count_lost(cabs[0]) == pytest.approx(min(map(count_lost, allowed)), rel=1e-3)
    assert timetable.expect_uncovered(shortages, cabs).sum() == pytest.approx(count_lost(cabs[0]))


@pytest.mark.parametrize("fleet", [40, 700, 2500])
def test_a_large_fleet_is_placed_as_if_one_cab_at_a_time(fleet):
    random, timetable = np.random.default_rng(fleet), Timetable(parse_shifts("06-14"), 1, 6)
    means = random.lognormal(5, 1, (6, 1, 1)) * random.uniform(0.5, 1, (6, 1, 24))
    shortages = [Shortage(mean, 9 * mean, mean**0, 0.5) for mean in means]
    hours = timetable.shifts.weigh_hours(24)[0]
    lost = np.vstack([each.expect(hours, np.arange(fleet + 1)[None]) for each in shortages])
    least = lost[:, 0].sum() + np.sort(np.diff(lost), axis=None)[:fleet].sum()
    cabs = timetable.place_fleet(shortages, fleet)
    assert timetable.expect_uncovered(shortages, cabs).sum() == pytest.approx(least, rel=1e-4)
