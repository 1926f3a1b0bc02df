import datetime as dt

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from cabcast.ingestion.fetching import weather
from cabcast.store.side_tables import read_weather
from tests.support.histories import read_central_park
from tests.support.logs import simulate_log
from tests.support.months import publish_month
from tests.support.publishers import Reply


@pytest.fixture
def lisbon(store):
    cabcast.configure(store, timezone="Europe/Lisbon", location=(38.72, -9.14))
    cabcast.ingest(store, simulate_log("2020-03-01", "2020-04-10", per_day=30))
    return store


def read_2020(source):
    return source.values[source.dates.astype("M8[Y]") == np.datetime64("2020")]


def test_noaa_is_asked_for_metric_since_it_gives_tenths_otherwise(store, publishers, data):
    publish_month(publishers, "2020-03")
    cabcast.fetch(store, start="2020-03", service="green")
    stored = store.read(read_weather)
    assert stored.station == "USW00094728"
    np.testing.assert_allclose(read_2020(stored), read_2020(read_central_park(data)), atol=0.051)


def test_open_meteo_is_asked_for_local_days_and_iso_dates(lisbon, publishers, data):
    cabcast.fetch(lisbon)
    queries = publishers.list_queries("reanalysis") + publishers.list_queries("forecast")
    asked = {(q["timezone"], q["timeformat"], q["latitude"], q["longitude"]) for q in queries}
    assert asked == {("Europe/Lisbon", "iso8601", "38.72", "-9.14")}
    # The year has two clock changes, and the answer has snow in cm and wind in km/h.
    stored = read_2020(lisbon.read(read_weather))
    np.testing.assert_allclose(stored, read_2020(read_central_park(data)), atol=0.051)
    assert publishers.list_queries("noaa") == []


def test_the_coming_days_are_stored_as_a_forecast(lisbon):
    cabcast.fetch(lisbon)
    stored = lisbon.read(read_weather)
    forecast_days = stored.dates[stored.is_forecast.any(axis=1)].tolist()
    assert forecast_days == [dt.date.today() + dt.timedelta(n) for n in range(-14, 16)]


def test_hours_are_fetched_with_their_days(lisbon):
    cabcast.fetch(lisbon)
    stored = lisbon.read(read_weather)
    days = stored.hours.dates.astype("M8[D]")
    rain = pd.Series(stored.hours.values[:, 2]).groupby(days).sum()
    np.testing.assert_allclose(rain[stored.dates], stored.values[:, 2])
    assert (stored.hours.is_forecast[:, 2] == (days > np.datetime64("2022"))).all()


def test_observations_are_asked_for_once(lisbon, publishers):
    cabcast.fetch(lisbon)
    asked = publishers.list_queries("reanalysis")
    cabcast.fetch(lisbon)
    assert publishers.list_queries("reanalysis") == asked != []


def test_the_users_own_weather_stays(lisbon):
    days = pd.date_range("2020-03-01", "2020-03-20")
    cabcast.ingest(lisbon, pd.DataFrame({"date": days, "tmax_c": 31.5, "tmin_c": 20.5}))
    cabcast.fetch(lisbon)
    highs = cabcast.weather(lisbon, start="2020-03-01", end="2020-04-09")["tmax_c"]
    assert (highs == 31.5).tolist() == [True] * 20 + [False] * 20
    assert highs.notna().all()


def test_a_key_goes_to_the_paid_hosts(lisbon, publishers, monkeypatch):
    monkeypatch.setenv("CABCAST_OPEN_METEO_KEY", "s3cret")
    cabcast.fetch(lisbon)
    assert publishers.list_queries("forecast")[0]["apikey"] == "s3cret"
    monkeypatch.delenv("CABCAST_OPEN_METEO_URL")
    planned = weather.ask_forecast(lisbon.catalog().city)
    assert planned.url == "https://customer-api.open-meteo.com/v1/forecast"


def test_open_meteos_reason_is_passed_on(lisbon, publishers):
    publishers.faults["forecast"] = [Reply(400, b'{"error":true,"reason":"Invalid timezone"}')]
    with pytest.raises(CabcastError, match="Invalid timezone"):
        cabcast.fetch(lisbon)
