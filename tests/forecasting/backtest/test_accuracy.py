"""The accuracy that the docs promise, on real data and with default settings."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cabcast.core.history import Covariate
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rolling_origin import validate
from cabcast.forecasting.settings import TrainingSettings
from tests.support.histories import (
    read_green,
    read_manhattan,
    read_manhattan_hourly,
    read_manhattan_through_lockdown,
)
from tests.support.models import forecast_next, spread_zones, train_model

pytestmark = pytest.mark.slow

YEAR_2019 = ValidationPlan(dt.date(2019, 1, 1), horizons=(1, 7, 91, 365))


def run(history, plan, **settings):
    engine = LocalEngine()
    with engine.scratch() as checkpoints:
        return validate(history, plan, TrainingSettings(**settings), engine, checkpoints)


@pytest.fixture(scope="module")
def manhattan(data):
    return run(read_manhattan(data), YEAR_2019)


def test_manhattan_2019(manhattan):
    scores = manhattan.scores
    assert (scores["mae"] <= [132, 154, 187, 268]).all()
    assert scores["mape_zones"].tolist() == [59] * 4
    np.testing.assert_allclose(scores["naive_mae"], [314, 314, 497, 658], atol=1)
    for promise in 80, 95:
        assert (abs(scores[f"cover{promise}_pct"][:3] - promise) <= [5, 5, 10]).all()


def test_tripled_counts_and_a_new_zone_in_2019_change_no_first_block(data, manhattan):
    history = read_manhattan(data)
    daily = np.column_stack([np.zeros(len(history.days)), history.daily])
    daily[730:] = 3 * daily[730:] + 1
    changed = run(replace(history, zones=("0", *history.zones), daily=daily), YEAR_2019)

    def keep_first_blocks(rows):
        is_first = (rows["date"].dt.day_of_year <= rows["horizon"]) & (rows["zone"] > 0)
        return rows[is_first].drop(columns="actual").reset_index(drop=True)

    pd.testing.assert_frame_equal(
        keep_first_blocks(changed.forecasts),
        keep_first_blocks(manhattan.forecasts),
        check_exact=True,
    )


def test_green_2023(data):
    scores = run(read_green(data), ValidationPlan(dt.date(2023, 1, 1), horizons=(1,))).scores
    assert scores["wape_pct"].item() <= 18.1


def test_the_means_of_greens_quietest_zones_add_up(data):
    rows = run(read_green(data), ValidationPlan(dt.date(2023, 1, 1), horizons=(7,))).forecasts
    quietest = rows.groupby("zone")[["actual", "mean"]].sum().nsmallest(123, "mean").sum()
    assert quietest["mean"] == pytest.approx(quietest["actual"], rel=0.25)


def test_manhattan_by_the_hour(data):
    plan = ValidationPlan(dt.date(2019, 10, 1), horizons=(1,), every="hour")
    result = run(read_manhattan_hourly(data), plan)
    assert result.scores["mae"].item() <= 16.5
    late = result.forecasts.query("time.dt.hour >= 21 and mean > 5")
    assert 0.75 <= late["actual"].between(late["lo80"], late["hi80"]).mean() <= 0.85
    assert late["actual"].between(late["lo95"], late["hi95"]).mean() >= 0.91


@pytest.mark.parametrize(
    ("start", "end", "horizon", "most"),
    [
        (dt.date(2020, 3, 2), dt.date(2020, 12, 27), 7, 80),
        (dt.date(2021, 1, 4), dt.date(2021, 12, 26), 7, 78),
        (dt.date(2021, 2, 1), dt.date(2021, 7, 31), 91, 195),
    ],
)
def test_manhattan_through_the_lockdown_and_after(data, start, end, horizon, most):
    plan = ValidationPlan(start, end, (horizon,))
    scores = run(read_manhattan_through_lockdown(data), plan).scores
    assert scores["mae"].item() <= most
    assert scores["cover95_pct"].item() >= 91


def test_the_papers_network_alone(data):
    plan = replace(YEAR_2019, horizons=(1, 7, 91))
    assert (run(read_manhattan(data), plan, model="network").scores["mae"] <= [162, 179, 225]).all()


def test_a_real_zone_that_has_just_opened(data):
    whole = read_manhattan(data)
    past, model = whole.until(dt.date(2018, 10, 10)), None
    truth = whole.daily[len(past.days) :][:7].sum(axis=0)
    zones = np.flatnonzero(truth > 700)[::6]
    for days_open, test_rides in (2, 0), (7, 1):
        daily = past.daily.copy()
        daily[:-days_open, zones] = 0
        daily[-days_open - 30, zones] = test_rides
        history = replace(past, daily=daily)
        model = model or train_model(history.until(history.days[-40]))
        week = spread_zones(forecast_next(history, model=model)).sum(axis=0)
        assert np.mean(abs(week[zones] / truth[zones] - 1) <= 0.3) >= 0.9


def test_a_covariate_takes_up_what_it_added_to_real_counts(data, manhattan):
    history = read_manhattan(data)
    is_raised = np.random.default_rng(0).random(len(history.days)) < 0.2
    raised = replace(
        history,
        daily=np.rint(history.daily * (1 + 0.2 * is_raised[:, None])),
        covariates=(Covariate("promotion", history.days, None, 1.0 * is_raised),),
    )
    scores = run(raised, replace(YEAR_2019, horizons=(1, 7))).scores
    assert (scores["wape_pct"] <= 1.05 * manhattan.scores["wape_pct"][:2]).all()
