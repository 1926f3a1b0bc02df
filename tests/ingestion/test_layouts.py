"""Trip logs and count tables in the shapes that public files and reports have. All are made up."""

import json

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError, ReadOptions
from tests.support.logs import read_counts, save
from tests.support.merging import write

DAYS = pd.date_range("2023-03-11", periods=5)
GRID = pd.DataFrame(np.arange(15).reshape(5, 3) ** 2, DAYS.rename("date"), ["Quay", "Mill", "7"])
CELLS = {cell: n for cell, n in GRID.stack().items() if n}


@pytest.fixture
def load(store, tmp_path):
    def ingest(*lines, **options):
        cabcast.ingest(store, write(tmp_path / "in.csv", *lines), options=ReadOptions(**options))
        return {
            f"{day:%m-%d} {zone}": n
            for (day, zone), n in read_counts(cabcast.demand(store)).items()
        }

    return ingest


@pytest.mark.parametrize(
    "table",
    [
        GRID,
        GRID.assign(Total=GRID.sum(axis=1)),
        GRID.set_axis(DAYS.strftime("%Y-%m-%d")).T.rename_axis("location"),
        GRID.set_axis(DAYS.strftime("%d/%m/%Y")).T.assign(Total=GRID.sum()),
        GRID.assign(Town=GRID.sum(axis=1)).rename_axis(columns="zone").stack().rename("trips"),
    ],
    ids=["zones across", "with totals", "dates across", "day first", "a summary row"],
)
def test_a_count_table_in_any_shape(store, tmp_path, table):
    table.to_csv(tmp_path / "counts.csv")
    cabcast.ingest(store, tmp_path / "counts.csv")
    assert read_counts(cabcast.demand(store)) == CELLS


def test_counts_of_the_whole_city_with_weather_beside_them(store, load):
    lines = ["date,num_orders,Max Temp (°C),Total Precip (mm)", "2023-03-01,930,9,1.4"]
    assert load(*lines, "2023-03-02,873,11,0") == {"03-01 all": 930, "03-02 all": 873}
    assert cabcast.weather(store)["tmax_c"].tolist() == [9, 11]


@pytest.mark.parametrize(
    "lines",
    [
        ["date,time,zone", "2023-05-01,25:30:00,a"],
        ["date,hour,zone,trips", "2023-05-01,25,a,1"],
        ["pickup_time_utc,pickup_time_local,zone", "2023-05-03 01:00:07,2023-05-02 20:00:07,a"],
    ],
)
def test_the_day_of_a_late_trip(load, lines):
    assert load(*lines) == {"05-02 a": 1}


def test_unix_times_on_the_wall_clock(store, load):
    cabcast.configure(store, timezone="America/Chicago")
    lines = ["zone,trip_start_hour,trip_start_timestamp", "a,0,1682899927", "a,1,1682903608"]
    with pytest.raises(CabcastError, match=r'trip_start_hour.*clock="local"'):
        load(*lines)
    assert load(*lines, clock="local") == {"05-01 a": 2}


@pytest.mark.parametrize(
    ("lines", "hint"),
    [
        (["timestamp,zone,surge", "2024-02-05 00:05:10,a,1.2"], "kind="),
        (["date,end,zone,exclude", "2024-04-14,2024-04-16,a,yes"], "kind="),
        (["starttime,start station id", "11:20.4,1", "35:02.9,2"], "lost their dates"),
        (["time,zone,trips", *(f"2023-10-29 0{h}:00,a,5" for h in "1223")], "timezone="),
        (["date,a,b", "2023-10-01,1,2", "2023-10-02,x,2", "2023-10-03,3,4"], "row 2: 'x' is not"),
        (["date,Bezirk,trips", "2023-10-01,a,5", "2023-10-01,b,6"], r"zone=.Bezirk"),
    ],
)
def test_a_refusal_points_to_the_fix(load, lines, hint):
    with pytest.raises(CabcastError, match=hint):
        load(*lines)


def test_zones_in_another_case_are_one_and_lookalikes_are_named(load, caplog):
    load("date,zone,trips", "2023-05-01,K100,1", "2023-05-02,k100,2", "2023-05-02,4410.1,3")
    found = load("date,zone,trips", "2023-05-03,k100,4", "2023-05-03,4410.10,5")
    assert [cell for cell in found if "100" in cell] == [f"05-0{day} K100" for day in "123"]
    assert "4410.1 and 4410.10 look alike" in caplog.text


def test_zones_typed_in_another_width_are_one(load):
    first = "1", "K100", "ｶﾞｰﾄﾞ", "1²"
    second = "１", "ｋ１００", "ガード", "12"  # noqa: RUF001
    load("date,zone,trips", *(f"2023-05-01,{zone},1" for zone in first))
    found = load("date,zone,trips", *(f"2023-05-02,{zone},2" for zone in second))
    assert {cell.split()[1] for cell in found} == {*first, "12"}


@pytest.mark.parametrize(("shapes_first", "zone"), [(True, "West"), (False, "S1")])
def test_stations_with_coordinates_keep_one_system_of_zones(
    store, tmp_path, load, shapes_first, zone
):
    ring = [[8, 50], [9, 50], [9, 51], [8, 51], [8, 50]]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    feature = {"type": "Feature", "properties": {"id": "West"}, "geometry": geometry}
    shapes = write(tmp_path / "zones.geojson", json.dumps(feature))
    if shapes_first:
        cabcast.ingest(store, shapes)
    load("started_at,start_station_id,start_lat,start_lng", "2023-05-01 06:17:47,S1,50.1,8.1")
    cabcast.ingest(store, shapes)
    header = "starttime,start station id,start station latitude,start station longitude"
    assert set(load(header, "2023-05-02 06:17:47,S1,50.1,8.1")) == {
        f"05-01 {zone}",
        f"05-02 {zone}",
    }


def test_an_option_applies_to_the_files_that_have_its_column(store, tmp_path):
    save(
        pd.DataFrame({"Abfahrt": DAYS + pd.Timedelta("6h13s"), "zone": 1, "x": 2}),
        tmp_path / "in/a.csv",
    )
    save(pd.DataFrame({"date": DAYS, "tmax_c": 9.5}), tmp_path / "in/b.csv")
    weather, trips = cabcast.ingest(store, tmp_path / "in", options=ReadOptions(time="Abfahrt"))
    assert (weather.rows_read, trips.outcome.new, trips.left_out) == (5, 5, ("x",))
    assert trips.columns == {"time": "Abfahrt", "zone": "zone"}
