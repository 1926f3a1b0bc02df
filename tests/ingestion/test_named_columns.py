"""Columns under any names, times in parts or in UTC, and what is remembered of both."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError, ReadOptions
from cabcast.filesystem import locate
from cabcast.ingestion.merge.plan import describe_source
from cabcast.sources.covariates import read_covariates
from cabcast.sources.events import read_events
from cabcast.sources.weather.reading import read_weather
from cabcast.sources.zones.names import ZoneName, read_zone_names
from cabcast.tables import read_table
from tests.support.merging import count, list_cells, write

NEW_YORK = "America/New_York"
UTC = ReadOptions(clock="utc")


def naming(**columns):
    return ReadOptions(columns=columns)


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("OutDateLocal,OutTimeLocal", "2024-03-04,07:00:00", {"time": "OutDateLocal"}),
        ("OutDateLocal,OutTimeLocal", "2024-03-04,07:00:00", {"time": "OutTimeLocal"}),
        ("Tag,Std", "2024-03-04,7", {"date": "Tag", "clock": "Std"}),
        ("Tag,Uhr", "2024-03-04,7:00 AM", {"date": "Tag", "time": "Uhr"}),
        ("Year,Month,Day,Hour", "2024,03,04,7", {}),
        ("Year,Month,Day,time", "2024,3,4,2024-03-04 07:00", {}),
        ("J,M,T,hour", "2024,3,4,7", {"year": "J", "month": "M", "day": "T"}),
    ],
)
def test_a_time_may_come_in_parts(tmp_path, header, row, columns):
    for more, values in (("trip_id", "A1"), ("pickups", "1")):
        file = write(tmp_path / "a", f"{header},zone,{more}", f"{row},Port,{values}")
        assert list_cells(count(file, columns=columns)) == {("2024-03-04T07:00", "Port"): 1}
    file = write(tmp_path / "a", f"{header},price", f"{row},3")
    [cells] = read_covariates(file, ReadOptions(columns=columns), ["price"])
    assert cells.dates.astype(str).tolist() == ["2024-03-04T07"]


def test_a_booking_time_may_have_its_date_beside_it(store, tmp_path):
    header = "Booking Date,Booking Time,Pickup Date,Pickup Time,zone"
    file = write(tmp_path / "a", header, "2024-03-01,09:30,2024-03-04,08:05,Port")
    plan = describe_source([locate(file)], "a", ReadOptions(), None, None)
    assert plan.files[0].roles.booked_date == "Booking Date"
    cabcast.ingest(store, file)
    [records] = (tmp_path / "store").rglob("records/**/*.parquet")
    booked = pd.read_parquet(records)["booked_time"]
    assert pd.to_datetime(booked, unit="s").tolist() == [pd.Timestamp("2024-03-01 09:30")]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["pickup_time,zone", "2024-03-05 02:00,a"], "2024-03-04T21:00"),
        (["pickup_time,zone", "2024-03-05 02:00+01:00,a"], "2024-03-04T20:00"),
        (["pickup_date,pickup_time,zone", "2024-03-05,02:00,a"], "2024-03-04T21:00"),
        (["pickup_date,zone", "2024-03-05,a"], "2024-03-05T00:00"),
        (["time,zone,pickups", "2024-03-05 02:00,a,1"], "2024-03-04T21:00"),
        (["date,zone,pickups", "2024-03-05,a,1"], "2024-03-05T00:00"),
    ],
)
def test_utc_moves_plain_times_but_no_date(tmp_path, lines, expected):
    counted = count(write(tmp_path / "a", *lines), clock="utc", timezone=NEW_YORK)
    assert list_cells(counted) == {(expected, "a"): 1}


def test_a_count_tables_column_may_be_named_for_utc(tmp_path):
    file = write(tmp_path / "a", "time_utc,pickups", "2024-03-05 02:00,1")
    assert list_cells(count(file, timezone=NEW_YORK)) == {("2024-03-04T21:00", "all"): 1}


def test_utc_moves_weather_and_events():
    hours = pd.date_range("2024-01-01 05:00", periods=24, freq="h")
    frame = pd.DataFrame({"date": hours.date, "hour": hours.hour, "rain_mm": 1.0})
    weather = read_weather(frame, UTC, NEW_YORK)
    assert (weather.dates.tolist(), weather.values[0, 2]) == ([dt.date(2024, 1, 1)], 24)
    with pytest.raises(CabcastError, match="no time zone"):
        read_weather(frame, UTC)

    rows = {"date": ["2024-01-02 01:00", "2024-01-05"], "end": ["03:30", ""], "name": ["A", "B"]}
    show, fair = read_events(pd.DataFrame(rows), UTC, NEW_YORK)
    assert (show.start.day, show.start_time, show.end_time) == (1, dt.time(20), dt.time(22, 30))
    assert (fair.start.day, fair.end.day, fair.start_time) == (5, 5, None)


def test_weathers_columns_and_units_are_remembered(store, tmp_path):
    header = "MESS_DATUM;  FM; RSK; TXK; Min: night"
    named = {"wind": "FM:m/s", "rain": "RSK:0.1mm", "tmax": "TXK:°C", "tmin": "Min: night:F"}
    first = write(tmp_path / "dwd_2024-03-05.txt", header, "20240305;  4.8;  56;  7.7;  32")
    cabcast.ingest(store, first, options=naming(date="mess datum", **named))
    cabcast.ingest(store, write(tmp_path / "dwd_2024-03-06.txt", header, "20240306;-999;0;8.3;41"))
    np.testing.assert_array_equal(
        cabcast.weather(store).iloc[:, 1:6],
        [[7.7, 0, 5.6, np.nan, 4.8], [8.3, 5, 0, np.nan, np.nan]],
    )


def test_a_weather_role_takes_only_its_own_units():
    frame = pd.DataFrame({"date": ["2024-03-05"], "FM": 4.8})
    with pytest.raises(CabcastError, match=r"'mm' is no unit of wind\. Use one of m/s, km/h"):
        read_weather(frame, naming(wind="FM:mm"))


def test_a_day_of_the_month_is_no_date():
    hours = pd.date_range("2023-05-01", periods=24, freq="h")
    parts = {"Year": 2023, "Month": "05", "Day": "01", "Time (LST)": hours.strftime("%H:%M")}
    frame = pd.DataFrame({"Date/Time (LST)": hours, **parts, "Luft": np.arange(24) / 4 + 2})
    assert read_weather(frame, naming(temperature="Luft:C")).values[0, :2].tolist() == [7.75, 2]


def test_events_and_zones_take_named_columns(store):
    events = pd.DataFrame(
        {"Von": ["2024-03-04"], "Bis": "2024-03-06", "Was": "Fair", "Plus": "20%"}
    )
    options = naming(date="Von", end="Bis", name="Was", uplift="Plus")
    assert cabcast.ingest(store, events, options=options)[0].kind == "events"
    [event] = read_events(events, options)
    assert (event.name, event.end.day, event.uplift.amount) == ("Fair", 6, 0.2)

    zones = pd.DataFrame({"Nr": [1], "Ort": "Port", "Bezirk": "West"})
    options = naming(zone="Nr", name="Ort", borough="Bezirk")
    assert cabcast.ingest(store, zones, options=options)[0].kind == "zone names"
    assert read_zone_names(zones, options) == {"1": ZoneName("Port", "West")}


def test_a_feed_remembers_that_its_bad_rows_are_skipped(store, tmp_path):
    def export(name, day):
        rows = (f"2024-03-0{day} 08:05,{zone}" for zone in ("Port", "", ""))
        return write(tmp_path / f"{name}_2024-03-0{day}.csv", "pickup_time,zone", *rows)

    cabcast.ingest(store, export("north", 4), options=ReadOptions(skip_bad_rows=True))
    assert cabcast.ingest(store, export("north", 5))[0].set_aside == {"missing zone": 2}
    with pytest.raises(CabcastError, match=r"only 1 of its 3 .*\(skip_bad_rows=True\)"):
        cabcast.ingest(store, export("south", 6))


@pytest.mark.parametrize(
    ("end", "turn"),
    [
        ("2013-04-30", "20{0:%m}/{0.day}/13"),
        ("2013-12-31", "2013-{0:%d-%m}"),
        ("2013-01-31", "2013-{0:%d-%m}"),
    ],
)
def test_dates_that_a_spreadsheet_has_turned_are_refused(tmp_path, end, turn):
    days = pd.date_range("2013-01-01", end)
    dates = [turn.format(day) if day.day <= 12 else f"{day:%m/%d/%y}" for day in days]
    file = write(tmp_path / "a", "pickup_time,zone", *(f"{date} 8:15,Port" for date in dates))
    for read in (count, lambda file: read_table(file).times("pickup_time")):
        with pytest.raises(CabcastError, match=rf"two layouts.*{dates[0]}.*01/13/13"):
            read(file)


def test_an_export_may_change_its_layout_on_some_day(tmp_path):
    days = pd.date_range("2011-01-01", "2014-12-31")
    dates = [f"{day:%Y-%m-%d}" if day.year < 2013 else f"{day:%d.%m.%Y}" for day in days]
    file = write(tmp_path / "a", "date,pickups", *(f"{date},1" for date in dates))
    for split_bytes in (None, 3000):
        counted = count(file, split_bytes=split_bytes, date_order="day-first")
        assert len(counted.days_with_rows) == len(days)


def test_a_clock_may_be_a_number_of_hours_and_minutes(tmp_path):
    rows = (f"2024-03-04,{clock},a" for clock in (5, 45, 730, "2315.0"))
    counted = count(write(tmp_path / "a", "date,Uhr,zone", *rows), columns={"clock": "Uhr"})
    assert [time[11:] for time, _ in list_cells(counted)] == ["00:05", "00:45", "07:30", "23:15"]


def test_named_counts_are_never_left_for_the_weather_beside_them(store):
    frame = pd.DataFrame({"obs_date": ["2024-03-04"], "n": 5, "rain_mm": 1.0})
    with pytest.raises(CabcastError, match="no evident column of pickup times"):
        cabcast.ingest(store, frame, options=ReadOptions(value="n"))


@pytest.mark.parametrize("last", ["pickups", "trip_id"])
def test_whole_hours_beside_dates_are_used_or_asked_about(tmp_path, last):
    def read(name, **columns):
        rows = [f"2024-03-01,{hour},Stand {hour},{hour}" for hour in (5, 6, 7, 8, 20)]
        file = write(tmp_path / "a", f"date,{name},zone,{last}", *rows)
        return min(list_cells(count(file, columns=columns)))[0]

    assert read("hr") == read("Stunde", clock="Stunde") == "2024-03-01T05:00"
    with pytest.raises(CabcastError, match=r"--column clock=Stunde.*--column clock=none"):
        read("Stunde")
    assert read("Stunde", clock="none") == "2024-03-01T00:00"
    assert {read(name) for name in ("max_temp", "passengers", "week")} == {"2024-03-01T00:00"}
