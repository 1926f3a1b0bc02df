import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cabcast.core.closures import OPEN, find_closures
from tests.support.histories import expect_pickups, list_holidays, simulate_history
from tests.support.models import forecast_next, forecast_quickly, spread_zones, train_model

SIZES = (200, 60)


def simulate_summers(last_day, zones):
    first = dt.date(2021, 4, 1)
    history = simulate_history((last_day - first).days + 1, SIZES, first)
    history.daily[~np.isin(pd.DatetimeIndex(history.days).month, range(4, 11)), zones] = 0
    return history


@pytest.mark.parametrize("zones", [slice(None), slice(1)], ids=["the fleet", "one zone"])
@pytest.mark.parametrize("last_day", [dt.date(2023, 3, 25), dt.date(2023, 10, 31)], ids=str)
def test_a_season_opens_and_closes_again(last_day, zones):
    table = forecast_quickly(simulate_summers(last_day, zones), 365).query("zone == 1")
    assert (table["forecast"] > 0).equals(table["date"].dt.month.between(4, 10))
    months = table.groupby(table["date"].dt.month)[["mean", "hi95"]].sum()
    assert months.loc[[4, 7], "mean"].tolist() == pytest.approx([6000, 6200], rel=0.05)
    assert months.loc[[12, 1], "hi95"].tolist() == [0, 0]


def test_one_closed_winter_is_not_a_season_and_one_summer_may_be():
    after_a_winter = forecast_quickly(simulate_summers(dt.date(2022, 9, 1), slice(1)), 120)
    assert spread_zones(after_a_winter)[-1, 0] > 100
    after_a_summer = forecast_quickly(simulate_summers(dt.date(2022, 3, 1), slice(1)), 120)
    assert spread_zones(after_a_summer)[-1, 0] == 0
    assert spread_zones(after_a_summer, "hi80")[-1, 0] > 100


@pytest.mark.parametrize(("days", "sizes"), [(1082, SIZES), (717, SIZES), (352, [2] * 40)])
def test_holidays_that_were_closed_are_closed_again(days, sizes):
    first, holidays = dt.date(2023, 12, 22) - dt.timedelta(days), list_holidays("NL")
    history = replace(simulate_history(days, sizes, first), holidays=holidays)
    history.daily[np.isin(history.days, holidays.dates)] = 0
    table = forecast_quickly(history, 12, total=True)
    is_holiday = np.isin(table["date"].to_numpy("datetime64[D]"), holidays.dates)
    ratios = table["mean"] / expect_pickups(table["date"], sizes).sum(axis=1)
    assert is_holiday.sum() == 3
    assert (ratios[is_holiday] < 0.04).all()
    assert table["lo80"][is_holiday].max() <= 1
    np.testing.assert_allclose(ratios[~is_holiday], 1, rtol=0.2)


@pytest.mark.parametrize(("days_open", "test_rides"), [(2, 0), (3, 1), (7, 1), (28, 1), (7, 4)])
def test_a_new_zone_has_its_level_within_days(days_open, test_rides):
    sizes = (900, 400, 300)
    history = simulate_history(140, sizes)
    history.daily[:-days_open, 2] = 0
    history.daily[-days_open - 30, 2] = test_rides
    table = forecast_next(history, model=train_model(history.until(history.days[70])))
    expected = expect_pickups(history.days[-1] + np.arange(1, 8), sizes)[:, 2]
    for column in "forecast", "mean":
        assert spread_zones(table, column)[:, 2].sum() == pytest.approx(expected.sum(), rel=0.2)
    assert (spread_zones(table, "hi95")[:, 2] > expected).all()


def test_a_band_of_zero_needs_evidence():
    history = simulate_history(200, (200, 200, 200, 0.02))
    history.daily[-1:, 0] = history.daily[-5:, 1] = history.daily[-120:, 2] = 0
    history.daily[:, 3] = np.arange(200) == 50
    table = forecast_quickly(history, 1)
    assert (table["forecast"] > 100).tolist() == [True, False, False, False]
    assert (table["hi95"] > 0).tolist() == [True, True, False, True]


def test_chance_zeros_are_not_closures():
    daily = simulate_history(700, np.geomspace(0.01, 5, 50)).daily
    assert (find_closures(daily, np.zeros(700, bool)).status > OPEN).mean() < 0.005


@given(seed=st.integers(0, 1000), days=st.integers(1, 399))
def test_no_row_depends_on_a_later_day(seed, days):
    rng = np.random.default_rng(seed)
    daily = rng.poisson((0.3, 3, 30), (400, 3)) * rng.choice([0, 1, 1, np.nan], (40, 3)).repeat(
        10, 0
    )
    is_holiday = np.arange(400) % 17 == 3
    whole, part = find_closures(daily, is_holiday), find_closures(daily[:days], is_holiday[:days])
    for name, table in vars(part).items():
        np.testing.assert_array_equal(table, getattr(whole, name)[:days])
