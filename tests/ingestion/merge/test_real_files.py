"""TLC's own files, against published counts and independent queries."""

import csv
import json
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate
from cabcast.sources.zones.shapes import read_zone_shapes
from tests.support.merging import count, list_cells

REFUSALS = {
    "eras/fhv_tripdata_2015-01.csv": "none of its 33 rows counts.*no known zone",
    "eras/fhv_tripdata_2019-01.csv": "none of its 18 rows counts.*no known zone",
    "mistakes/green_tripdata_2025-01.parquet": "misnamed.*46,621 rows.*2025-02",
    "mistakes/head.csv": "Parquet file that is cut off",
    "mistakes/yellow_tripdata_2019-01.csv": "Git LFS pointer",
    "mistakes/2017_Yellow_Taxi_Trip_Data_truncated.csv": "ends in the middle of a row",
}


@pytest.fixture(scope="module")
def shapes(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("zones") / "shapes.geojson"
    path.write_bytes(read_zone_shapes(locate(data / "zones/taxi_zones.zip")).to_bytes())
    return path


@pytest.mark.parametrize("split_bytes", [None, 100_000])
def test_every_expected_count_and_refusal(data, shapes, split_bytes):
    expected = list(csv.DictReader((data / "trips/expected.csv").read_text().splitlines()))
    assert set(REFUSALS) < {row["file"] for row in expected}
    for row in expected:
        path = data / "trips" / row["file"]
        if row["file"] in REFUSALS:
            with pytest.raises(CabcastError, match=REFUSALS[row["file"]]):
                count(path, split_bytes=split_bytes)
            continue
        counted = count(path, shapes=shapes, split_bytes=split_bytes)
        pickups = counted.counts.pickups.sum()
        assert counted.rows_read == int(row["rows"]) == pickups + sum(counted.set_aside.values())
        assert (
            pickups == int(row["counted"]) if row["counted"] else pickups > 0.9 * int(row["rows"])
        )


@pytest.mark.slow
def test_the_green_months_equal_duckdb_in_every_zone_day(data):
    files = sorted(data.glob("green/*.parquet"))
    query = """
        SELECT strftime(lpep_pickup_datetime, '%Y-%m-%d'), PULocationID::INT::TEXT, count(*)
        FROM read_parquet(?, filename = true, union_by_name = true)
        WHERE strftime(lpep_pickup_datetime, '%Y-%m') = filename[-15:-9]
            AND PULocationID BETWEEN 1 AND 263 AND coalesce(total_amount, 0) >= 0
        GROUP BY ALL
    """
    expected = duckdb.execute(query, [list(map(str, files))]).fetchall()
    months = [count(file) for file in files]
    cells = {cell: n for month in months for cell, n in list_cells(month, "D").items()}
    assert cells == {(day, zone): pickups for day, zone, pickups in expected}
    assert (sum(cells.values()), sum(m.rows_read for m in months)) == (2_679_303, 2_696_217)


def test_both_editions_of_a_month_give_the_same_counts(data):
    text, parquet = (
        count(data / f"trips/eras/green_tripdata_2020-04.{e}") for e in ("csv", "parquet")
    )
    assert list_cells(text) == list_cells(parquet)
    assert (text.rows_read, parquet.rows_read) == (35_612, 35_644)


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("2017_Yellow_Taxi_Trip_Data.csv", "%m/%d/%Y %I:%M:%S %p"),
        ("yellow_2019-01_new_portal_export.csv", "%Y %b %d %I:%M:%S %p"),
    ],
)
def test_the_portals_dates_match_pandas(data, name, spelling):
    path = data / "trips/exports" / name
    trips = pd.read_csv(path).query("PULocationID < 264 and total_amount >= 0")
    slots = pd.to_datetime(trips.tpep_pickup_datetime, format=spelling).dt.floor("5min")
    cells = zip(slots.dt.strftime("%Y-%m-%dT%H:%M"), trips.PULocationID.astype(str), strict=True)
    assert list_cells(count(path)) == Counter(cells)


def test_a_month_saved_again_by_excel_gives_the_same_counts(data, tmp_path):
    original = data / "trips/eras/green_tripdata_2020-04.csv"
    trips = pd.read_csv(original, parse_dates=["lpep_pickup_datetime"], low_memory=False)
    for separator, mark, spelling in (
        (",", ".", "%-m/%-d/%Y %-H:%M"),
        (";", ",", "%d.%m.%Y %H:%M"),
    ):
        saved = tmp_path / original.name
        style = {"sep": separator, "decimal": mark, "date_format": spelling}
        trips.to_csv(saved, index=False, encoding="utf-8-sig", lineterminator="\r\n", **style)
        assert list_cells(count(saved)) == list_cells(count(original))


def cast_rays(geojson, x, y):
    """The zone of each point, by the even-odd rule, with no geometry library."""
    found = np.full(len(x), "", object)
    for feature in json.loads(geojson)["features"]:
        shape = feature["geometry"]
        polygons = [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
        edges = np.vstack([np.c_[ring[:-1], ring[1:]] for rings in polygons for ring in rings])
        x1, y1, x2, y2 = edges[edges[:, 1] != edges[:, 3]].T[:, :, None]
        near = np.flatnonzero((y >= y1.min()) & (y <= y1.max()))
        crosses = (y1 > y[near]) != (y2 > y[near])
        crosses &= x[near] < x1 + (y[near] - y1) * (x2 - x1) / (y2 - y1)
        found[near[crosses.sum(axis=0) % 2 == 1]] = feature["properties"]["zone_id"]
    return found


@pytest.mark.parametrize("month", ["yellow_tripdata_2009-01", "green_tripdata_2015-01"])
def test_coordinates_match_an_independent_point_in_polygon(data, shapes, month):
    path = data / f"trips/eras/{month}.csv"
    trips = pd.read_csv(path, index_col=False, usecols=range(18)).rename(columns=str.lower)
    x, y = (
        trips.filter(regex=f"(start|pickup)_{axis}").squeeze().values for axis in ("lon", "lat")
    )
    expected = Counter(filter(None, cast_rays(shapes.read_text(), x, y)))
    counted = count(path, shapes=shapes)
    assert (
        Counter(
            np.repeat(
                np.array(counted.counts.zones)[counted.counts.zone_codes], counted.counts.pickups
            )
        )
        == expected
    )


def test_points_at_zero_or_out_of_town_are_set_aside(shapes, tmp_path):
    path = tmp_path / "yellow_tripdata_2010-01.parquet"
    points = {
        "pickup_longitude": [-73.7781, 0, -118.2, None],
        "pickup_latitude": [40.6413, 0, 34, 40],
    }
    pd.DataFrame({"pickup_datetime": "2010-01-05 08:01:00", **points}).to_parquet(path)
    counted = count(path, shapes=shapes)
    assert list_cells(counted) == {("2010-01-05T08:00", "132"): 1}  # JFK
    assert counted.set_aside == {"missing zone": 1, "unknown zone": 2}
    with pytest.raises(CabcastError, match=r"has coordinates.*taxi_zones\.zip"):
        count(path)


def test_real_count_tables(data):
    daily = count(data / "counts/manhattan_daily_2017_2019.csv.gz", service="yellow")
    assert (daily.counts.pickups.sum(), len(daily.counts.zones), daily.step_seconds) == (
        252_777_063,
        69,
        86_400,
    )
    hourly = count(data / "counts/manhattan_hourly_2019.csv.gz", service="yellow")
    assert (len(hourly.counts.pickups), hourly.step_seconds) == (69 * 8_760, 3_600)
    with pytest.raises(CabcastError, match="by month, which is too coarse"):
        count(data / "counts/all_zones_monthly_2017_2019.csv.gz")
