import datetime as dt
import logging
from dataclasses import replace

import numpy as np
import pytest

from cabcast.core.history import Event
from cabcast.forecasting.effects.events import learn_events
from tests.support.histories import expect_pickups, simulate_history
from tests.support.models import forecast_next, spread_zones

SIZES = (200, 400, 800)
DAYS = 140


def name_day(history, name, day, zone=None):
    date = history.days[0].item() + dt.timedelta(days=day)
    return Event(name, date, date, zone)


def compare_with_ordinary(history):
    ordinary = expect_pickups(history.days[-1] + 1 + np.arange(7), SIZES)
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
