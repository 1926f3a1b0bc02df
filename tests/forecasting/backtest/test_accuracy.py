"""The accuracy that the docs promise, on real data and with default settings."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rolling_origin import validate
from cabcast.forecasting.settings import TrainingSettings
from tests.support.histories import read_green, read_manhattan, read_manhattan_hourly

pytestmark = pytest.mark.slow

YEAR_2019 = ValidationPlan(dt.date(2019, 1, 1), horizons=(1, 7, 91, 365))


def run(history, plan):
    engine = LocalEngine()
    with engine.scratch() as checkpoints:
        return validate(history, plan, TrainingSettings(), engine, checkpoints)


@pytest.fixture(scope="module")
def manhattan(data):
    return run(read_manhattan(data), YEAR_2019)


def test_manhattan_2019(manhattan):
    scores = manhattan.scores
    assert (scores["mae"] <= [142, 155, 190, 300]).all()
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
    assert scores["wape_pct"].item() <= 18.5


def test_manhattan_by_the_hour(data):
    plan = ValidationPlan(dt.date(2019, 10, 1), horizons=(1,), every="hour")
    assert run(read_manhattan_hourly(data), plan).scores["mae"].item() <= 16.5
