import datetime as dt
import itertools
import logging
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cabcast.core.conditions import Weather
from cabcast.core.errors import CabcastError
from cabcast.core.history import Event
from cabcast.forecasting.explanation import explain_days
from cabcast.forecasting.forecast import PERIODS
from cabcast.forecasting.settings import TrainingSettings
from tests.support.histories import HOUR_SHARES, expect_pickups, list_holidays, simulate_history
from tests.support.models import find_next_day, forecast, forecast_next, spread_zones, train_model

SIZES = (150, 600, 2000)
FIGURES = ["lo95", "lo80", "forecast", "hi80", "hi95"]
HISTORY = simulate_history(140, SIZES, hourly=True)
START = find_next_day(HISTORY)


@pytest.fixture(scope="module")
def model():
    return train_model(HISTORY)


def expect_next(history, days=7, sizes=SIZES):
    return expect_pickups(history.days[-1] + np.arange(1, days + 1), sizes)


def assert_sound(table):
    figures = table[FIGURES].to_numpy()
    assert np.isfinite(figures).all()
    assert (np.diff(figures, prepend=0) >= 0).all()


@pytest.mark.parametrize("total", [False, True])
@pytest.mark.parametrize(
    ("every", "times"), [("hour", 240), ("day", 10), ("week", 2), ("month", 2)]
)
def test_every_kind_of_table_has_its_rows_and_the_right_sum(model, every, times, total):
    table = forecast(model, HISTORY, START, 10, every, total)
    time = "time" if every == "hour" else "date"
    assert list(table) == [time, "zone", "forecast", "lo80", "hi80", "lo95", "hi95", "mean"]
    assert table["zone"].tolist() == (["all"] if total else [1, 2, 3]) * times
    assert_sound(table)
    days = {"week": 14, "month": 39}.get(every, 10)  # from 23 May to the end of June
    assert table["forecast"].sum() == pytest.approx(expect_next(HISTORY, days).sum(), rel=0.03)


@pytest.mark.parametrize("total", [False, True])
def test_hours_have_the_days_shape_and_add_up_to_it(model, total):
    days = spread_zones(forecast(model, HISTORY, START, 3, total=total))
    hours = spread_zones(forecast(model, HISTORY, START, 3, "hour", total)).reshape(3, 24, -1)
    np.testing.assert_allclose(hours.sum(axis=1), days, atol=1e-6)
    np.testing.assert_allclose(hours[0, :, -1] / days[0, -1], HOUR_SHARES, atol=0.006)


def test_means_add_up_over_zones_hours_and_days(model):
    days = spread_zones(forecast(model, HISTORY, START, 7), "mean")
    for every, total in itertools.product(("hour", "day", "week"), (False, True)):
        means = spread_zones(forecast(model, HISTORY, START, 7, every, total), "mean")
        expected = days.sum(axis=1, keepdims=True) if total else days
        np.testing.assert_allclose(means.sum(axis=0), expected.sum(axis=0), atol=1e-6)


@pytest.mark.parametrize("every", ["hour", "day", "week"])
def test_some_zones_are_rows_of_the_whole_table_with_quantiles_in_order(model, every):
    whole = forecast(model, HISTORY, START, 7, every)
    shares = [0.01, 0.1, 0.5, 0.7, 0.975, 0.995]
    some = forecast(model, HISTORY, START, 7, every, zones=["3", "1"], quantiles=shares)
    assert some[list(whole)].equals(whole[whole["zone"] != 2].reset_index(drop=True))
    np.testing.assert_allclose(some[["q10", "q50", "q97.5"]], some[["lo80", "forecast", "hi95"]])
    assert (some.loc[:, "q1":"q99.5"].diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)


@pytest.mark.parametrize("total", [False, True])
def test_an_hour_that_the_clock_skips_has_no_row(model, total):
    spring = dt.date(2023, 3, 26)
    hours = forecast(model, HISTORY, spring, 1, "hour", total, timezone="Europe/Berlin")
    assert sorted(set(hours["time"].dt.hour)) == [0, 1, *range(3, 24)]
    day = forecast(model, HISTORY, spring, 1, total=total)
    assert hours[["forecast", "mean"]].sum().tolist() == pytest.approx(
        day[["forecast", "mean"]].sum().tolist()
    )


def test_a_depot_that_is_behind_leaves_the_citys_forecast_as_it_was(model):
    behind = replace(HISTORY, daily=HISTORY.daily.copy(), hourly=HISTORY.hourly.copy())
    behind.daily[-5:, 2] = behind.hourly[-5:, :, 2] = np.nan
    for every in "day", "hour":
        whole, part = (forecast(model, each, START, 7, every, True) for each in (HISTORY, behind))
        np.testing.assert_allclose(part["forecast"], whole["forecast"], rtol=0.1)


def test_a_totals_band_is_narrower_than_its_parts_together(model):
    def add_widths(table):
        return (table["hi80"] - table["lo80"]).sum()

    days = add_widths(forecast(model, HISTORY, START, 7))
    assert days / 7 < add_widths(forecast(model, HISTORY, START, 7, "week")) < 0.9 * days


def test_totals_of_tiny_counts_are_not_the_sum_of_their_medians():
    sizes = [0.3] * 60
    history = simulate_history(200, sizes)
    model = train_model(history, TrainingSettings(workers=1))
    expected = expect_next(history, 28, sizes).sum()
    assert forecast_next(history, 28, model)["forecast"].sum() < 0.5 * expected
    weeks = forecast_next(history, 28, model, every="week")
    assert weeks["forecast"].sum() == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize(("days", "sizes"), [(28, SIZES), (56, SIZES), (140, (600,))])
def test_a_short_or_narrow_history_forecasts(days, sizes):
    history = simulate_history(days, sizes)
    table = forecast_next(history, 400)
    assert_sound(table)
    np.testing.assert_allclose(spread_zones(table)[:7], expect_next(history, 7, sizes), rtol=0.2)
    np.testing.assert_allclose(spread_zones(table), expect_next(history, 400, sizes), rtol=0.5)


def test_unknown_days_are_not_taken_for_zeros():
    history = simulate_history(200, SIZES)
    history.daily[60:150] = history.daily[-5:] = history.daily[170:, 1] = np.nan
    np.testing.assert_allclose(
        spread_zones(forecast_next(history)), expect_next(history), rtol=0.12
    )


def test_closed_weekdays_and_dead_zones_get_zero():
    history = simulate_history(200, SIZES, first=dt.date(2021, 12, 30))  # it ends on a Sunday
    history.daily[3::7] = history.daily[80:, 0] = 0
    table, expected = forecast_next(history), expect_next(history)
    expected[6] = expected[:, 0] = 0
    np.testing.assert_allclose(spread_zones(table), expected, rtol=0.08)
    assert not spread_zones(table, "hi95")[expected == 0].any()


def test_a_stored_model_forecasts_newer_demand_and_new_zones(model):
    sizes = (*SIZES, 500, 0)
    later = replace(simulate_history(210, sizes), zones=("1", "2", "3", "airport", "pier"))
    later.daily[:200, 3] = 0
    table = forecast_next(later, model=model)
    assert table["zone"].tolist()[:5] == list(later.zones)
    np.testing.assert_allclose(spread_zones(table), expect_next(later, 7, sizes), rtol=0.15)


def test_another_countrys_moving_holidays_are_learnt():
    holidays = list_holidays("DE")
    history = replace(simulate_history(850, SIZES), holidays=holidays)
    history.daily[np.isin(history.days, holidays.dates)] *= 0.5
    ascension = dt.date(2024, 5, 9)
    table = forecast(train_model(history), history, ascension - dt.timedelta(days=1), 3)
    ratios = spread_zones(table) / expect_pickups(
        np.datetime64(ascension) + np.arange(-1, 2), SIZES
    )
    np.testing.assert_allclose(ratios[:, 2], [1, 0.5, 1], atol=0.08)


def test_known_weather_is_used_and_explained_and_unknown_weather_is_named(caplog):
    caplog.set_level(logging.INFO)
    history = simulate_history(140, SIZES)
    is_wet = np.append(np.random.default_rng(0).random(140) < 0.25, [True, False])
    readings = np.full((142, 5), np.nan)
    readings[:, 2] = 9.0 * is_wet
    history.daily[is_wet[:140]] *= 1.4
    history.daily[50] *= 2
    fairs = tuple(Event("Fair", day, day) for day in (history.days[[50]].item(), START))
    weather = Weather(history.days[0] + np.arange(142), readings)
    history = replace(history, weather=weather, events=fairs)
    model = train_model(history)
    table = forecast(model, history, START, 3)
    ratios = spread_zones(table)[:, 2] / expect_next(history, 3)[:, 2]
    assert ratios[1:] == pytest.approx([1, 1.1], abs=0.06)
    assert "unknown on 1 of the 3 days, so seasonal normals" in caplog.text

    parts = explain_days(model.predict_ahead(history, START, 3)).parts
    why = {part.name: part.pickups[:, 0] for part in parts}
    np.testing.assert_allclose(sum(why.values()), spread_zones(table, "mean"), atol=1e-3)
    assert np.sign(why["weather"][:2, 2]).tolist() == [1, -1]
    assert (why["Fair"] > 0).ravel().tolist() == [1] * 3 + [0] * 6


@pytest.mark.filterwarnings("error")
@settings(max_examples=15)
@given(seed=st.integers(0, 10_000), every=st.sampled_from(PERIODS), total=st.booleans())
def test_any_ragged_history_gives_sound_figures(seed, every, total):
    rng = np.random.default_rng(seed)
    history = simulate_history(90, (50, *10 ** rng.uniform(-3, 5, rng.integers(4))), hourly=True)
    for _ in range(rng.integers(5)):
        zones = rng.choice([slice(None), slice(1, 2)])
        first = rng.integers(90)
        history.hourly[first : first + rng.integers(1, 15), :, zones] *= rng.choice([np.nan, 0, 30])
    history = replace(history, daily=history.hourly.sum(axis=1))
    start = find_next_day(history) + dt.timedelta(days=int(rng.choice([0, 90, 1000])))
    table = forecast(train_model(history), history, start, 9, every, total)
    assert_sound(table)
    assert table["hi95"].max() < 1e4 * np.nanmax(history.daily)


@pytest.mark.parametrize(
    ("start", "days", "every", "message"),
    [
        (START, 0, "day", "--days must be at least 1"),
        (START, 10**9, "month", "the limit is 1,100"),
        (dt.date(2030, 1, 1), 7, "day", "ends on 2022-05-22"),
        (dt.date(2022, 1, 3), 7, "day", "no fleet demand before 2022-01-03"),
        (START, 7, "hour", "stored by the day"),
        (START, 7, "year", "--every must be"),
    ],
)
def test_an_impossible_forecast_names_the_cause(model, start, days, every, message):
    with pytest.raises(CabcastError, match=message):
        forecast(model, replace(HISTORY, hourly=None), start, days, every)


def test_a_quiet_zone_s_weekday_that_was_empty_by_chance_keeps_a_mean():
    history = simulate_history(140)
    history.daily[:, 0] = np.arange(140) % 2 * (np.arange(140) % 7 > 0)
    means = spread_zones(forecast_next(history), "mean")[:, 0]
    assert means.min() > 0.15
    assert means.sum() == pytest.approx(3, rel=0.2)
