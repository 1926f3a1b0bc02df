"""What Spark and Hive write: partitions in folders' names, INT96 times, decimals and structs."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cabcast
from cabcast import CabcastError
from cabcast.tables import read_table
from tests.support.logs import count_trips, read_counts, save, simulate_log
from tests.support.merging import count, list_cells

SPARK = {"org.apache.spark.version": "3.5.1"}
NIGHT = dt.datetime(2024, 3, 5, 2)


@pytest.mark.parametrize(
    ("footer", "is_int96", "clock", "expected"),
    [
        (SPARK, True, None, "2024-03-04T21:00"),
        (SPARK, True, "local", "2024-03-05T02:00"),
        (SPARK, False, None, "2024-03-05T02:00"),  # its timestamp_ntz
        (None, True, None, "2024-03-05T02:00"),
        (None, True, "utc", "2024-03-04T21:00"),
    ],
)
def test_int96_is_in_utc_if_spark_wrote_it(tmp_path, footer, is_int96, clock, expected):
    table = pa.table({"pickup_time": [NIGHT], "zone": ["Port"]}, metadata=footer)
    pq.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=is_int96)
    counted = count(tmp_path / "a", timezone="America/New_York", clock=clock)
    assert list_cells(counted) == {(expected, "Port"): 1}


@pytest.mark.parametrize("basename", ["part-{i}.parquet", "00000{i}_0", None, "trips{i}.parquet"])
def test_a_logs_partitions_are_columns(store, tmp_path, basename):
    log = simulate_log("2024-03-01", "2024-03-03", per_day=30, zones=("Old Town", "a/b"))
    table = pa.Table.from_pandas(log.assign(dt=log["pickup_time"].dt.date), preserve_index=False)
    pq.write_to_dataset(table, tmp_path / "t", ["dt", "zone"], basename_template=basename)
    receipts = cabcast.ingest(store, tmp_path / "t")
    assert len(receipts) == (4 if basename == "trips{i}.parquet" else 1)
    assert read_counts(cabcast.demand(store, every="5min")) == count_trips(log)


def test_equal_files_in_two_partitions_both_count(store, tmp_path):
    for zone in ("Old", "Port", "__HIVE_DEFAULT_PARTITION__"):
        for day in (1, 2):
            folder = tmp_path / f"t/zone={zone}/year=2024/month=3/day={day}"
            save(pd.DataFrame({"hour": range(24), "pickups": 2}), folder / "part-0.csv")
    [receipt] = cabcast.ingest(store, tmp_path / "t")
    assert (receipt.set_aside, receipt.left_out) == ({"missing zone": 48}, ())
    days = pd.date_range("2024-03-01", periods=2)
    expected = {(day, zone): 48 for day in days for zone in ("Old", "Port")}
    assert read_counts(cabcast.demand(store)) == expected


def test_a_partition_is_no_repeat_of_another_with_the_same_bytes(store, tmp_path):
    for day in ("2024-03-01", "2024-03-02"):
        rows = pd.DataFrame({"zone": ["Port"], "pickups": 2})
        cabcast.ingest(store, save(rows, tmp_path / f"t/date={day}/part-0.csv").parent)
    assert cabcast.demand(store)["pickups"].tolist() == [2, 2]


def test_a_partitioned_csv_file_can_be_split(tmp_path):
    log = simulate_log("2024-03-01", "2024-03-02", per_day=99, zones=["Port"])
    file = save(log.drop(columns="zone").assign(fare=9), tmp_path / "zone=Port" / "part-0.csv")
    assert sum(list_cells(count(file, split_bytes=500)).values()) == 99


def test_weather_may_come_in_parts(store, tmp_path):
    for year in (2023, 2024):
        rows = pd.DataFrame({"month": [3], "day": 4, "rain_mm": year % 10})
        save(rows, tmp_path / f"w/year={year}/part-0.csv")
    cabcast.ingest(store, tmp_path / "w")
    rain = cabcast.weather(store).dropna(subset="rain_mm")
    assert rain[["date", "rain_mm"]].astype(str).to_numpy().tolist() == [
        ["2023-03-04", "3.0"],
        ["2024-03-04", "4.0"],
    ]


def test_partitions_of_two_services_are_not_one_log(store, tmp_path):
    for kind in ("tpep", "lpep"):
        rows = pd.DataFrame({f"{kind}_pickup_datetime": [NIGHT], "PULocationID": 4})
        save(rows, tmp_path / f"t/kind={kind}/part-0.csv")
    with pytest.raises(CabcastError, match="mixes the services green and yellow"):
        cabcast.ingest(store, tmp_path / "t")


def test_a_decimal_is_spelt_without_its_scale(tmp_path):
    written = ["0", "1", "10", "4410.1", "-2.5"]
    zones = pa.array(map(Decimal, written), pa.decimal128(38, 10))
    pq.write_table(pa.table({"zone": zones}), tmp_path / "a")
    assert read_table(tmp_path / "a").text("zone").tolist() == written


def test_a_structs_fields_are_named_by_dots(tmp_path):
    rows = [{"pickup": {"time": NIGHT, "place": {"code": 7, "name": "Port"}}, "fare": 9}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a")
    counted = count(tmp_path / "a", zone="pickup.place.name")
    assert list_cells(counted) == {("2024-03-05T02:00", "Port"): 1}
