"""However the zones are cut into blocks, the results are the same."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from cabcast.core.history import Event, Uplift
from cabcast.forecasting.by_hour import HourlyRevision
from cabcast.forecasting.explanation import explain_days
from cabcast.forecasting.forecast import PERIODS, name_zones
from tests.support.histories import list_holidays, simulate_history
from tests.support.models import find_next_day, train_model


@pytest.fixture(scope="module")
def history():
    """With a nearly empty zone, one that closes on Sundays, a gap, and events of both signs."""
    history = simulate_history(70, (2, 150, 600, 40, 900), hourly=True)
    history.hourly[6::7, :, 1] = 0
    history.hourly[40:43, :, 2] = np.nan
    history.hourly[[20, 34], 20:, 2:] *= [3, 0.2, 2]
    start = find_next_day(history)
    fairs = [Event("Fair", day, day) for day in [*history.days[[20, 34]].tolist(), start]]
    concert = Event("Concert", start, start, "4", False, dt.time(18), dt.time(20), Uplift(90))
    strike = Event("Strike", *history.days[[60, 69]].tolist(), "5", exclude=True)
    history.hourly[60:, :, 4] = np.nan
    return replace(
        history,
        daily=history.hourly.sum(axis=1),
        events=(*fairs, concert, strike),
        holidays=list_holidays("US", "NY"),
    )


@pytest.fixture(scope="module")
def model(history):
    return train_model(history)


def tabulate_all(model, history):
    start = find_next_day(history)
    forecast = model.predict_ahead(history, start, 7)
    hours = np.datetime64(start, "h") + np.arange(9, 12)
    revision = HourlyRevision(hours, np.ones((3, 5)), np.arange(15.0).reshape(3, 5))
    tables = [
        forecast.table(every, total, quantiles=[0.99], revision=revision)
        for every in PERIODS
        for total in (False, True)
    ]
    names = {"2": "Docks", "5": "Docks"}
    parts = pd.DataFrame({part.name: part.pickups.ravel() for part in explain_days(forecast).parts})
    return [*(name_zones(table, names) for table in tables), parts]


def test_every_table_is_the_same_a_zone_at_a_time(model, history, monkeypatch):
    whole = tabulate_all(model, history)
    monkeypatch.setattr("cabcast.core.blocks.BLOCK_CELLS", 1)
    for cut, expected in zip(tabulate_all(model, history), whole, strict=True):
        pd.testing.assert_frame_equal(cut, expected, atol=0.011)


def test_some_zones_and_days_get_what_they_get_among_all(model, history):
    forecast = model.predict_ahead(history, find_next_day(history), 7)
    whole = forecast.table("hour")
    part = forecast.select_days(np.arange(2)).table("hour", zones=["4"])
    expected = whole[whole["zone"] == 4].head(48).reset_index(drop=True)
    pd.testing.assert_frame_equal(part, expected, atol=0.011)


def test_a_large_table_has_the_same_numbers_in_less_room(model, history, monkeypatch):
    forecast = model.predict_ahead(history, find_next_day(history), 7)
    usual = forecast.table()
    monkeypatch.setattr("cabcast.forecasting.forecast._LARGE_TABLE_ROWS", 10)
    large = forecast.table()
    pd.testing.assert_frame_equal(large, usual, check_dtype=False, check_exact=True)
    assert large.memory_usage().sum() < 0.75 * usual.memory_usage().sum()


def test_a_large_table_holds_text_ids_as_categories(model, history, monkeypatch):
    lettered = replace(history, zones=tuple("abcde"), events=())
    forecast = model.predict_ahead(lettered, find_next_day(history), 7)
    usual = name_zones(forecast.table(), {"b": "Docks"})
    monkeypatch.setattr("cabcast.forecasting.forecast._LARGE_TABLE_ROWS", 10)
    large = name_zones(forecast.table(), {"b": "Docks"})
    assert large["zone"].dtype == "category"
    assert large.to_dict("list") == usual.to_dict("list")


def test_too_many_hours_are_refused_with_the_days_that_fit(model, history, monkeypatch):
    monkeypatch.setattr("cabcast.forecasting.by_hour.MAX_FORECAST_HOURS", 5 * 24 * 3)
    forecast = model.predict_ahead(history, find_next_day(history), 7)
    with pytest.raises(CabcastError, match="at most 3 days"):
        forecast.table("hour")
    assert len(forecast.table("hour", zones=["1", "2"])) == 2 * 7 * 24
