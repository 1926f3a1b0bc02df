import datetime as dt
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from cabcast.core.history import Event
from cabcast.engine import LocalEngine
from cabcast.filesystem import locate
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rolling_origin import backtest, validate
from cabcast.forecasting.model import Model
from tests.support.histories import simulate_history
from tests.support.models import QUICK, forecast, train_model

START = dt.date(2022, 5, 23)  # day 140
FIGURES = ["forecast", "lo80", "hi80", "lo95", "hi95", "mean"]


@pytest.fixture
def history():
    return simulate_history(200, hourly=True)


@pytest.fixture(scope="module")
def model():
    return train_model(simulate_history(200).until(START - dt.timedelta(days=1)))


def test_scores_equal_those_of_an_independent_query(model, history):
    history.daily[[150, 151]] = history.daily[170, 1] = np.nan
    result = backtest(model, history, ValidationPlan(START, horizons=(1, 9)))
    demand = pd.DataFrame(history.daily, history.days, [1, 2, 3]).stack().dropna().reset_index()
    database = duckdb.connect()
    database.register("demand", demand.set_axis(["date", "zone", "pickups"], axis=1))
    database.register("forecasts", result.forecasts)
    expected = database.execute(
        """with rows as (
            select *, (select arg_max(pickups, d.date) from demand d
                where d.zone = f.zone and dayofweek(d.date) = dayofweek(f.date)
                  and d.date < f.date::date - ((f.date::date - $start) % horizon)::int) as naive
            from forecasts f join demand using (date, zone))
        select horizon, count(*) as count, avg(abs(forecast - pickups)) as mae,
            100 * sum(abs(forecast - pickups)) / sum(pickups) as wape_pct,
            100 * sum(forecast - pickups) / sum(pickups) as bias_pct,
            100 * avg(abs(forecast / pickups - 1)) filter (zone > 1) as mape_pct,
            100 * avg((pickups between lo80 and hi80)::int) filter (zone > 1) as cover80_pct,
            avg(abs(naive - pickups)) as naive_mae
        from rows group by horizon order by horizon""",
        {"start": START},
    ).df()
    assert expected.pop("count").tolist() == [58 * 3 - 1] * 2 == [len(result.forecasts) / 2] * 2
    np.testing.assert_allclose(result.scores[list(expected)], expected)
    assert result.scores["mape_zones"].tolist() == [2, 2]
    assert (result.scores["mae"] < result.scores["naive_mae"]).all()
    by_horizon = result.groups.groupby("horizon")["mae"]
    assert by_horizon.size().tolist() == [10, 10]
    np.testing.assert_allclose(by_horizon.mean(), expected["mae"], rtol=0.02)


@pytest.mark.parametrize("gap", [0, 20])
def test_each_block_is_what_a_forecast_would_have_given(model, history, gap):
    rows = backtest(model, history, ValidationPlan(START, horizons=(10,), gap=gap)).forecasts
    first = START + dt.timedelta(days=30)
    expected = forecast(model, history.until(first - dt.timedelta(days=gap + 1)), first, 10)
    pd.testing.assert_frame_equal(rows[list(expected)][90:120].reset_index(drop=True), expected)


@pytest.mark.parametrize("every", ["day", "hour"])
def test_the_first_block_knows_nothing_of_the_validation_period(tmp_path, history, every):
    fairs = tuple(Event("Fair", day, day) for day in history.days[[50, 142, 190]].tolist())
    history = replace(history, events=fairs)
    hourly = np.concatenate([history.hourly, np.zeros((200, 24, 1))], axis=2)
    hourly[140:] = 3 * hourly[140:] + 1
    changed = replace(history, zones=(*history.zones, "4"), daily=hourly.sum(axis=1), hourly=hourly)
    plan = ValidationPlan(START, horizons=(1, 30), every=every)
    blocks = []
    for number, version in enumerate([history, changed]):
        rows = validate(
            version, plan, QUICK, LocalEngine(), locate(tmp_path / str(number))
        ).forecasts
        days = (rows.iloc[:, 1] - pd.Timestamp(START)).dt.days
        blocks.append(rows.loc[(days < rows["horizon"]) & (rows["zone"] < 4), FIGURES].to_numpy())
    np.testing.assert_array_equal(*blocks)


def test_each_round_is_scored_on_the_validation_days(tmp_path, history):
    settings, plan = replace(QUICK, rounds=2), ValidationPlan(START, horizons=(1, 7))
    result = validate(history, plan, settings, LocalEngine(), locate(tmp_path), by_round=True)
    first, last = (result.by_round.query(f"round == {number}") for number in (1, 2))
    assert last[["horizon", "mae", "mape_pct"]].to_numpy().tolist() == (
        result.scores[["horizon", "mae", "mape_pct"]].to_numpy().tolist()
    )
    assert (first["mae"].to_numpy() != last["mae"].to_numpy()).all()


@pytest.mark.parametrize(("kind", "has_process", "networks"), [("gp", 1, 0), ("network", 0, 1)])
def test_either_part_alone_beats_seasonal_naive(history, kind, has_process, networks):
    trained = train_model(history.until(START - dt.timedelta(days=1)), replace(QUICK, model=kind))
    model = Model.from_bytes(trained.to_bytes())
    assert (bool(model.hyperparameters), len(model.weights)) == (has_process, networks)
    for every in "day", "hour":
        scores = backtest(model, history, ValidationPlan(START, horizons=(7,), every=every)).scores
        assert scores["mae"].item() < 0.85 * scores["naive_mae"].item()
        assert 70 < scores["cover80_pct"].item() < 92


def test_hours_at_a_clock_change_are_not_scored(model, history):
    history.hourly[160, 2] = np.nan
    result = backtest(model, history, ValidationPlan(START, horizons=(1,), every="hour"))
    assert len(result.forecasts) == (60 * 24 - 1) * 3
    assert result.scores["mae"].item() < 0.8 * result.scores["naive_mae"].item()
    assert result.scores["cover95_pct"].item() > 90


def test_years_of_validation_keep_their_bands_and_compare_with_last_year(model):
    history = simulate_history(1400)
    result = backtest(model, history, ValidationPlan(dt.date(2023, 5, 22), horizons=(7, 364)))
    assert len(result.forecasts) == 2 * 896 * 3
    year_on_year = np.abs(history.daily[504:] - history.daily[140:-364]).mean()
    assert result.scores["naive_mae"][1] == pytest.approx(year_on_year)
    assert result.scores["cover80_pct"][0] == pytest.approx(80, abs=10)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"start": dt.date(2023, 1, 1)}, "runs from 2022-01-03 to 2022-07-21, with no whole day"),
        ({"start": dt.date(2021, 1, 1)}, "later --from"),
        ({"start": dt.date(2022, 1, 10)}, "at least 14 whole days"),
        ({"gap": 140}, "shorter --gap"),
        ({"gap": -1}, "--gap must be"),
        ({"end": dt.date(2022, 1, 1)}, "before --from"),
        ({"horizons": (7, 0)}, "--horizon must be"),
        ({"horizons": (2000,)}, "at most 1100 days"),
    ],
)
def test_an_impossible_plan_names_the_cause(tmp_path, history, choices, message):
    with pytest.raises(CabcastError, match=message):
        validate(
            history,
            ValidationPlan(**{"start": START} | choices),
            QUICK,
            LocalEngine(),
            locate(tmp_path),
        )
