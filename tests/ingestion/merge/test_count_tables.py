import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from tests.support.merging import count, list_cells, write


@pytest.fixture
def table(tmp_path):
    return lambda *rows, header="time,zone,pickups": write(tmp_path / "counts.csv", header, *rows)


def test_zeros_are_kept_and_a_blank_day_is_not_covered(table):
    rows = ["2021-03-01,1.0,5.0", "2021-03-01,2,0", "2021-03-02,1,", '2021-03-03,1,"1,200"']
    counted = count(table(*rows, "2021-03-03,264,9", "Total,,1214"), service="yellow")
    expected = {("2021-03-01", "1"): 5, ("2021-03-01", "2"): 0, ("2021-03-03", "1"): 1200}
    assert list_cells(counted, "D") == expected
    assert counted.set_aside == {"unreadable time": 1, "unknown zone": 1, "blank count": 1}
    assert counted.days_with_rows.astype(str).tolist() == ["2021-03-01", "2021-03-03"]


def test_a_days_total_is_not_a_zone(table):
    counted = count(table("2021-03-01,Port,5", "2021-03-01,Mill,6", "2021-03-01,Total,11"))
    assert (counted.counts.zones, counted.set_aside) == (("Mill", "Port"), {"unknown zone": 1})


@pytest.mark.parametrize(
    ("clocks", "step", "cells"),
    [
        (["01", "02", "05"], 86_400, 3),
        (["01 12:00", "02 12:00"], 86_400, 2),
        (["01"], 86_400, 1),
        (["01 08:00"], 3_600, 1),
        (["01 08:00", "01 09:00", "01 12:00"], 3_600, 3),
        (["01 08:00", "01 10:00", "01 12:00"], 7_200, 3),
        (["01 09:00", "01 11:00"], 3_600, 2),
        (["01 08:59:59", "01 09:59:59"], 3_600, 2),
        (["01 08:00", "01 08:15", "02 08:00"], 900, 3),
        (["01 08:00", "01 08:01", "01 08:07"], 300, 2),
    ],
)
def test_the_step_comes_from_the_times(table, clocks, step, cells):
    counted = count(table(*(f"2021-03-{clock},1,2" for clock in clocks)))
    assert (counted.step_seconds, len(counted.counts.times)) == (step, cells)
    assert counted.counts.pickups.sum() == 2 * len(clocks)


def test_a_date_and_an_hour_make_a_time(table):
    counted = count(table("2021-03-01,0,1,5", "2021-03-01,13,1,6", header="date,hour,zone,trips"))
    assert list_cells(counted) == {("2021-03-01T00:00", "1"): 5, ("2021-03-01T13:00", "1"): 6}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["2021-03-01,1,5", "2021-03-01,1.0,6"], "more than one row for zone 1 at 2021-03-01"),
        (["2021-03-01,1,-5"], "'-5' is negative"),
        (["2021-03-01,1,2.5"], "'2.5' is not a whole number"),
        (["2021-03-01,1,many"], "'many' is not a number"),
        (["2021-03-01,1,1e30"], "over the limit"),
        (["2021-03-01,1,5", "2021-04-01,1,5"], "every 31 days or more, which is too coarse"),
        (["2021-03-01,1,5", "2021-03-08,1,5", "2021-03-15,1,5"], "every 7 days"),
        (["2021-03,1,5", "2021-04,1,5"], "'2021-03'.*too coarse"),
        (["2021-03-01 08:00:07,1,5", "2021-03-01 08:03:19,1,2"], "like trips"),
    ],
)
def test_unclear_counts_are_refused(table, rows, cause):
    with pytest.raises(CabcastError, match=cause):
        count(table(*rows))


def test_the_hour_that_a_clock_repeats_adds_up(table):
    for times in (["T04:00Z", "T05:00Z", "T06:00Z"], [" 00:00", " 01:00", " 01:00"]):
        counted = count(table(*(f"2021-11-07{time},1,5" for time in times)), service="yellow")
        assert list_cells(counted) == {("2021-11-07T00:00", "1"): 5, ("2021-11-07T01:00", "1"): 10}


@pytest.mark.parametrize("written_in", ["UTC", "America/New_York"])
def test_days_stay_their_dates_in_any_time_zone(tmp_path, written_in):
    days = pd.date_range("2021-03-12", periods=4, tz=written_in)
    path = tmp_path / "counts.parquet"
    pd.DataFrame({"date": days.tz_convert("UTC"), "zone": 1, "pickups": 5}).to_parquet(path)
    counted = count(path, service="yellow")
    assert list_cells(counted) == {(f"2021-03-{day}T00:00", "1"): 5 for day in range(12, 16)}


def test_the_decimal_mark_is_one_for_all_splits(table):
    rows = [f"2021-03-{day:02};1;1.200" for day in range(1, 20)]
    with pytest.raises(CabcastError, match="--decimal"):
        count(table(*rows, header="date;zone;pickups"))
    path = table(*rows, "2021-03-20;1;7,0", header="date;zone;pickups")
    assert count(path, split_bytes=60).counts.pickups.sum() == 19 * 1200 + 7
