"""A fleet's data has accidents, and the forecast is the usual one all the same."""

import datetime as dt
import logging

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.forecasting.features.closures import find_retired
from tests.support.logs import between, save, simulate_log

LOG = simulate_log("2024-01-08", "2024-03-04", per_day=300)


@pytest.fixture
def store(tmp_path):
    return cabcast.Store(tmp_path / "store")


def forecast_total(store, *sources):
    cabcast.ingest(store, *sources)
    cabcast.train(store, model="gp")
    return cabcast.forecast(store, days=7, total=True)


def list_unknown_days(store):
    history = store.history()
    return [str(day)[5:] for day in history.days[~history.is_known]]


def thin(log, start, end, share):
    lost = between(log, start, end).sample(frac=1 - share, random_state=0)
    return log.drop(lost.index)


@pytest.mark.parametrize("end", ["2024-03-02 10:00", "2024-03-03"])
def test_an_outage_is_left_out_once_the_log_is_normal_again(store, caplog, end):
    caplog.set_level(logging.INFO)
    log = between(thin(LOG, "2024-02-28", "2024-03-02", 0.03), "2024", end)
    assert forecast_total(store, log)["mean"].to_numpy() == pytest.approx(300, rel=0.1)
    assert list_unknown_days(store)[:3] == ["02-28", "02-29", "03-01"]
    if end == "2024-03-03":
        assert "2024-02-28 to 2024-03-01 is missing" in caplog.text


def test_thin_days_at_a_holiday_are_no_outage(store):
    cabcast.configure(store, holidays="US")
    cabcast.ingest(store, thin(LOG, "2024-02-18", "2024-02-20", 0.1))
    assert list_unknown_days(store) == []


def test_hours_that_are_missing_inside_an_export_are_unknown(store):
    cabcast.ingest(store, thin(LOG, "2024-03-01 06:00", "2024-03-01 11:00", 0))
    assert list_unknown_days(store) == ["03-01"]
    hours = cabcast.demand(store, every="hour", start="2024-03-01", end="2024-03-01")
    assert sorted(set(range(24)) - set(hours["time"].dt.hour)) == [6, 7, 8, 9, 10]


def test_new_opening_hours_cost_one_day(store):
    is_night = (LOG["pickup_time"] >= "2024-02-26") & (LOG["pickup_time"].dt.hour < 6)
    cabcast.ingest(store, LOG[~is_night])
    assert list_unknown_days(store) == ["02-26"]


@pytest.mark.slow
@pytest.mark.parametrize("since", ["2024-03-01", "2024-02-29 13:00", "2024-02-12"])
def test_renumbered_zones_leave_the_total_as_it_was(store, caplog, since):
    caplog.set_level(logging.INFO)
    log = LOG.assign(zone=LOG["zone"] + np.where(LOG["pickup_time"] >= since, "-new", ""))
    assert forecast_total(store, log)["mean"].to_numpy() == pytest.approx(300, rel=0.12)
    assert ("renumbered" in caplog.text) == (since > "2024-02-20")


def test_a_new_zone_that_adds_demand_retires_none():
    daily = np.random.default_rng(0).poisson(0.5, (60, 100)).astype(float)
    daily[:, 0] = np.r_[np.zeros(50), np.full(10, 80)]
    assert not find_retired(daily).any()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_fleet_with_four_trips_a_week(store, seed):
    log = simulate_log("2023-09-04", "2024-03-04", 40, seed=seed).sample(104, random_state=seed)
    recent = len(between(log, "2023-12-04", "2025")) / 13
    assert forecast_total(store, log)["mean"].sum() == pytest.approx((4 + recent) / 2, abs=1.2)


def test_a_depot_that_is_later_than_ever_has_closed(store, tmp_path, caplog):
    west = simulate_log("2024-01-08", "2024-02-03", 300, zones=("west",), seed=1)
    files = save(LOG, tmp_path / "east.csv"), save(west, tmp_path / "west.csv")
    week = forecast_total(store, *files)
    assert week["mean"].to_numpy() == pytest.approx(300, rel=0.1)
    assert week["date"][0] == pd.Timestamp("2024-03-04")
    assert "The feed west ends on 2024-02-02" in caplog.text


def test_a_depot_that_reports_by_the_month_is_waited_for(store, tmp_path):
    west = simulate_log("2023-12-01", "2024-02-01", 100, zones=("west",), seed=1)
    months = west.groupby(west["pickup_time"].dt.strftime("west-%Y-%m.csv"))
    cabcast.ingest(store, *(save(trips, tmp_path / name) for name, trips in months))
    cabcast.ingest(store, save(LOG, tmp_path / "east.csv"))
    history = store.history()
    assert np.isnan(history.daily[-30:, history.zones.index("west")]).all()


def test_todays_count_so_far_is_partial_until_a_later_table_has_it_whole(store, monkeypatch):
    def ingest_at(now, last_count):
        monkeypatch.setattr("cabcast.store.catalog.City.now", lambda _: now)
        days = pd.date_range(end="2024-03-04", periods=40)
        cabcast.ingest(store, pd.DataFrame({"date": days, "pickups": [200] * 39 + [last_count]}))

    ingest_at(dt.datetime(2024, 3, 4, 9), 40)
    assert list_unknown_days(store) == ["03-04"]
    assert cabcast.demand(store)["pickups"].iloc[-1] == 40
    ingest_at(dt.datetime(2024, 3, 5, 9), 210)
    assert store.history().daily[-1] == 210
