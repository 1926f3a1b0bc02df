"""Weather and covariates that come by the hour are kept by the hour."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError, ReadOptions
from cabcast.ingestion.scenario import apply_scenario
from cabcast.store import paths

COVARIATES = ReadOptions(kind="covariates")
TIMES = pd.date_range("2024-03-01", periods=72, freq="h")
HOURS = TIMES.to_numpy("M8[h]")
IS_EVENING = (TIMES.day == 2) & (TIMES.hour >= 17) & (TIMES.hour < 20)
SHOWER = pd.DataFrame({"time": TIMES, "temp_c": TIMES.hour / 2, "rain_mm": 2.0 * IS_EVENING})
TEMPERATURE, RAIN = 0, 2


@pytest.fixture
def town(store):
    cabcast.configure(store, timezone="America/New_York")
    cabcast.ingest(store, pd.DataFrame({"time": TIMES, "zone": "Quay", "pickups": 5}))
    return store


def read_offer(store):
    [offer] = store.history().covariates
    return offer.align(HOURS, ["Quay"])[:, 0]


def test_weather_keeps_its_hours_beside_its_days(town):
    cabcast.ingest(town, SHOWER)
    weather = town.history().weather
    assert weather.values[:, RAIN].tolist() == [0, 6, 0]
    np.testing.assert_equal(weather.hours.dates, HOURS)
    np.testing.assert_equal(weather.hours.values[:, TEMPERATURE], SHOWER["temp_c"])
    query = f"select time from '{town.root}/weather/weather-hourly.parquet' where rain_mm > 0"
    assert duckdb.sql(query).df()["time"].tolist() == list(TIMES[IS_EVENING])


def test_quarter_hours_in_utc_and_inches_become_local_hours_in_millimetres(town):
    times = pd.date_range("2024-03-02 22:00", periods=8, freq="15min", tz="UTC")
    cabcast.ingest(town, pd.DataFrame({"time": times, "rain (in)": [0.1] * 4 + [0.05] * 4}))
    weather = town.history().weather
    np.testing.assert_equal(weather.hours.dates, HOURS[IS_EVENING][:2])
    assert weather.hours.values[:, RAIN].tolist() == [10.16, 5.08]
    assert not len(weather.dates)


def test_open_meteos_one_offset_gives_way_to_the_citys_clock(town, tmp_path):
    """Downloaded in summer, its winter hours are written an hour late."""
    hourly = {"time": list(TIMES.strftime("%Y-%m-%dT%H:%M")), "rain": list(SHOWER["rain_mm"])}
    answer = {"utc_offset_seconds": -14400, "hourly_units": {"rain": "mm"}, "hourly": hourly}
    (tmp_path / "answer.json").write_text(json.dumps(answer))
    cabcast.ingest(town, tmp_path / "answer.json")
    hours = town.history().weather.hours
    np.testing.assert_equal(
        hours.dates[hours.values[:, RAIN] > 0], HOURS[IS_EVENING] - np.timedelta64(1, "h")
    )


def test_a_days_reading_in_each_of_its_rows_makes_no_hours(town):
    cabcast.ingest(town, pd.DataFrame({"time": TIMES, "rain_mm": TIMES.day * 1.5}))
    assert town.history().weather.hours is None


def test_hours_outlast_a_table_of_days_and_a_repair_but_not_their_source(town, tmp_path):
    SHOWER.to_csv(tmp_path / "hours.csv", index=False)
    cabcast.ingest(town, tmp_path / "hours.csv")
    cabcast.ingest(town, pd.DataFrame({"date": ["2024-03-02"], "rain_mm": [7.5]}))
    (town.root / paths.hourly(paths.WEATHER)).write_bytes(b"damaged")
    assert cabcast.repair(town) == ["weather/weather-hourly.parquet was rebuilt."]
    weather = town.history().weather
    assert (weather.values[1, RAIN], weather.hours.values[:, RAIN].sum()) == (7.5, 6)
    cabcast.remove(town, "hours.csv")
    assert town.history().weather.hours is None


def test_a_scenarios_hours_change_their_days_rain_and_its_days_drop_the_stored_hours(town):
    cabcast.ingest(town, SHOWER)
    later = pd.DataFrame({"time": ["2024-03-02 19:00", "2024-03-02 20:00"], "rain_mm": 5})
    weather = apply_scenario(town.history(), [later]).weather
    assert weather.values[:, RAIN].tolist() == [0, 14, 0]
    assert weather.hours.values[41:46, RAIN].tolist() == [2, 2, 5, 5, 0]

    dry = pd.DataFrame({"date": ["2024-03-02"], "rain_mm": [0]})
    hours = apply_scenario(town.history(), [dry]).weather.hours
    assert np.isnan(hours.values[24:48, RAIN]).all()
    np.testing.assert_equal(hours.values[:, TEMPERATURE], SHOWER["temp_c"])


@pytest.mark.parametrize(
    "times",
    [
        {"time": TIMES},
        {"date": TIMES.date, "hour": TIMES.hour},
        {"time": TIMES.tz_localize("America/New_York").tz_convert("UTC")},
    ],
)
def test_a_covariate_file_keeps_its_hours(town, times):
    cabcast.ingest(town, pd.DataFrame(times | {"offer": IS_EVENING}), options=COVARIATES)
    np.testing.assert_equal(read_offer(town), IS_EVENING)


def test_a_count_table_keeps_only_what_changes_within_a_day_by_the_hour(store):
    columns = {"pickups": 5, "offer": IS_EVENING, "strike": TIMES.day == 2}
    cabcast.ingest(store, pd.DataFrame({"time": TIMES, "zone": "Quay"} | columns))
    offer, strike = store.history().covariates
    np.testing.assert_equal(offer.values, IS_EVENING)
    assert offer.align(strike.dates, ["Quay"]).tolist() == [[0], [3 / 24], [0]]
    assert strike.values.tolist() == [0, 1, 0]


def test_hours_and_days_of_one_covariate_lie_over_each_other(town, tmp_path):
    editions = [
        pd.DataFrame({"date": ["2024-03-01", "2024-03-02"], "offer": 0}),
        pd.DataFrame({"date": TIMES[IS_EVENING], "offer": 1}),
        pd.DataFrame({"date": ["2024-03-03"], "offer": 2}),
        pd.DataFrame({"date": ["2024-03-03 05:00"], "offer": 3}),
    ]
    for edition in editions:
        edition.to_csv(tmp_path / "offer.csv", index=False)
        cabcast.ingest(town, tmp_path / "offer.csv", options=COVARIATES)
    expected = IS_EVENING + 2 * (TIMES.day == 3)
    expected[53] = 3
    np.testing.assert_equal(read_offer(town), expected)


def test_one_row_a_day_is_daily_whatever_its_time(town):
    stamped = pd.DataFrame({"time": ["2024-03-01 08:13", "2024-03-02 09:40"], "offer": [1, 2]})
    cabcast.ingest(town, stamped, options=COVARIATES)
    np.testing.assert_equal(read_offer(town), np.repeat([1, 2, np.nan], 24))


def test_only_the_hour_that_the_clock_repeats_may_have_two_values(town):
    def ingest(*times):
        cabcast.ingest(town, pd.DataFrame({"time": times, "offer": [0, 1, 3]}), options=COVARIATES)

    with pytest.raises(CabcastError, match="two values for 2023-11-05 17:00"):
        ingest("2023-11-05 16:00", "2023-11-05 17:00", "2023-11-05 17:00")
    ingest("2023-11-05 00:00", "2023-11-05 01:00", "2023-11-05 01:00")
    assert town.history().covariates[0].values.tolist() == [0, 2]
