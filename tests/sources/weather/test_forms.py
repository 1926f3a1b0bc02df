"""Weather as national services, spreadsheets and count tables give it."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.core.errors import CabcastError
from cabcast.ingestion.fetching.weather import keep_new_readings
from cabcast.sources.weather.reading import read_weather
from cabcast.store import open_store, side_tables
from cabcast.tables import ReadOptions

NAN = np.nan
HOURS = pd.date_range("2023-05-01", periods=48, freq="h")
DAYS = pd.date_range("2023-01-01", periods=30)


def simulate_hours(warmth=0):
    return pd.DataFrame(
        {
            "date/time": HOURS.strftime("%Y%m%d%H%M"),
            "temperature (degrees celsius)": warmth + 2 + HOURS.hour / 4,
            "wind speed (kmh)": 3.6,
        }
    )


def test_hours_with_spelt_units_make_days():
    np.testing.assert_equal(read_weather(simulate_hours()).values, [[7.75, 2, NAN, NAN, 1]] * 2)


def test_the_date_and_the_hour_may_have_a_column_each():
    frame = pd.DataFrame({"date": HOURS.date, "hour": HOURS.hour, "rain_mm": 0.5})
    assert read_weather(frame).values[:, 2].tolist() == [12, 12]


@pytest.mark.parametrize(
    ("column", "cell", "field", "value"),
    [
        ("Wind Spd (km/h)", "36", 4, 10),
        ("Mean wind speed in metres per second", "4", 4, 4),
        ("wind (miles per hour)", "10", 4, 4.47),
        ("Precip. Amount (mm)", "3", 2, 3),
        ("Rainfall amount (millimetres)", "3", 2, 3),
        ("Total Snow (centimeters)", "3", 3, 30),
        ("Maximum temperature (Degree C)", "5", 0, 5),
        ("Daily Low Temperature, deg F", "50", 1, 10),
        ("rain", "0.5 mm", 2, 0.5),
        ("rain (mm)", "0,5mm", 2, 0.5),
        ("snow", "2 cm", 3, 20),
        ("max temp", "−4 °F", 0, -20),
        ("wind", "18 km/h", 4, 5),
    ],
)
def test_a_unit_may_be_spelt_in_the_header_or_the_cell(column, cell, field, value):
    assert read_weather(pd.DataFrame({"date": DAYS[:1], column: cell})).values[0, field] == value


def test_units_may_have_a_row_of_their_own(tmp_path):
    (tmp_path / "w.csv").write_text("date,tmax,snow\n,degF,cm\n2023-01-01,41,2\n2023-01-02,50,0\n")
    assert read_weather(tmp_path / "w.csv").values[0, [0, 3]].tolist() == [5, 20]


def test_a_column_of_two_units_is_refused():
    with pytest.raises(CabcastError, match="mixes cm and mm"):
        read_weather(pd.DataFrame({"date": DAYS[:2], "snow (cm)": ["2", "5 mm"]}))


@pytest.mark.parametrize(
    ("names", "units"),
    [
        ("min_temp max_temp total_precip", None),
        ("min_temp max_temp total_precip", "metric"),
        ("tmin tmax prcp", None),
    ],
)
def test_bare_snow_in_cm_is_left_out_until_the_header_says_so(caplog, names, units):
    low, high, water = names.split()
    frame = pd.DataFrame({"date": DAYS, low: -3.6, high: 4.4, water: 12.6, "snow": [12.4, 0] * 15})
    assert np.isnan(read_weather(frame, ReadOptions(units=units)).values[:, 3]).all()
    assert "--column snow=snow:cm" in caplog.text
    assert read_weather(frame.rename(columns={"snow": "snow (cm)"})).values[0, 3] == 124


def test_two_stations_are_refused_whatever_their_column_is_called():
    stations = [simulate_hours().assign(abbr="AAA"), simulate_hours(13).assign(abbr="BBB")]
    with pytest.raises(CabcastError, match=r"2023-05-01 00:00.*two stations"):
        read_weather(pd.concat(stations))


def test_the_hour_that_a_clock_change_repeats_is_no_second_station():
    hours = pd.date_range("2023-10-29", periods=25, freq="h", tz="Europe/Paris").tz_localize(None)
    weather = read_weather(pd.DataFrame({"time": hours, "temp_c": np.arange(25)}))
    assert weather.values[0, :2].tolist() == [24, 0]


@pytest.mark.parametrize("step", ["D", "h"])
def test_a_count_table_may_repeat_the_days_weather_in_each_row(step):
    times = pd.date_range("2023-03-01", "2023-03-03 23:00", freq=step)
    counts = pd.DataFrame({"pickup_date": times, "trips": 9, "Total Precip (mm)": times.day})
    weather = read_weather(pd.concat([counts.assign(station=stand) for stand in "AB"]))
    assert (weather.values[:, 2].tolist(), weather.station) == ([1, 2, 3], None)


def save_model_run(path, rain):
    days = {"time": ["2023-09-29", "2023-09-30"], "precipitation_sum": [rain, rain]}
    place = {"longitude": -74, "utc_offset_seconds": -14400}
    path.write_text(
        json.dumps({**place, "daily_units": {"precipitation_sum": "mm"}, "daily": days})
    )
    return path


@pytest.mark.parametrize("place", range(3))
def test_a_models_value_never_replaces_a_stations(tmp_path, place):
    files = [save_model_run(tmp_path / f"{rain}.json", rain) for rain in (0, 1)]
    files.insert(place, pd.DataFrame({"date": ["2023-09-29"], "rain_mm": 139.19}))
    store = open_store(tmp_path / "store")
    for file in files:
        cabcast.ingest(store, file)
    assert store.read(side_tables.read_weather).values[:, 2].tolist() == [139.19, 1]
    cabcast.remove(store, "1.json")
    assert store.read(side_tables.read_weather).values[:, 2].tolist() == [139.19, 0]


def test_a_stations_download_replaces_a_models_value(tmp_path):
    modelled = read_weather(save_model_run(tmp_path / "model.json", 0))
    observed = read_weather(pd.DataFrame({"date": ["2023-09-29"], "rain_mm": 139.19}))
    assert keep_new_readings(observed, modelled).values[0, 2] == 139.19
    np.testing.assert_equal(keep_new_readings(modelled, observed).values[:, 2], [NAN, 0])


MODEL_RUN = [
    ["Latitude", "Longitude", "UTC_Offset_Seconds"],
    [40.7, -74.0, -14400],
    [],
    ["time", "precipitation (mm)"],
    *([f"2023-05-01T{hour:02}:00", 0.5] for hour in range(24)),
    [],
    ["time", "temperature_2m_max (°C)", "precipitation_sum (mm)"],
    ["2023-05-01", 21.5, 12.0],
]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.csv", {}),
        ("a.csv", {"sep": ";", "lineterminator": "\r\n", "encoding": "utf-8-sig"}),
        ("a.csv", {"sep": "\t", "quoting": csv.QUOTE_ALL}),
        ("a.csv", {"encoding": "utf-16"}),
        ("a.csv.gz", {}),
    ],
)
def test_open_meteos_hours_and_days_are_read_however_they_were_saved(tmp_path, name, saved):
    padded = pd.DataFrame([[*row, "", "", ""][:3] for row in MODEL_RUN])  # as a spreadsheet does
    padded.to_csv(tmp_path / name, index=False, header=False, **saved)
    encoding = "utf-16" if saved.get("encoding") == "utf-16" else None
    weather = read_weather(tmp_path / name, ReadOptions(encoding=encoding))
    assert weather.values[0, [0, 2]].tolist() == [21.5, 12]
    assert weather.hours.values[:, 2].tolist() == [0.5] * 24


def test_two_joined_answers_are_refused_and_not_half_read(tmp_path):
    rows = [*MODEL_RUN[:3], *MODEL_RUN[-2:]] * 2
    (tmp_path / "a.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    with pytest.raises(CabcastError, match="'Latitude' is not a date"):
        read_weather(tmp_path / "a.csv")
