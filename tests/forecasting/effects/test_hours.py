"""Covariates and weather by the hour, on simulated demand whose true means are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.core.clock import list_hours
from cabcast.core.history import Covariate
from cabcast.forecasting.effects.adjustment import learn_adjustment
from cabcast.forecasting.effects.hours import regress_hours
from cabcast.sources.weather.reading import read_weather
from tests.support.histories import HOUR_SHARES, expect_pickups, simulate_history
from tests.support.models import forecast_quickly, spread_zones

SIZES, DAYS = (2400, 4800), 112
DATES = simulate_history(DAYS + 7).days
HOURS = list_hours(DATES)
USUAL = expect_pickups(DATES, SIZES)[:, None] * HOUR_SHARES[:, None]


def draw_spells(seed, share=0.35):
    """Days × 24: three hours of some days. The week ahead has one at night and one at noon."""
    rng = np.random.default_rng(seed)
    starts = np.where(rng.random(len(DATES)) < share, rng.integers(0, 22, len(DATES)), -9)
    starts[DAYS:] = [-9, 1, -9, 11, -9, -9, -9]
    return 1.0 * ((np.arange(24) >= starts[:, None]) & (np.arange(24) < starts[:, None] + 3))


def simulate(factors, **sides):
    hourly = np.random.default_rng(1).poisson(USUAL * factors)[:DAYS].astype(float)
    history = simulate_history(DAYS, SIZES)
    return replace(history, daily=hourly.sum(axis=1), hourly=hourly, **sides)


def offer(values, listed=slice(None)):
    return (Covariate("offer", HOURS[listed], None, values.ravel()[listed]),)


def rain(millimetres):
    return read_weather(
        pd.DataFrame({"time": HOURS.astype("M8[s]"), "rain_mm": millimetres.ravel()})
    )


def forecast_factors(history):
    """Of the usual pickups, as days × 24 × zones."""
    means = spread_zones(forecast_quickly(history, every="hour"), "mean")
    return means.reshape(7, 24, -1) / USUAL[DAYS:]


def assert_near(found, factors):
    """Within a twentieth, and what counting leaves unknown of a quiet hour."""
    misses = np.abs(found / factors[DAYS:] - 1)
    assert (misses < 0.05 + 0.8 / np.sqrt(USUAL[DAYS:])).all()
    assert misses.mean() < 0.03


@pytest.mark.parametrize("lists_every_hour", [True, False])
def test_an_offer_moves_its_own_hours_and_its_day_by_as_much(lists_every_hour):
    is_on = draw_spells(0)
    factors = 1 + is_on[..., None]
    history = simulate(factors, covariates=offer(is_on, (is_on.ravel() > 0) | lists_every_hour))
    assert_near(forecast_factors(history), factors)
    days = spread_zones(forecast_quickly(history), "mean")
    np.testing.assert_allclose(days, (USUAL * factors)[DAYS:].sum(axis=1), rtol=0.025)


def test_flights_move_their_own_zone_an_hour_later():
    flights = np.random.default_rng(0).uniform(0, 20, (len(DATES), 24))
    factors = np.ones(USUAL.shape)
    factors[..., 1] = np.exp(0.04 * (np.roll(flights, 1) - 10))
    covariate = Covariate("flights", HOURS, ("2",), flights.reshape(-1, 1))
    assert_near(forecast_factors(simulate(factors, covariates=(covariate,))), factors)


def test_an_offer_that_only_draws_trips_from_other_hours_leaves_the_day_alone():
    is_on = draw_spells(0)
    factors = 1 + is_on[..., None]
    factors /= (HOUR_SHARES[:, None] * factors).sum(axis=1, keepdims=True)
    days = spread_zones(forecast_quickly(simulate(factors, covariates=offer(is_on))), "mean")
    assert days[3] == pytest.approx(USUAL[DAYS + 3].sum(axis=0), rel=0.09)  # 23% more otherwise


def test_an_offer_of_whole_days_so_far_moves_some_hours_as_much():
    is_on = draw_spells(0)
    is_on[:DAYS] = is_on[:DAYS].max(axis=1, keepdims=True)
    factors = 1 + 0.5 * is_on[..., None]
    assert_near(forecast_factors(simulate(factors, covariates=offer(is_on))), factors)


def test_a_shower_moves_its_hours_and_costs_more_at_noon_than_at_night():
    is_wet = draw_spells(0)
    factors = 1 - 0.5 * is_wet[..., None]
    found = forecast_factors(simulate(factors, weather=rain(2 * is_wet)))
    np.testing.assert_allclose(found[3, 11:14] / found[3, 15:18], 0.5, atol=0.04)
    night, noon = HOUR_SHARES @ found[[1, 3], :, 1].T
    assert night - noon > 0.06  # The truth is 0.10, and the two days' sums of rain are equal.


def test_what_has_no_effect_moves_no_hour():
    moved = 0
    for seed in range(10):
        sides = {
            "weather": rain(2 * draw_spells(seed)),
            "covariates": offer(draw_spells(seed + 10)),
        }
        effects = learn_adjustment(simulate(1, **sides), DAYS + 7).hours
        factors = effects.read(np.arange(DAYS, DAYS + 7), np.arange(2))
        assert np.abs(factors - 1).max() < 0.03
        moved += (factors != 1).any()
    assert moved <= 3


def test_the_usual_rush_hour_and_one_wild_hour_are_not_credited_to_an_offer():
    is_on = draw_spells(0)
    is_on[:, 17:20] = 1
    history = simulate(
        1 + 2.0 * np.isin(np.arange(24), (17, 18, 19))[:, None], covariates=offer(is_on)
    )
    history.hourly[tuple(np.argwhere(is_on[:, :17])[5])] = 50_000
    effects = learn_adjustment(history, DAYS + 7).hours
    assert np.abs(effects.read(np.arange(DAYS), np.arange(2)) - 1).max() < 0.05


def test_the_regression_has_honest_errors():
    rng = np.random.default_rng(0)
    inputs = rng.random((200, 1, 56, 24), np.float32)
    levels = 5 * rng.lognormal(0, 0.3, (200, 56, 1)) * 24 * HOUR_SHARES
    pickups = rng.poisson(levels * np.exp(0.3 * inputs[:, 0])).astype(np.float32)
    slopes, covariance = regress_hours(pickups, inputs, np.zeros((1, 1, 1), np.float32))
    assert slopes.mean() == pytest.approx(0.3, abs=0.015)
    assert 1 < np.sqrt(covariance.mean()) / slopes.std() < 2


def test_one_wild_hour_does_not_come_back():
    history = simulate_history(35, (480,), hourly=True)
    history.hourly[29, 3] = 3500
    history.daily[:] = history.hourly.sum(axis=1)
    means = spread_zones(forecast_quickly(history, every="hour"), "mean").reshape(7, 24)
    np.testing.assert_allclose(means[:, 3] / means.sum(axis=1), HOUR_SHARES[3], rtol=0.35)


def test_a_weekly_peak_is_not_wild():
    history = simulate_history(35, (120,), hourly=True)
    history.hourly[5::7, 3] = 100
    history.daily[:] = history.hourly.sum(axis=1)
    means = spread_zones(forecast_quickly(history, every="hour"), "mean").reshape(7, 24)
    assert means[5, 3] == pytest.approx(100, rel=0.2)


@pytest.fixture(scope="module")
def table():
    """An offer doubles the pickups and a shower halves them. The last week has no counts."""
    is_on, is_wet = draw_spells(0), np.roll(draw_spells(5), 6, axis=1)
    means = USUAL[..., 0] * (1 + is_on) * (1 - 0.5 * is_wet)
    pickups = np.random.default_rng(0).poisson(means).astype(float)
    pickups[DAYS:] = np.nan
    columns = {"pickups": pickups, "offer": is_on, "rain_mm": 2 * is_wet}
    frame = pd.DataFrame({"time": HOURS.astype("M8[s]"), "zone": "Quay"})
    return frame.assign(**{name: each.ravel() for name, each in columns.items()})


def test_explain_puts_each_cause_in_its_hours_also_after_saving(table, tmp_path):
    cabcast.fit(table, model="gp").save(tmp_path / "taxi.model")
    model = cabcast.load(tmp_path / "taxi.model")
    parts = model.explain(every="hour").pivot(index="time", columns="part", values="pickups")
    np.testing.assert_allclose(parts.sum(axis=1), model.predict(every="hour")["mean"], atol=0.002)
    shares = parts[["offer", "weather"]].fillna(0) / USUAL[DAYS:, :, :1].reshape(-1, 1)
    ahead = table[24 * DAYS :]
    np.testing.assert_allclose(shares["offer"], ahead["offer"], atol=0.15)
    np.testing.assert_allclose(shares["weather"], -0.25 * ahead["rain_mm"], atol=0.12)


@pytest.mark.slow
def test_a_store_follows_them_in_shifts_scenarios_the_roster_the_nowcast_and_validation(
    table, tmp_path
):
    store, start = cabcast.Store(tmp_path), DATES[DAYS].item()
    cabcast.ingest(store, table)
    cabcast.train(store)
    hours = cabcast.forecast(store, start=start, every="hour")
    np.testing.assert_allclose(hours["mean"], cabcast.forecast(table, every="hour")["mean"])
    days = cabcast.forecast(store, start=start)["mean"]
    np.testing.assert_allclose(hours["mean"].to_numpy().reshape(7, 24).sum(axis=1), days)

    times = pd.Timestamp(start) + pd.to_timedelta([17, 18, 19], "h")
    for cause, factor in {"offer": 2, "rain_mm": 0.5}.items():
        asked = {"start": start, "days": 1, "shifts": "06-14,17-20"}
        scenario = pd.DataFrame({"time": times, cause: 1 if cause == "offer" else 2})
        for command, column in ((cabcast.forecast, "mean"), (cabcast.roster, "cabs")):
            asked |= {"trip_minutes": 15} if command is cabcast.roster else {}
            ratios = (
                command(store, scenario=scenario, **asked)[column] / command(store, **asked)[column]
            )
            assert ratios.tolist() == pytest.approx([1, factor], rel=0.12)

    scores = cabcast.validate(store, start=DATES[84].item(), every="hour", horizons=[1]).scores
    assert scores["mae"][0] < 1.15 * np.sqrt(2 / np.pi * USUAL[..., 0]).mean()
    assert scores["normals_mae"][0] > 1.1 * scores["mae"][0]

    soon = pd.DataFrame({"time": HOURS[24 * DAYS + np.arange(2, 4)].astype("M8[s]"), "offer": 1})
    before = cabcast.nowcast(store=store)["mean"]
    cabcast.ingest(store, soon, options=cabcast.ReadOptions(kind="covariates"))
    ratios = cabcast.nowcast(store=store)["mean"] / before
    assert ratios.tolist() == pytest.approx([1, 1, 2, 2], rel=0.1)
