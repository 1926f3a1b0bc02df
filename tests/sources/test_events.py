import datetime as dt

import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from cabcast.core.history import Event
from cabcast.sources.events import is_events, read_events


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "events.csv").write_text(text, encoding="utf-8")
        return read_events(tmp_path / "events.csv")

    return read_text


def march(day):
    return dt.date(2020, 3, day)


def test_only_date_and_name_are_needed(read):
    text = "Date,Name,End,Zone,Exclude\n2020-03-20,Lockdown,2020-03-31,,yes\n2020-03-02,=Fair,,7,\n"
    assert read(text) == (
        Event("=Fair", march(2), march(2), "7"),
        Event("Lockdown", march(20), march(31), None, exclude=True),
    )


def test_a_holiday_table_is_an_events_table(read):
    assert is_events(["date", "holiday"])
    assert not is_events(["zone", "name"])
    twice = "date,holiday\n2020-03-17,Parade\n2020-03-17,Parade\n"
    assert read(twice) == (Event("Parade", march(17), march(17)),)


def test_the_end_can_show_the_order_of_day_and_month(read):
    assert read("date,end,name\n02/03/2020,14/03/2020,Fair\n") == (
        Event("Fair", march(2), march(14)),
    )


def test_a_dataframe_keeps_whole_zone_ids():
    frame = pd.DataFrame(
        {
            "date": pd.to_datetime(["2020-03-01", "2020-03-02"]),
            "end": pd.to_datetime(["2020-03-01", None]),
            "name": ["A", "B"],
            "zone": [7, None],
            "exclude": [True, False],
        }
    )
    assert read_events(frame) == (
        Event("A", march(1), march(1), "7", exclude=True),
        Event("B", march(2), march(2)),
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2020-03-05,Fair,2020-03-01,no", "before 2020-03-05"),
        ("2020-03-05,Fair,3020-03-06,no", "limit"),
        ("2020-03-05,Fair,2020-03-06,maybe", "yes or no"),
        ("2020-03-05,,2020-03-06,no", "needs a date and a name"),
    ],
)
def test_a_faulty_row_is_named(read, row, cause):
    with pytest.raises(CabcastError, match=f"row 1: .*{cause}"):
        read(f"date,name,end,exclude\n{row}\n")
