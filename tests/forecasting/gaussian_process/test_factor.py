import datetime as dt
import logging
from dataclasses import replace

import numpy as np
import pytest

from cabcast.core.history import Event
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rolling_origin import backtest
from cabcast.forecasting.features.timeline import build_timeline
from cabcast.forecasting.features.weather import learn_normals
from cabcast.forecasting.gaussian_process.factor import UNIT_SHOCK, factorise, find_decay
from cabcast.forecasting.gaussian_process.kernels import INITIAL_HYPERPARAMETERS
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings
from tests.support.histories import expect_pickups, read_manhattan, simulate_history
from tests.support.models import forecast_next, forecast_quickly, spread_zones, train_model

SIZES = (2000, 3000, 5000)


def simulate_break(days, knots, factors):
    history = simulate_history(days, SIZES)
    path = np.exp(np.interp(np.arange(days), knots, np.log(factors)))
    daily = np.random.default_rng(1).binomial(history.daily.astype(int), path[:, None])
    return replace(history, daily=daily.astype(float))


def compare(table, history, column="forecast"):
    figures = spread_zones(table, column)
    return figures / expect_pickups(history.days[-1] + np.arange(1, len(figures) + 1), SIZES)


def factorise_all(history):
    timeline = build_timeline(history, learn_normals(history.weather))
    return factorise(timeline, INITIAL_HYPERPARAMETERS, timeline.known_days, timeline.known_days)


@pytest.fixture(scope="module")
def model():
    return train_model(simulate_history(200, SIZES))


def test_a_frozen_model_follows_a_fall_with_wider_bands(model, caplog):
    caplog.set_level(logging.INFO)
    calm, fallen = simulate_history(225, SIZES), simulate_break(225, (200, 214), (1, 0.15))
    before = forecast_next(calm, model=model)
    assert "broke with its past" not in caplog.text
    after = forecast_next(fallen, model=model)
    assert "broke with its past around 2022-07-2" in caplog.text
    np.testing.assert_allclose(compare(after, fallen), 0.15, rtol=0.2)
    widths = [((t["hi80"] - t["lo80"]) / t["forecast"]).mean() for t in (before, after)]
    assert widths[1] > 3 * widths[0]


def test_one_wild_day_is_no_break():
    history = simulate_break(200, (149, 150, 151), (1, 0.2, 1))
    assert not factorise_all(history).shock_variances.any()


def test_a_lockdown_is_not_replayed_a_year_later():
    history = simulate_break(780, (440, 454, 520, 640), (1, 0.1, 0.15, 0.5))
    ratios = compare(forecast_quickly(history, 91), history)
    np.testing.assert_allclose(ratios, 0.5, rtol=0.2)


def test_after_an_excluded_span_the_level_is_unknown_until_new_days_show_it(model, caplog):
    caplog.set_level(logging.INFO)
    history = simulate_break(286, (200, 214), (1, 0.15))
    history.daily[200:284] = np.nan
    lockdown = Event("Lockdown", *history.days[[200, 283]].tolist(), exclude=True)
    history = replace(history, events=(lockdown,))
    blind = history.until(lockdown.end)
    assert (compare(forecast_next(blind, model=model), blind, "lo95") < 0.15).all()
    assert "since 84 excluded days" in caplog.text
    for days in 1, 2:
        seen = history.until(lockdown.end + dt.timedelta(days))
        np.testing.assert_allclose(compare(forecast_next(seen, model=model), seen), 0.15, rtol=0.3)


def test_the_factor_is_that_of_the_kernels_and_the_shocks_it_found():
    factor = factorise_all(simulate_break(150, (100, 110), (1, 0.2)))
    days, (decay, _) = factor.days, find_decay(factor.days)
    covariance = factor.kernels.evaluate(INITIAL_HYPERPARAMETERS)
    same_weekday = (days[:, None] - days) % 7 == 0
    for day, variance in enumerate(factor.shock_variances.sum(axis=1)):
        parts = decay[np.maximum(days - day, 0)] * (days >= day)[:, None]
        of_level, of_weekday = parts[:, :-1], parts[:, -1]
        covariance += variance * of_level @ UNIT_SHOCK[:-1, :-1] @ of_level.T
        covariance += (
            variance * UNIT_SHOCK[-1, -1] * np.outer(of_weekday, of_weekday) * same_weekday
        )
    assert factor.shock_variances[:100].sum() == 0 < factor.shock_variances[105].sum()
    np.testing.assert_allclose(factor.cholesky, np.linalg.cholesky(covariance), atol=1e-7)


def test_no_column_depends_on_a_later_day():
    history = simulate_break(150, (100, 110), (1, 0.2))
    whole, part = factorise_all(history), factorise_all(history.until(history.days[105]))
    np.testing.assert_allclose(part.cholesky, whole.cholesky[:106, :106], atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("depth", "fall_days", "recovery_days"), [(0.08, 3, 400), (0.15, 25, 100), (0.4, 1, 40)]
)
def test_falls_and_recoveries_of_other_shapes(data, depth, fall_days, recovery_days):
    """Each is simulated, over Manhattan's real counts."""
    real, start = read_manhattan(data), np.datetime64("2018-03-14")
    age = (real.days - start).astype(float)
    fallen = np.clip((age + 1) / fall_days, 0, 1)
    left = np.exp(-np.maximum(age - fall_days - 20, 0) / recovery_days)
    kept = (depth ** (fallen * left))[:, None]
    daily = np.random.default_rng(0).binomial(real.daily.astype(int), kept).astype(float)
    history = replace(real, daily=daily)
    engine = LocalEngine()
    with engine.scratch() as checkpoints:
        model = Model.fit(
            history.until(start - 10), TrainingSettings(model="gp"), engine, checkpoints
        )

    def score(first, last, horizon):
        plan = ValidationPlan((start + first).item(), (start + last).item(), (horizon,))
        return backtest(model, history, plan).scores.iloc[0]

    during, later = score(-9, 200, 7), score(330, 600, 91)
    assert during["mae"] < 0.75 * during["naive_mae"]
    assert 75 < later["cover80_pct"] < 96
