import logging
from dataclasses import replace

import numpy as np
import pytest

from cabcast.analytics.screening.demand import grade_demand
from cabcast.core.history import Covariate
from tests.support.histories import expect_pickups, simulate_history
from tests.support.models import forecast_quickly, spread_zones

SIZES = (500, 1000, 2000)
DAYS = 200
DATES = simulate_history(DAYS + 7).days


def compare_with_ordinary(history):
    return spread_zones(forecast_quickly(history)) / expect_pickups(DATES[DAYS:], SIZES)


def promote(is_on, given):
    history = simulate_history(DAYS, SIZES)
    history.daily[is_on[:DAYS]] *= 1.2
    covariate = Covariate("promotion", DATES[given], None, 1.0 * is_on[given])
    return replace(history, covariates=(covariate,))


@pytest.mark.parametrize("lists_every_day", [True, False])
def test_a_promotion_counts_on_its_days_and_is_measured(lists_every_day):
    is_on = np.append(np.random.default_rng(0).random(DAYS) < 0.2, [1, 0, 0, 1, 1, 0, 0]) > 0
    history = promote(is_on, is_on | lists_every_day)
    history.daily[50:60, 1] = history.daily[90:95] = np.nan
    assert np.abs(compare_with_ordinary(history) - 1 - 0.2 * is_on[DAYS:, None]).max() < 0.05
    table, findings = grade_demand(history)
    promotion = table.set_index("feature").loc["promotion"]
    assert promotion["effect_pct"] == pytest.approx(20, abs=1.5)
    assert promotion["kept"]
    assert findings[0].endswith("pickups when it is 1 higher.")


def test_a_covariate_by_zone_moves_its_own_zone_and_noise_moves_none():
    rng = np.random.default_rng(0)
    flights = np.append(rng.uniform(100, 300, DAYS), [100, 300] * 3 + [200])
    factors = np.ones((DAYS + 7, 3))
    factors[:, 1] = np.exp(0.003 * (flights - 200))
    history = simulate_history(DAYS, SIZES)
    covariates = (
        Covariate("flights", DATES, ("2",), flights[:, None]),
        Covariate("noise", DATES, None, rng.normal(size=DAYS + 7)),
    )
    history = replace(history, daily=history.daily * factors[:DAYS], covariates=covariates)
    np.testing.assert_allclose(compare_with_ordinary(history), factors[DAYS:], rtol=0.05)
    assert "chance could explain" in grade_demand(history)[1][1]


@pytest.mark.parametrize(
    ("is_on", "stand_in", "factor"),
    [
        (np.arange(DAYS) >= 185, "its last value", 1.2),
        (np.arange(DAYS) % 11 == 1, "its usual value on that weekday", 1),
    ],
    ids=["a lasting change", "now and then, and on the last day"],
)
def test_missing_future_values_are_named_with_their_stand_in(caplog, is_on, stand_in, factor):
    caplog.set_level(logging.INFO)
    ratios = compare_with_ordinary(promote(is_on, np.arange(DAYS)))
    np.testing.assert_allclose(ratios, factor, rtol=0.05)
    assert f"'promotion' is unknown on 7 of the 7 days, so {stand_in} stands in" in caplog.text


def test_a_covariate_that_has_never_varied_changes_nothing_and_says_so(caplog):
    caplog.set_level(logging.INFO)
    history = promote(np.arange(DAYS + 7) > DAYS, np.arange(DAYS + 7))
    assert forecast_quickly(history).equals(forecast_quickly(replace(history, covariates=())))
    assert "'promotion' has never varied" in caplog.text
