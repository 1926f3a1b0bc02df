"""A short history leans on what other fleets have shown, and a long one on itself."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cabcast
from benchmarks.young_fleet import score_young_fleet
from cabcast.core.conditions import Holidays
from cabcast.core.history import History
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.scoring import forecast_median
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import MODEL_KINDS, TrainingSettings
from tests.support.histories import (
    expect_pickups,
    list_holidays,
    read_citi_bike,
    read_manhattan,
    simulate_history,
)

SIZES = (40, 150, 600)


def predict(history, days, model="gp"):
    engine = LocalEngine()
    with engine.scratch() as checkpoints:
        fitted = Model.fit(history, TrainingSettings(1, 1, model=model), engine, checkpoints)
    start = (history.days[-1] + np.timedelta64(1, "D")).item()
    return fitted.predict_ahead(history, start, days).predictor.predict()


@pytest.mark.parametrize("model", MODEL_KINDS)
def test_fourteen_days_are_enough(model):
    history = simulate_history(14)
    expected = expect_pickups(history.days + np.timedelta64(14, "D"), SIZES)
    found = predict(history, 14, model)
    assert np.abs(found.mean - expected).sum() < 0.1 * expected.sum()
    assert np.all((found.edges[..., 2] < expected) & (expected < found.edges[..., 3]))


def test_a_first_christmas_is_expected_to_be_quiet():
    history = simulate_history(35, first=np.datetime64("2023-11-20"))
    in_germany = replace(history, holidays=list_holidays("DE"))
    assert predict(in_germany, 1).median.sum() < 0.75 * predict(history, 1).median.sum()


def test_a_quiet_holiday_has_a_band_as_wide_as_chance():
    days = np.arange("2021-11-01", "2023-11-16", dtype="datetime64[D]")
    fetes = np.array(["2021-11-15", "2022-11-15", "2023-11-15"], "datetime64[D]")
    rates = np.where(np.isin(days, fetes), 10, 100)[:, None]
    daily = np.random.default_rng(0).poisson(rates, (len(days), 100)).astype(float)
    zones, holidays = tuple(map(str, range(100))), Holidays(fetes, np.array(["Fete"] * 3))
    edges = predict(History("fleet", zones, days[:-1], daily[:-1], holidays=holidays), 1).edges
    low, high = edges[0, :, 2:].round().T
    assert 0.88 <= np.mean((low <= daily[-1]) & (daily[-1] <= high)) < 1


def test_demand_that_doubles_on_the_first_of_each_month():
    days = pd.date_range("2023-01-01", "2024-02-20")
    counts = np.random.default_rng(0).poisson(np.where(days.day == 1, 400, 200))
    table = cabcast.forecast(pd.DataFrame({"date": days, "pickups": counts}), days=50, model="gp")
    expected = np.where(table["date"].dt.day == 1, 400, 200)
    assert table["forecast"].to_numpy() == pytest.approx(expected, rel=0.07)


def test_the_median_rival_is_that_of_the_last_four_known_same_weekdays():
    counts = np.random.default_rng(0).poisson(50, (60, 2)).astype(float)
    counts[[17, 38], 0] = np.nan
    origins, days = np.arange(7, 60), np.arange(7, 60) + np.arange(53) % 20 + 1
    expected = [
        [pd.Series(zone[day % 7 : origin + 1 : 7]).dropna().tail(4).median() for zone in counts.T]
        for origin, day in zip(origins, days, strict=True)
    ]
    np.testing.assert_allclose(forecast_median(counts, origins, days), expected, rtol=1e-6)


@pytest.mark.slow
def test_on_real_data_a_young_fleet_beats_the_median(data):
    cabs = score_young_fleet(read_manhattan(data), "2018-02-05", 42, 91)
    assert cabs["week"] < 0.95 * cabs["median_week"]
    assert cabs["month"] < 0.97 * cabs["median_month"]
    assert 75 <= cabs["cover80_pct"] <= 85
    assert score_young_fleet(read_citi_bike(data), "2019-07-08", 28, 91)["month"] < 20
