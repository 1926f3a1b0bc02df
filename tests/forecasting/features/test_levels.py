from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cabcast.forecasting.features.levels import add_up_city, summarise_demand
from tests.support.histories import simulate_history


def simulate_with_gaps(seed):
    daily = simulate_history(120).daily
    daily[np.random.default_rng(seed).random(daily.shape) < 0.2] = np.nan
    return daily


@given(seed=st.integers(0, 1000))
def test_the_average_is_that_of_the_last_thirteen_known_same_weekdays(seed):
    daily = simulate_with_gaps(seed)
    expected = [pd.Series(zone[119::-7]).dropna().head(13).mean() for zone in daily.T]
    found = summarise_demand(daily, np.zeros(120, bool)).average[119]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@given(seed=st.integers(0, 1000), days=st.integers(1, 119))
def test_no_row_depends_on_a_later_day(seed, days):
    daily, is_holiday = simulate_with_gaps(seed), np.arange(120) % 17 == 3
    whole = summarise_demand(daily, is_holiday)
    part = summarise_demand(daily[:days], is_holiday[:days])
    for field in fields(whole):
        np.testing.assert_array_equal(getattr(part, field.name), getattr(whole, field.name)[:days])


@pytest.mark.parametrize("opening", [1, 3, 7, 30])
@pytest.mark.parametrize("first_day", [300, 20])
def test_the_city_follows_demand_and_not_a_zone_that_opens_or_ends(opening, first_day):
    daily = np.tile([100.0, 200, 300], (70, 1))
    daily[:opening, 2], daily[opening, 2], daily[60:, 1] = np.nan, first_day, np.nan
    daily[50:] *= 2
    city = add_up_city(daily, ~np.isnan(daily))
    np.testing.assert_allclose(city, np.repeat([300, 600], [50, 20]), rtol=0.01)


@given(seed=st.integers(0, 1000), days=st.integers(1, 119))
def test_the_city_depends_on_no_later_day(seed, days):
    daily = simulate_with_gaps(seed)
    whole, part = (add_up_city(each, ~np.isnan(each)) for each in (daily, daily[:days]))
    np.testing.assert_array_equal(part, whole[:days])
