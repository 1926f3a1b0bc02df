import numpy as np
import pandas as pd
import pytest

from cabcast import CabcastError
from cabcast.analytics.series.reading import follow_feed, read_series
from cabcast.tables import ReadOptions

ROWS = [(np.datetime64("2024-03-25T08:00"), 1.5), (np.datetime64("2024-03-25T08:05"), 7)]


@pytest.fixture(params=["file", "feed"])
def read(request, tmp_path):
    def read_text(text, zone=None, **options):
        if request.param == "feed":
            return list(follow_feed(text.splitlines(), ReadOptions(**options), zone))
        (tmp_path / "series.csv").write_text(text)
        series = read_series(tmp_path / "series.csv", ReadOptions(**options), zone)
        return list(zip(series.times, series.values, strict=True))

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,value\n2024-03-25 08:00,1.5\n2024-03-25 08:05,7\n",
        "2024-03-25 08:00,1.5\n2024-03-25 08:05,7\n",
        "Depot log\n\ntime,value\n2024-03-25 08:00,1.5\n2024-03-25 08:05,7\n",
        "\ufeffZeit;Menge\r\n25.03.2024 08:00;1,5\r\n\r\n25.03.2024 08:05;7\r\n",
        "speed\tseen\n1.5\t2024-03-25T08:00:00+01:00\n7\t2024-03-25T08:05:00+01:00\n",
        "Date,Time,speed\n2024-03-25,08:00,1.5\n2024-03-25,08:05,7\n",
        "at,Flow (veh),% seen\n3/25/2024 8:00,1.5,100\n3/25/2024 8:05,7,90\n",
        ",at,speed\n0,2024-03-25 08:00,1.5\n1,2024-03-25 08:05,7\n",
        "time,zone,pickups\n2024-03-25 08:00,4,1.5\n2024-03-25 08:05,4,7\n",
    ],
)
def test_forms_of_one_series(read, text):
    assert read(text) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "date,hour,calls\n2024-03-25,8,1\n2024-03-25,21,2\n",
        "Day,Time,calls\n2024-03-25,8:00 AM,1\n2024-03-25,9:00 PM,2\n",
        "date,hour,value\n2024-03-25 08:00,8,1\n2024-03-25 21:00,21,2\n",
    ],
)
def test_dates_are_joined_to_their_hours(read, text):
    assert read(text) == [(np.datetime64("2024-03-25T08"), 1), (np.datetime64("2024-03-25T21"), 2)]


def test_an_unreadable_hour_is_named():
    table = pd.DataFrame({"date": "2024-03-25", "hour": [23, 75], "value": 1})
    with pytest.raises(CabcastError, match="'hour', row 2: '75' is not a time of day"):
        read_series(table, None, None)


def test_a_pandas_series_is_read():
    series = read_series(pd.Series(dict(ROWS)), None, None)
    assert list(zip(series.times, series.values, strict=True)) == ROWS


def test_a_zone_is_picked_out_of_several(read):
    text = "time,zone,n\n2024-03-25 08:00,9,0\n2024-03-25 08:00,4,1.5\n2024-03-25 08:05,4,7\n"
    assert read(text, zone="4") == ROWS
    with pytest.raises(CabcastError, match="several zones"):
        read(text)


@pytest.mark.parametrize(
    ("text", "option", "answer"),
    [
        ("time,a,b\n2024-03-04 08:00,5,2\n2024-03-04 09:00,3,4\n", "value", "b"),
        ("time,value\n04/03/2024 08:00,2\n04/03/2024 09:00,4\n", "date_order", "day-first"),
    ],
)
def test_doubt_names_the_option_that_settles_it(read, text, option, answer):
    with pytest.raises(CabcastError, match="--" + option.replace("_", "-")):
        read(text)
    assert read(text, **{option: answer})[0] == (np.datetime64("2024-03-04T08:00"), 2)


def test_a_table_without_times_is_refused(read):
    with pytest.raises(CabcastError, match=r"no evident column of times|no row with a time"):
        read("name,speed\nx,1\ny,2\n")


def test_a_feed_keeps_the_order_of_dates_that_it_has_seen():
    rows = list(follow_feed(["time,value", "31/03/2024 23:55,1", "01/04/2024 00:00,2"], None, None))
    assert rows[1] == (np.datetime64("2024-04-01T00:00"), 2)


def test_a_feed_outlives_bad_rows(caplog):
    lines = ["time,value", "2024-03-25 08:00,1.5", "2024-03-25 08:01,oops", "soon,3", "1,2,3"]
    rows = list(follow_feed([*lines, "time,value", "2024-03-25 08:05,7"], None, None))
    assert [rows[0], *rows[4:]] == ROWS
    assert [line for line in range(9) if f"line {line} " in caplog.text] == [3, 4, 5]
