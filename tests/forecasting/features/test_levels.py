from dataclasses import fields

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from cabcast.forecasting.features.levels import summarise_demand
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
