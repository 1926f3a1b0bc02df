from dataclasses import replace

import numpy as np
import pytest

from cabcast.core.errors import CabcastError
from cabcast.engine import LocalEngine
from cabcast.forecasting.intraday.model import IntradayModel


def predict(fitted, origins, pickups=None, leads=None, history=None):
    demand = fitted.demand if pickups is None else replace(fitted.demand, pickups=pickups)
    origins = fitted.start + np.asarray(origins)
    return fitted.intraday.predict(fitted.model, history or fitted.history, demand, origins, leads)


def test_it_beats_the_day_ahead_forecast_and_its_band_holds(fitted):
    origins = np.arange(6 * 48)
    forecast = predict(fitted, origins)
    actual, rounded = fitted.demand.pickups[fitted.start + origins], forecast.round(origins, 0)
    assert forecast.mean.shape == (len(origins), 8, 4)
    error = np.abs(rounded["forecast"] - actual).mean()
    assert error < 0.8 * np.abs(forecast.profile[:, 0] - actual).mean()
    inside = (rounded["lo80"] <= actual) & (actual <= rounded["hi80"])
    assert 0.72 < inside[:, 1:].mean() < 0.88


@pytest.mark.parametrize("origin", [2 * 48, 2 * 48 + 21, 3 * 48 - 1])
def test_later_demand_changes_no_earlier_forecast(fitted, origin):
    tripled = fitted.demand.pickups.copy()
    tripled[fitted.start + origin :] *= 3
    whole = replace(fitted.whole, daily=tripled.reshape(-1, 48, 4).sum(axis=1))
    origins = np.arange(5 * 48)
    before = predict(fitted, origins, history=fitted.whole)
    after = predict(fitted, origins, tripled, history=whole)
    np.testing.assert_array_equal(after.mean[: origin + 1], before.mean[: origin + 1])
    np.testing.assert_array_equal(after.spread[: origin + 1], before.spread[: origin + 1])
    assert after.mean[origin + 4].sum() > 1.5 * before.mean[origin + 4].sum()


@pytest.mark.parametrize("origin", [20, 45])
def test_one_origin_gets_what_it_gets_among_many(fitted, origin):
    alone = predict(fitted, [origin], fitted.demand.pickups[: fitted.start + origin])
    among = predict(fitted, np.arange(3 * 48))
    np.testing.assert_allclose(alone.mean[0], among.mean[origin], rtol=1e-3)


def test_an_unknown_step_is_not_read_as_a_drop(fitted):
    unknown, empty = fitted.demand.pickups.copy(), fitted.demand.pickups.copy()
    unknown[fitted.start + 23], empty[fitted.start + 23] = np.nan, 0
    usual, blind, dropped = (
        predict(fitted, [24], each).mean[0, 0].sum() for each in (None, unknown, empty)
    )
    assert blind == pytest.approx(usual, rel=0.1)
    assert dropped < 0.85 * usual


def test_past_its_reach_it_fades_into_the_day_ahead_forecast(fitted):
    busy = fitted.demand.pickups.copy()
    busy[fitted.start :] *= 1.5
    forecast = predict(fitted, [20], busy, leads=48)
    ratios = forecast.mean[0].sum(axis=1) / forecast.profile[0].sum(axis=1)
    assert ratios[7] > 1.1
    assert np.abs(np.diff(ratios[7:])).max() < 0.02
    np.testing.assert_allclose(ratios[31:], 1)


def test_a_zone_that_opened_after_training_is_forecast_too(fitted):
    pickups = fitted.demand.pickups
    history = replace(
        fitted.history,
        zones=("0", *fitted.history.zones),
        daily=fitted.history.daily[:, [2, 0, 1, 2, 3]],
    )
    means = predict(fitted, [24], pickups[:, [2, 0, 1, 2, 3]], history=history).mean[0].sum(axis=0)
    assert means[0] == pytest.approx(means[3], rel=0.1)
    np.testing.assert_allclose(means[2:], predict(fitted, [24]).mean[0].sum(axis=0)[1:], rtol=0.05)


def test_too_few_days_of_fine_steps_are_refused(fitted):
    pickups = fitted.demand.pickups[: fitted.start].copy()
    pickups[: -10 * 48] = np.nan
    demand, engine = replace(fitted.demand, pickups=pickups), LocalEngine()
    with engine.scratch() as folder, pytest.raises(CabcastError, match=r"21 days .* there are 10"):
        IntradayModel.fit(fitted.model, fitted.history, demand, engine, folder)


def test_blocks_of_zones_change_nothing(fitted, monkeypatch):
    whole = predict(fitted, [20, 21])
    monkeypatch.setattr("cabcast.core.blocks.BLOCK_CELLS", 1)
    np.testing.assert_allclose(predict(fitted, [20, 21]).mean, whole.mean, rtol=1e-4)
