import datetime as dt
import logging
from dataclasses import replace

import numpy as np
import pytest

from cabcast.core.history import Event, Uplift
from cabcast.forecasting.effects.events import learn_events
from tests.support.histories import expect_pickups, simulate_history
from tests.support.models import forecast_next, forecast_quickly, spread_zones

SIZES = (200, 400, 800)
DAYS = 140


def name_day(history, name, day, zone=None):
    date = history.days[0].item() + dt.timedelta(days=day)
    return Event(name, date, date, zone)


def compare_with_ordinary(history):
    ordinary = expect_pickups(history.days[-1] + np.arange(1, 8), SIZES)
    return spread_zones(forecast_next(history)) / ordinary


@pytest.mark.parametrize(
    ("zone", "factors"), [("2", [1, 2, 1]), (None, [0.6, 0.6, 0.6]), (None, [1, 1, 3])]
)
def test_an_event_comes_again_on_its_day_and_no_other(zone, factors):
    history = simulate_history(DAYS, SIZES)
    history.daily[[40, 75, 138]] *= factors
    spellings = zip(["Match", "match", " MATCH", "Match"], [40, 75, 138, DAYS + 3], strict=True)
    events = tuple(name_day(history, name, day, zone) for name, day in spellings)
    expected = np.ones((7, 3))
    expected[3] = factors
    ratios = compare_with_ordinary(replace(history, events=events))
    np.testing.assert_allclose(ratios, expected, rtol=0.13)


def test_two_events_that_always_coincide_are_not_counted_twice():
    history = simulate_history(DAYS, SIZES)
    history.daily[[40, 75]] *= 2
    events = tuple(name_day(history, name, day) for name in "AB" for day in (40, 75, DAYS))
    assert compare_with_ordinary(replace(history, events=events))[0] == pytest.approx(2, rel=0.13)


def test_an_event_with_no_earlier_date_changes_nothing_and_says_so(caplog):
    caplog.set_level(logging.INFO)
    history = simulate_history(DAYS, SIZES)
    events = name_day(history, "Parade", DAYS + 1), name_day(history, "Fair", 5, "no such zone")
    assert forecast_next(replace(history, events=events)).equals(forecast_next(history))
    assert "'Parade' has no earlier date" in caplog.text


def test_a_long_event_is_measured_at_its_edges_and_not_mixed_with_the_trend():
    history = simulate_history(330, SIZES)
    history.daily[:] *= np.linspace(1, 1.6, 330)[:, None]
    history.daily[60:270] *= 1.5
    term = Event("School term", *history.days[[60, 269]].tolist())
    effect = learn_events(replace(history, events=(term,))).learnt["school term"].scale
    assert np.exp(effect) == pytest.approx(1.5, rel=0.08)


def hold_concerts(**times):
    """Ten that each added 2,000 pickups to zone 2 from 22:00, on any weekday, and one to come."""
    history = simulate_history(DAYS, SIZES, hourly=True)
    days = np.arange(20, DAYS, 12)
    history.hourly[days, 22:, 1] += 1000
    events = [
        replace(name_day(history, "Concert", n, "2"), **times) for n in [*days.tolist(), DAYS]
    ]
    return replace(history, daily=history.hourly.sum(axis=1), events=tuple(events))


def find_extra(history, days=1, every="hour", **options):
    """What the coming events add, as times × zones."""
    past = tuple(event for event in history.events if event.start <= history.days[-1].item())
    tables = (
        forecast_quickly(each, days, every=every, **options)
        for each in (history, replace(history, events=past))
    )
    return np.subtract(*(spread_zones(table, "mean") for table in tables))


@pytest.mark.parametrize("total", [False, True])
@pytest.mark.parametrize("times", [{}, {"start_time": dt.time(22)}], ids=["dates", "hours"])
def test_a_concerts_pickups_fall_in_its_hours(times, total):
    extra = find_extra(hold_concerts(**times), total=total).sum(axis=1)
    assert extra.sum() == pytest.approx(2000, rel=0.03 if times else 0.15)
    assert extra[22:].sum() > 0.95 * extra.sum()


def test_an_event_like_another_brings_its_crowd_to_its_own_zone_and_hours():
    history = hold_concerts(start_time=dt.time(22))
    match = replace(
        name_day(history, "Match", DAYS, "1"),
        start_time=dt.time(15),
        end_time=dt.time(17),
        like="concert",
    )
    extra = find_extra(replace(history, events=(*history.events[:-1], match)))
    assert extra[15:17, 0] == pytest.approx(1000, rel=0.05)
    assert extra.sum() == pytest.approx(2000, rel=0.05)


def test_a_stated_uplift_is_shared_among_the_events_hours_and_zones():
    history = simulate_history(DAYS, SIZES, hourly=True)
    party = name_day(history, "Party", DAYS)
    party = replace(party, end=party.start + dt.timedelta(1), uplift=Uplift(700))
    party = replace(party, start_time=dt.time(21), end_time=dt.time(1))
    extra = find_extra(replace(history, events=(party,)), days=2)
    np.testing.assert_allclose(extra[21:25], [[25, 50, 100]] * 4, rtol=0.03)
    assert extra.sum() == pytest.approx(700, abs=0.1)


@pytest.mark.parametrize("hours", [(0, None), (3, dt.time(6))])
def test_a_stated_share_is_that_of_the_events_own_hours(hours):
    history = simulate_history(DAYS, SIZES, hourly=True)
    strike = name_day(history, "Rail strike", DAYS, "3")
    strike = replace(strike, start_time=dt.time(hours[0]), end_time=hours[1])
    strike = replace(strike, uplift=Uplift(0.2, is_share=True))
    usual = spread_zones(forecast_quickly(history, 1, every="hour"), "mean")
    expected = np.zeros_like(usual)
    during = slice(hours[0], hours[1] and hours[1].hour)
    expected[during, 2] = 0.2 * usual[during, 2]
    extra = find_extra(replace(history, events=(strike,)))
    np.testing.assert_allclose(extra, expected, atol=1.3)
    assert extra.sum() == pytest.approx(expected.sum(), rel=0.1)


def test_an_event_of_every_week_is_part_of_that_weekdays_shape():
    history = simulate_history(DAYS, SIZES, hourly=True)
    history.hourly[::7, 9, 1] += 300
    markets = tuple(name_day(history, "Market", day, "2") for day in range(0, DAYS + 1, 7))
    history = replace(history, daily=history.hourly.sum(axis=1), events=markets)
    assert spread_zones(forecast_quickly(history, 1, every="hour"))[9, 1] > 280


def test_a_stated_crowd_comes_to_a_zone_that_is_closed_that_day():
    history = simulate_history(DAYS, SIZES)
    history.daily[::7, 0] = 0
    fair = replace(name_day(history, "Fair", DAYS, "1"), uplift=Uplift(500))
    table = forecast_quickly(replace(history, events=(fair,)), 8)
    assert spread_zones(table)[[0, 7], 0].tolist() == [500, 0]
