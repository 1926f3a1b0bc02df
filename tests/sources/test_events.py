import datetime as dt

import pandas as pd
import pytest

from cabcast.core.errors import CabcastError
from cabcast.core.history import Event, Uplift
from cabcast.sources.events import is_events, read_events
from tests.support.packing import save_workbook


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


@pytest.mark.parametrize(
    ("header", "row", "start", "until"),
    [
        ("date,end", "2020-03-05 22:00,2020-03-05 24:00", "05 22:00", "06 00:00"),
        ("date,end", "2020-03-05 22:00,2020-03-06 00:00", "05 22:00", "06 00:00"),
        ("date,end", "2020-03-05 22:00,2020-03-06", "05 22:00", "07 00:00"),
        ("date,end", "2020-03-05 22:00,", "05 22:00", "06 00:00"),
        ("date,end", "2020-03-05 22:00,02:30", "05 22:00", "06 02:30"),
        ("date,end", "2020-03-05,2020-03-05 24:00", "05 00:00", "06 00:00"),
        ("date,end", "2020-03-05 00:00:00,2020-03-06 00:00:00", "05 00:00", "07 00:00"),
        ("date,end", "2020-03-05T00:00Z,2020-03-05T00:00Z", "05 00:00", "06 00:00"),
        ("date,end", "2020-03-05T23:00Z,2020-03-06T00:00Z", "05 18:00", "05 19:00"),
        ("date,start_time,end_time", "2020-03-05,8 PM,11:30 pm", "05 20:00", "05 23:30"),
        ("date,start,end", "2020-03-05,22:00,24:00", "05 22:00", "06 00:00"),
        ("date,start,end", "2020-03-05,22:00,00:00", "05 22:00", "06 00:00"),
        ("start_time,end_time", "2020-03-05 20:00,2020-03-05 21:00", "05 20:00", "05 21:00"),
    ],
)
def test_times_of_day_in_any_usual_layout(tmp_path, header, row, start, until):
    (tmp_path / "events.csv").write_text(f"{header},name\n{row},Gig\n")
    [event] = read_events(tmp_path / "events.csv", timezone="America/New_York")
    assert [f"{moment:%d %H:%M}" for moment in event.span] == [start, until]


def test_an_uplift_is_pickups_or_a_share(read):
    rows = "".join(f"2020-03-05;Gig;{cell}\n" for cell in ("500", "+20%", "-2,5 %", "1.500", ""))
    uplifts = [Uplift(500), Uplift(0.2, True), Uplift(-0.025, True), Uplift(1500), None]
    assert [event.uplift for event in read("date;name;uplift\n" + rows)] == uplifts
    assert read("date,name,Uplift (%)\n2020-03-05,Gig,20\n")[0].uplift == Uplift(0.2, True)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [("0.2,", "may stand for 20%"), ("-120%,", "more than 100%"), ("500,Fair", "Keep one")],
)
def test_a_doubtful_uplift_is_refused(read, cells, cause):
    with pytest.raises(CabcastError, match=cause):
        read(f"date,name,uplift,like\n2020-03-05,Gig,{cells}\n")


@pytest.mark.parametrize(
    ("column", "cell", "cause"), [("end", march(6), "Give the end a time"), ("uplift", 1, "100%")]
)
def test_what_a_workbook_shows_only_by_its_format_is_not_guessed(tmp_path, column, cell, cause):
    rows = [["date", "name", column], [dt.datetime(2020, 3, 5, 22), "Gig", cell]]
    with pytest.raises(CabcastError, match=cause):
        read_events(save_workbook(tmp_path / "events.xlsx", Events=rows))


def test_hours_in_utc_need_the_citys_time_zone(read):
    with pytest.raises(CabcastError, match="configure --timezone"):
        read("date,name\n2020-03-05T23:00Z,Gig\n")
    assert read("date,name\n2020-03-05T23:00-05:00,Gig\n")[0].start_time == dt.time(23)


def test_a_table_of_dates_alone_is_one_event_named_by_its_file(read):
    assert read("date,zone\n2020-03-05,7\n") == (Event("events", march(5), march(5), "7"),)
    with pytest.raises(CabcastError, match="--column name=NAME"):
        read("date,Anlass\n2020-03-05,Gig\n")
