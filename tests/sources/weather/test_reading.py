import datetime as dt
import gzip
import json
import logging

import numpy as np
import pandas as pd
import pytest

from cabcast.core.conditions import WEATHER_FIELDS, Weather
from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate
from cabcast.sources.weather.merge import merge_weather
from cabcast.sources.weather.reading import is_weather, is_weather_file, read_weather
from cabcast.tables import ReadOptions

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "weather").write_text(text, encoding="utf-8")
        return read_weather(tmp_path / "weather", ReadOptions(**options))

    return read_text


@pytest.fixture(scope="module")
def central_park(data):
    raw = pd.read_csv(data / "weather/central_park.csv", parse_dates=["DATE"], index_col="DATE")
    degrees = (raw[["TMAX", "TMIN"]] - 32) / 1.8
    metric = pd.concat([degrees, raw[["PRCP", "SNOW"]] * 25.4, raw.AWND * 0.44704], axis=1)
    return metric.set_axis(WEATHER_FIELDS, axis=1)


def tabulate(weather):
    return pd.DataFrame(weather.values, pd.DatetimeIndex(weather.dates), WEATHER_FIELDS)


def answer(step, offset=-18000, **series):
    units = {"time": "iso8601", "temperature_2m_max": "°C", "precipitation": "mm"}
    units |= {"snowfall_sum": "cm", "wind_speed_10m_mean": "km/h"}
    place = {"latitude": 40.7, "longitude": -74.0, "utc_offset_seconds": offset}
    return json.dumps({**place, f"{step}_units": units, step: series})


@pytest.mark.parametrize(
    ("form", "days", "station", "unit"),
    [
        ("central_park.csv", 5538, "USW00094728", "°F"),
        ("forms/central_park_cdo_legacy_standard_2009_2017-06.csv", 3103, "USW00094728", "°F"),
        ("forms/central_park_cdo_legacy_tenths_2009_2015.csv", 2556, "USW00094728", "tenths of °C"),
        ("forms/ghcnd_long_tenths_2014_2015-02.csv", 401, None, "tenths of °C"),
        ("forms/kaggle_centralpark_2016_ddmmyyyy.csv", 366, None, "°F"),
    ],
)
def test_noaa_forms_agree_with_central_park(data, central_park, caplog, form, days, station, unit):
    with caplog.at_level(logging.INFO):
        weather = read_weather(data / "weather" / form)
    assert (len(weather.dates), weather.station) == (days, station)
    assert f" in {unit}," in caplog.text
    assert not weather.is_forecast.any()
    gaps = (tabulate(weather) - central_park).abs()
    if "ghcnd" in form:  # an older edition, with other snowfalls on three days
        gaps = gaps.drop(["2015-01-06", "2015-01-24", "2015-02-02"])
    # Snow in inches comes in steps of 2.54 mm.
    assert not (gaps > [0.2, 0.2, 0.1, 1.27, 0.05]).any(axis=None), gaps.max()
    assert gaps.iloc[:, :4].count().min() > 0.99 * days


@pytest.mark.parametrize("form", ["standard_2009_2017-06", "tenths_2009_2015"])
def test_no_week_of_either_legacy_file_is_misread(data, central_park, form):
    rows = pd.read_csv(data / f"weather/forms/central_park_cdo_legacy_{form}.csv")
    read_weeks = 0
    for first in range(0, 730, 7):
        try:
            weather = read_weather(rows[first : first + 7])
        except CabcastError as error:
            assert "--units" in str(error)  # noqa: PT017
            continue
        assert (tabulate(weather) - central_park).tmax_c.abs().max() < 0.2
        read_weeks += 1
    assert read_weeks > 80


def test_another_station_is_read_and_needs_replace(data):
    stored = read_weather(data / "weather/central_park.csv")
    other = read_weather(data / "weather/forms/ncei_api_standard_OTHER_STATION.csv")
    np.testing.assert_allclose(other.values[0], [12.78, 2.22, 1.27, NAN, 3.4])
    with pytest.raises(CabcastError, match=r"USW00054790.*USW00094728.*--replace"):
        merge_weather(stored, other)
    merged = merge_weather(stored, other, replace=True)
    assert merged.station == "USW00054790"
    assert tabulate(merged).tmax_c["2023-01-01"] == 12.78


def test_open_meteo_forecast_is_flagged(data):
    weather = read_weather(data / "weather/forms/open-meteo_daily_forecast_ny.json")
    np.testing.assert_array_equal(weather.values[1], [7.7, -1.4, 1.2, 0, NAN])
    assert (len(weather.dates), weather.station) == (14, None)
    assert weather.is_forecast[:, :4].all()


def test_open_meteo_hours_make_days(data):
    path = data / "weather/forms/open-meteo_hourly_metric_2025-09.csv"
    days = pd.read_csv(path, skiprows=3, parse_dates=["time"], index_col="time").resample("D")
    weather = read_weather(path)
    degrees, rain = days["temperature_2m (°C)"], days["precipitation (mm)"]
    np.testing.assert_allclose(weather.values[:, :3].T, [degrees.max(), degrees.min(), rain.sum()])
    assert np.isnan(weather.values[:, 4]).all(), "wind at 100 m is not the wind in the street"
    assert not weather.is_forecast.any()


def test_monthly_weather_is_refused(data, read):
    with pytest.raises(CabcastError, match="monthly"):
        read_weather(data / "weather/forms/wrong_product_gsom_monthly_USW00094728.csv")
    with pytest.raises(CabcastError, match="monthly"):
        read("date,tmax_c\n2023-01-01,9\n2023-02-01,9\n2023-03-01,11\n")


def test_the_export_reads_back(data, tmp_path):
    weather = read_weather(data / "weather/central_park.csv")
    tabulate(weather).to_csv(tmp_path / "export.csv", index_label="date")
    np.testing.assert_array_equal(read_weather(tmp_path / "export.csv").values, weather.values)


def test_ambiguous_units_need_the_option(read):
    text = "DATE,TMAX,TMIN\n2019-01-01,33,22\n2019-01-02,39,28\n"
    with pytest.raises(CabcastError, match=r"--units standard.*--units tenths"):
        read(text)
    assert read(text, units="tenths").values[0, 0] == 3.3
    assert read(text, units="standard").values[0, 0] == 0.56


def test_wrong_units_are_refused(read):
    with pytest.raises(CabcastError, match="impossible readings, such as 250 °C"):
        read("DATE,TMAX\n2019-07-01,250\n", units="metric")


def test_a_metric_year_is_not_taken_for_fahrenheit(central_park):
    year = (
        central_park.loc["2019"].round(1).set_axis(["TMAX", "TMIN", "PRCP", "SNOW", "AWND"], axis=1)
    )
    np.testing.assert_allclose(read_weather(year).values, year)


def test_units_in_the_header_can_be_mixed(read):
    weather = read("Date,Max Temp (°F),Rain (mm),Snowfall [cm],wind_kmh\n2019-01-01,50,3,2,36\n")
    np.testing.assert_array_equal(weather.values, [[10, NAN, 3, 20, 10]])


def test_metric_wind_with_no_unit_is_not_guessed(read, caplog):
    weather = read("date,tmax_c,wind speed\n2019-01-01,5,18\n")
    assert np.isnan(weather.values[0, 4])
    assert "unit is unclear" in caplog.text


def test_meteostat_wind_is_in_km_an_hour_and_its_snow_is_depth(read):
    weather = read("date,tavg,tmin,tmax,prcp,snow,wspd\n2019-01-01,3,1.1,5.5,2.5,80,18\n")
    np.testing.assert_array_equal(weather.values, [[5.5, 1.1, 2.5, NAN, 5]])


def test_missing_is_not_zero_and_a_trace_is(read):
    rows = "2019-01-01,50,T,-9999\n2019-01-02,M,0.10s,999.9\n2019-01-03,41,,10\n"
    weather = read("DATE,TMAX,PRCP,AWND\n" + rows, units="standard")
    expected = [[10, 0, NAN], [NAN, 2.54, NAN], [5, NAN, 4.47]]
    np.testing.assert_array_equal(weather.values[:, ::2], expected)


def test_local_climatology_gives_its_daily_rows(read):
    header = "DATE,REPORT_TYPE,HourlyDryBulbTemperature,DailyMaximumDryBulbTemperature\n"
    rows = "".join(
        f"2019-07-0{day}T22:51,FM-15,70,\n2019-07-0{day}T23:59,SOD,,86\n" for day in (1, 2)
    )
    assert read(header + rows, units="standard").values[:, 0].tolist() == [30, 30]


def test_the_order_of_day_and_month_is_decided_for_the_file(read):
    text = "date,tmax_c\n01/02/2016,4\n02/02/2016,5\n"
    with pytest.raises(CabcastError, match="--date-order"):
        read(text)
    assert str(read(text + "13/02/2016,6\n").dates[0]) == "2016-02-01"
    assert str(read(text + "02/13/2016,6\n").dates[0]) == "2016-01-02"


def test_hours_in_utc_make_local_days_and_part_days_are_left_out(read):
    hours = pd.date_range("2024-01-01", periods=48, freq="h")
    rain = [float(hour == pd.Timestamp("2024-01-02 03:00")) for hour in hours]
    time = list(hours.strftime("%Y-%m-%dT%H:%M"))
    weather = read(answer("hourly", offset=0, time=time, precipitation=rain))
    assert tabulate(weather).rain_mm.to_dict() == {pd.Timestamp("2024-01-01"): 1}


def test_hours_with_an_offset_move_to_the_citys_clock():
    hours = pd.date_range("2024-07-01 04:00", periods=24, freq="h", tz="UTC")
    frame = pd.DataFrame({"time": hours, "rain_mm": 1.0})
    weather = read_weather(frame, timezone="America/New_York")
    assert tabulate(weather).rain_mm.to_dict() == {pd.Timestamp("2024-07-01"): 24}


def test_open_meteo_csv_with_two_tables_gives_the_one_with_weather(read):
    place = "latitude,longitude,elevation,utc_offset_seconds\n52.4,4.9,3,3600\n\n"
    hours = "".join(f"2024-01-01T{hour:02}:00,{hour}\n" for hour in range(24))
    start = f"{place}time,temperature_2m (°C)\n{hours}\n"
    assert read(start + "time,temperature_2m_max (°C)\n2024-01-01,30\n").values[0, 0] == 30
    assert read(start + "time,sunset (iso8601)\n2024-01-01,2024-01-01T16:38\n").values[0, 0] == 23


def test_a_ghcn_stations_listing_has_no_header(tmp_path):
    rows = "USW00094728,20190701,TMAX,294,,,W,2400\nUSW00094728,20190701,PRCP,13,,,W,\n"
    (tmp_path / "station.csv.gz").write_bytes(gzip.compress(rows.encode()))
    assert is_weather_file(locate(tmp_path / "station.csv.gz"))
    weather = read_weather(tmp_path / "station.csv.gz")
    np.testing.assert_array_equal(weather.values, [[29.4, NAN, 1.3, NAN, NAN]])
    assert weather.station == "USW00094728"


def test_days_in_utc_are_pointed_out(read, caplog):
    read(answer("daily", offset=0, time=["2024-01-01"], temperature_2m_max=[3]))
    assert "timezone=auto" in caplog.text


def test_unix_days_survive_a_clock_change(read):
    days = pd.date_range("2024-03-09", periods=3, tz="America/New_York")
    stamps = [int(day.timestamp()) for day in days]
    weather = read(answer("daily", time=stamps, snowfall_sum=[1, None, 3]))
    assert weather.dates.astype(str).tolist() == ["2024-03-09", "2024-03-11"]
    assert weather.values[:, 3].tolist() == [10, 30]


def test_days_to_come_are_forecasts(read):
    days = [dt.date.today() + dt.timedelta(days) for days in (-2, 2)]
    own = read(f"date,tmax_c\n{days[0]},3\n{days[1]},4\n")
    assert own.is_forecast[:, 0].tolist() == [False, True]
    fetched = read(answer("daily", time=list(map(str, days)), temperature_2m_max=[3, 4]))
    assert fetched.is_forecast[:, 0].all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("STATION,DATE,tmax_c\nA1,2019-01-01,3\nB2,2019-01-01,4\n", "2 stations"),
        ("date,tmax_c\n2019-01-01,3\n2019-01-01,4\n", "two different tmax readings"),
        ("date,tmax_c\n2019-01-01,3\n2019-01-02,warm\n2019-01-03,3\n", "'warm' is not a number"),
        ("date,tmax_c,tmin_c\n2019-01-01,3,9\n", "lows are above its highs"),
        ("date,tmax_c\n2019-01-01,\n", "no whole day"),
        ('{"error":true,"reason":"Too many requests"}', "Too many requests"),
        ('{"utc_offset_seconds": 0, "daily": {"ti', "not valid JSON"),
        ('{"utc_offset_seconds": 0}', "no daily or hourly"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(CabcastError, match=cause):
        read(text)


def test_weather_is_told_by_its_columns():
    assert is_weather(["date", "attr", "value"])
    assert is_weather(["time", "temperature_2m (°C)"])
    assert not is_weather(["date", "zone", "pickups", "max", "min"])


def make_day(values, forecast=False, station=None, day="2024-01-01"):
    flags = np.full((1, 5), forecast)
    return Weather(np.array([day], "M8[D]"), np.array([values], float), flags, station)


def test_a_blank_replaces_no_value_and_a_forecast_no_observation():
    observed = make_day([1, NAN, 1, NAN, NAN], station="A")
    merged = merge_weather(merge_weather(Weather(), observed), make_day([2, 2, NAN, 2, NAN], True))
    merged = merge_weather(merged, make_day([NAN, 3, NAN, NAN, NAN], True))
    np.testing.assert_array_equal(merged.values, [[1, 3, 1, 2, NAN]])
    assert merged.is_forecast.tolist() == [[False, True, False, True, False]]

    merged = merge_weather(merged, make_day([4, 4, NAN, NAN, NAN], station="A"))
    np.testing.assert_array_equal(merged.values, [[4, 4, 1, 2, NAN]])
    assert merged.is_forecast.tolist() == [[False, False, False, True, False]]
    assert merged.station == "A"
