import datetime as dt
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.errors import CabcastError, OutageError
from cabcast.engine import LocalEngine
from cabcast.filesystem import locate
from cabcast.ingestion.merge.job import merge
from cabcast.ingestion.merge.plan import describe_source
from cabcast.sources.zones.shapes import read_zone_shapes
from cabcast.tables import ReadOptions
from tests.support.merging import count, list_cells, write

HEADER = "tpep_pickup_datetime,passenger_count,PULocationID,total_amount"
TRIP = "2021-03-05 08:01:00,1,7,9.5"
CELL = ("2021-03-05T08:00", "7")


@pytest.fixture
def month(tmp_path):
    return tmp_path / "yellow_tripdata_2021-03.csv"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def test_each_row_counts_or_has_one_reason(month):
    rows = [TRIP, "2021-03-05 08:04:59,,7.0,", "2021-03-05 08:00:00,0,7,-0.00", "soon,1,264,-1"]
    rows += [
        "2008-12-31 23:00:00,1,264,-1",
        "2021-04-01 00:00:00,1,7,5",
        "2021-03-06 08:00:00,1,,-1",
    ]
    rows += [f"2021-03-07 08:00:00,1,{zone},-1" for zone in (264, 265, 0, 10**30, 7)]
    counted = count(write(month, HEADER, *rows))
    assert list_cells(counted) == {CELL: 3}
    assert counted.set_aside == {
        "unreadable time": 1,
        "outside the file's month": 2,
        "missing zone": 1,
        "unknown zone": 4,
        "negative total": 1,
    }
    assert list(counted.days_with_rows.astype(str)) == ["2021-03-05", "2021-03-06", "2021-03-07"]
    assert counted.latest - counted.earliest == 299


def test_a_reversal_is_set_aside_and_its_twin_and_equal_trips_count(month):
    counted = count(write(month, HEADER, TRIP, TRIP.replace("9.5", "-9.5"), TRIP))
    assert (list_cells(counted), counted.set_aside) == ({CELL: 2}, {"negative total": 1})


@pytest.mark.parametrize(
    "total", ["-9.5", "−9.5", "(9.50)", "9.5-", '"-1,234.5"', "-$9", "$-9", "-.5"]
)
def test_a_negative_total_however_it_is_written(month, total):
    others = [
        TRIP.replace("9.5", paid) for paid in ("$9", "-", "1e-05", "n/a", "-0", "$9 (cash 2)")
    ]
    counted = count(write(month, HEADER, *others, TRIP.replace("9.5", total)))
    assert counted.set_aside == {"negative total": 1}


def test_blank_lines_empty_trailing_fields_and_mixed_line_ends(month):
    counted = count(write(month, HEADER, "\r", f"{TRIP},,\r", f"{TRIP},,", ",,,", TRIP))
    assert (list_cells(counted), counted.rows_read) == ({CELL: 3}, 3)


def test_comments_and_footers_are_accounted_for(month):
    counted = count(write(month, HEADER, TRIP, "# late shift", TRIP, "Total,,,19", "(2 rows)"))
    assert list_cells(counted) == {CELL: 2}
    assert counted.set_aside == {"line of prose": 2, "unreadable time": 1}


@pytest.mark.parametrize("ending", ["", ",,"])
def test_malformed_rows_are_counted_up_to_a_threshold(month, ending):
    good, bad = [TRIP + ending] * 97, [f"{TRIP},x,", "2021-03-05 08:01:00,1", "2021-03-05,,1,7,9.5"]
    counted = count(write(month, HEADER, *bad, *good))
    assert (list_cells(counted), counted.set_aside) == ({CELL: 97}, {"malformed row": 3})
    with pytest.raises(CabcastError, match="30 of 127 rows do not have the header's fields"):
        count(write(month, HEADER, *bad * 10, *good))


@pytest.mark.parametrize("split_bytes", [None, 50])
def test_a_cut_is_noticed_even_after_the_columns_that_matter(log, split_bytes):
    whole = "pickup_time,zone,driver,car\n" + "2021-03-05 08:01,7,Ana,12\n" * 5
    log.write_text(whole.rstrip())
    assert count(log, split_bytes=split_bytes).rows_read == 5
    log.write_text(whole[:-5])
    with pytest.raises(CabcastError, match="ends in the middle of a row"):
        count(log, split_bytes=split_bytes)


def test_part_files_may_differ_in_types_case_and_format(month):
    (folder := month.with_suffix(".parquet")).mkdir()
    moment, stray = dt.datetime(2021, 3, 5, 8, 1), dt.datetime(3019, 2, 3)
    first = pa.table({"tpep_pickup_datetime": [moment, stray], "PULocationID": [7.0, 7.0]})
    pq.write_table(first, folder / "part-0.snappy.parquet", use_deprecated_int96_timestamps=True)
    second = {"TPEP_Pickup_Datetime": [moment], "pulocationid": pa.array([7], pa.int32())}
    pq.write_table(pa.table(second | {"dropoff": [stray]}), folder / "part-1.snappy.parquet")
    pq.write_table(first.slice(0, 0), folder / "part-2.snappy.parquet")
    write(folder / "part-3.csv", HEADER, TRIP)
    write(folder / "part-4.csv", HEADER)
    write(folder / "part-5.csv")
    counted = count(folder)
    assert (list_cells(counted), counted.set_aside) == ({CELL: 3}, {"outside the file's month": 1})


def test_times_with_an_offset_move_to_the_citys_clock(log, month):
    rows = ["2021-03-05T13:01:00Z,7", "2021-03-05 18:31:00+05:30,7", "2021-03-05 08:01:00,7"]
    write(log, "pickup_time,zone", *rows, "1614949260,7")
    assert list_cells(count(log, timezone="America/New_York")) == {CELL: 4}
    assert list_cells(count(log, service="green")) == {CELL: 4}
    with pytest.raises(CabcastError, match="cabcast configure --timezone"):
        count(log)
    late = count(write(month, HEADER, "2021-04-01T03:59:00Z,1,7,5"))
    assert list_cells(late) == {("2021-03-31T23:55", "7"): 1}


def test_times_at_a_clock_change_count_as_written(log):
    write(log, "pickup_time,zone", "2021-03-14 02:31:00,7", "2021-11-07 01:31:00,7")
    cells = list_cells(count(log, timezone="America/New_York"))
    assert set(cells) == {("2021-03-14T02:30", "7"), ("2021-11-07T01:30", "7")}


def test_a_fleets_zone_is_any_id(log):
    zones = ["264", "1", "1.0", " 1", "007", "Old Town", "=A1", "../x", "9" * 30, "", "NULL"]
    counted = count(write(log, "pickup_time,zone", *(f"2021-03-05 08:01,{z}" for z in zones)))
    assert counted.counts.zones == ("1", "264", "../x", "007", "9" * 30, "=A1", "Old Town")
    assert (counted.counts.pickups[0], counted.set_aside) == (3, {"missing zone": 2})
    with pytest.raises(CabcastError, match=r"rounded a zone id to 1\.7031E\+10"):
        count(write(log, "pickup_time,zone", "2021-03-05 08:01,1.7031E+10"))


def test_long_ids_stored_as_floats_keep_their_digits(tmp_path):
    trips = pd.DataFrame({"pickup_time": "2021-03-05 08:01", "zone": [17031081500.0, 1e10, None]})
    trips.to_parquet(tmp_path / "log.parquet")
    assert count(tmp_path / "log.parquet").counts.zones == ("10000000000", "17031081500")


def test_a_fleets_own_shapes_with_decimal_commas(log, tmp_path):
    ring = [[-9.2, 38.7], [-9.1, 38.7], [-9.1, 38.8], [-9.2, 38.8], [-9.2, 38.7]]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    shapes = tmp_path / "zones.geojson"
    shapes.write_text(
        json.dumps({"type": "Feature", "properties": {"id": 7}, "geometry": geometry})
    )
    shapes.write_bytes(read_zone_shapes(locate(shapes)).to_bytes())
    write(log, "started_at;lat;lng", "2021-03-05 08:01;38,750;-9,150", "2021-03-05 08:01;41,1;-8,6")
    counted = count(log, shapes=shapes)
    assert (list_cells(counted), counted.set_aside) == ({CELL: 1}, {"unknown zone": 1})


@pytest.mark.parametrize(
    "lines",
    [
        ["Date,Time,Zone", "2021-03-05,8:01 AM,7"],
        ["pickup_date,pickup_time,pickup_zone", "5 Mar 2021,08:01:30,7"],
        ["date,pickup_time,zone", "2021-03-04,2021-03-05 08:01,7"],
        ["start_time,pickup_time,zone", "2021-03-05 07:50,2021-03-05 08:01,7"],
        ["Booking Time,pickup_postcode", "2021-03-05 08:01,7"],
        ["pickup_date,time,zone", "2021-03-05 08:01,12,7"],
        [
            "dropoff_time,dropoff_zone,pickup_time,pickup_zone",
            "2021-03-05 09:00,9,2021-03-05 08:01,7",
        ],
        ["date,start_time,end_time,from_zone,to_zone", "2021-03-05,08:01,09:00,7,9"],
    ],
)
def test_the_pickups_columns_are_found(log, lines):
    assert list_cells(count(write(log, *lines))) == {CELL: 1}


def test_a_log_with_dates_only_is_daily(log):
    counted = count(write(log, "date,zone", *["2021-03-05,7"] * 12))
    assert (counted.step_seconds, list_cells(counted, "D")) == (86_400, {("2021-03-05", "7"): 12})


@pytest.mark.parametrize("names", ["jobs", "total", "forecast,lo80,hi80,lo95,hi95"])
@pytest.mark.parametrize(
    "times",
    [["2021-03-01", "2021-03-02"], pd.date_range("2021-03-01", periods=12, freq="15min")],
)
def test_counts_under_an_unknown_name_are_not_taken_for_trips(log, names, times):
    columns = names.split(",")
    write(log, f"time,zone,{names}", *(f"{time},7" + ",50" * len(columns) for time in times))
    with pytest.raises(CabcastError, match=rf"like a count table.*\({columns[0]}.*with --value"):
        count(log)
    assert count(log, value=columns[0]).counts.pickups.sum() == 50 * len(times)


def test_the_date_order_is_one_for_all_splits(log, month, monkeypatch):
    monkeypatch.setattr("cabcast.tables.blocks.BLOCK_BYTES", 100)
    early = ["3/3/2021 8:01,7"] * 20 + ["3/5/2021 8:01,7"] * 20
    write(log, "pickup_time,zone", *early, "3/13/2021 8:01,7")
    assert list_cells(count(log, split_bytes=100))[CELL] == 20
    with pytest.raises(CabcastError, match="mixes day-first and month-first"):
        count(write(log, "pickup_time,zone", "13/3/2021 8:01,7", *early, "3/13/2021 8:01,7"))
    with pytest.raises(CabcastError, match="--date-order"):
        count(write(log, "pickup_time,zone", *["2021-03-05 08:01,7"] * 20, *early))
    with pytest.raises(CabcastError, match="--date-order"):
        count(write(log, "pickup_time,zone", *early))
    assert list_cells(count(log, date_order="month-first"))[CELL] == 20
    assert list_cells(count(write(month, "pickup_time,zone", *early)))[CELL] == 20


def test_a_refused_source_does_not_hide_the_others(tmp_path, month):
    misnamed = write(tmp_path / "yellow_tripdata_2021-02.csv", HEADER, TRIP)
    bare = write(tmp_path / "bare.csv", HEADER)
    paths = [misnamed, write(month, HEADER, TRIP, TRIP.replace("-05", "-17")), bare]
    plans = [describe_source([locate(p)], p.name, ReadOptions(), None, None) for p in paths]
    days = np.array(["2021-03-05", "2021-03-17"], "M8[D]")
    weather = Weather(days[:1], np.ones((1, 5)))
    holidays = Holidays(days[1:], np.array(["St Patrick's Day"]))
    with pytest.raises(CabcastError, match=r"named for 2021-02.*\n.*header but no rows"):
        merge(plans, LocalEngine(), locate(tmp_path))
    [second] = merge(plans[1:2], LocalEngine(), locate(tmp_path), (weather, holidays))
    assert (second.days_with_weather, second.holidays) == (1, ("St Patrick's Day",))


def test_an_outage_is_not_blamed_on_the_file(month, monkeypatch):
    plan = describe_source([locate(write(month, HEADER, TRIP))], "", ReadOptions(), None, None)

    def fail(file):
        raise OutageError("the file system is down")

    monkeypatch.setattr("cabcast.filesystem.local.LocalLocation.open", fail)
    with pytest.raises(OutageError):
        merge([plan], LocalEngine(), locate(month.parent))


def test_an_outage_in_the_reduce_is_not_blamed_on_the_file(log, monkeypatch):
    def fail(url, kind):
        raise OutageError("the file system is down")

    monkeypatch.setattr("cabcast.ingestion.merge.count_tables.load_rows", fail)
    with pytest.raises(OutageError):
        count(write(log, "date,zone,pickups", "2021-03-05,7,4"))
