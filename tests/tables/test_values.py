import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cabcast.core.errors import CabcastError
from cabcast.tables import ReadOptions, read_table
from tests.support.merging import write


def column(*cells, **options):
    return read_table(pd.DataFrame({"x": cells}), ReadOptions(**options))


def show(times):
    return [text.replace("T", " ") if text != "NaT" else None for text in times.astype(str)]


SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%f",
    "%Y-%m-%d %H:%M:%S.1234567",
    "%Y/%m/%d %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%d.%m.%Y %H.%M.%S",
    "%d/%m/%y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%-m/%-d/%Y, %-I:%M:%S %p",
    "%Y %b %d %I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S",
    "%A, %B %d, %Y at %H:%M:%S",
    "%Y%m%d%H%M%S",
    "%Y%m%dT%H%M%S",
    " %Y-%m-%d %H:%M:%S ",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(st.lists(st.datetimes(dt.datetime(2000, 1, 1), dt.datetime(2060, 1, 1)), max_size=3))
def test_what_strftime_writes_is_read_back(spelling, moments):
    moments = [*moments, dt.datetime(2021, 3, 25, 0, 7, 9), dt.datetime(2021, 4, 3, 12, 0, 1)]
    times = column(*(moment.strftime(spelling) for moment in moments)).times("x")
    assert times.tolist() == [moment.replace(microsecond=0) for moment in moments]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("20210325", "2021-03-25 00:00:00"),
        (20210325, "2021-03-25 00:00:00"),
        ("25 March 2021", "2021-03-25 00:00:00"),
        ("Mar 25th, 2021 7 PM", "2021-03-25 19:00:00"),
        ("44280.75", "2021-03-25 18:00:00"),
        ("44280,75", "2021-03-25 18:00:00"),
        (1616695200, "2021-03-25 18:00:00"),
        ("1616695200000", "2021-03-25 18:00:00"),
        ("2021-03-25 24:00", "2021-03-26 00:00:00"),
        ("3019-02-03 17:30:00", "3019-02-03 17:30:00"),
        (dt.date(2021, 3, 25), "2021-03-25 00:00:00"),
        *((cell, None) for cell in ("2021-02-30", "2021-03", "2021-03-25 45:00", "30:10.0", "17")),
        *((cell, None) for cell in ("0001-01-01 00:00:00", "9999-12-31", "soon", ":", "")),
    ],
)
def test_a_cell_reads_the_same_alone_and_among_others(cell, expected):
    assert show(column(cell).times("x", strict=False)) == [expected]
    for other in ("2021-01-01 00:00:00", "44280"):
        assert show(column(*[other] * 9, str(cell)).times("x", strict=False))[-1] == expected


def test_one_late_date_settles_the_order_for_all():
    assert show(column("03/04/2021", "13/04/2021").times("x"))[0] == "2021-04-03 00:00:00"
    assert show(column("03/04/2021", "04/13/2021").times("x"))[0] == "2021-03-04 00:00:00"
    assert show(column("03/04/2021", date_order="day-first").times("x")) == ["2021-04-03 00:00:00"]
    assert show(column("1/1/2021").times("x")) == ["2021-01-01 00:00:00"]


@pytest.mark.parametrize(
    ("cells", "order", "cause"),
    [
        (["03/04/2021"], None, "'03/04/2021' could have the day or the month first.*--date-order"),
        (["13/04/2021", "04/13/2021"], None, "mixes day-first and month-first"),
        (["03/04/2021", "13/04/2021"], "month-first", "can only be day-first"),
        (["21-03-01", "21-03-02", "21-03-03"], None, "seems to start with its year"),
        (["2021-03-01", "soon"], None, "row 2: 'soon' is not a date"),
    ],
)
def test_doubtful_dates_are_refused(cells, order, cause):
    with pytest.raises(CabcastError, match=cause):
        column(*cells, date_order=order).times("x")


@pytest.mark.parametrize("city", ["America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_offsets_move_to_the_city_through_its_clock_changes(city):
    moments = pd.date_range("2021-03-10", "2021-11-10", freq="47min", tz="Europe/Berlin")
    expected = [m.astimezone(ZoneInfo(city)).replace(tzinfo=None) for m in moments.to_pydatetime()]
    for cells in (moments, moments.astype(str)):
        table = read_table(pd.DataFrame({"x": cells}))
        assert table.times("x", city).tolist() == expected
        assert np.array_equal(table.times("x"), moments.tz_localize(None))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1.234", "2.000,25"], [1.5, 1234, 2000.25]),
        (["1,234", "1.5", "1,234,567"], [1234, 1.5, 1234567]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["−3", "(4.5)", "6-", "$7", "1e3", "\uff11\uff12"], [-3, -4.5, -6, 7, 1000, 12]),
        (["", "NA", "n/a", " 2 "], [np.nan, np.nan, np.nan, 2]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    np.testing.assert_array_equal(column(*cells).numbers("x"), expected)


def test_the_decimal_mark_is_decided_for_the_whole_file(tmp_path):
    path = write(tmp_path / "t.csv", "a;b", "1.234;0,5", "7;1")
    assert read_table(path).numbers("a").tolist() == [1234, 7]
    write(path, "a;b", "1.234;5", "7;1")
    with pytest.raises(CabcastError, match=r"'1\.234'.*--decimal"):
        read_table(path).numbers("a")
    assert read_table(path, ReadOptions(decimal="point")).numbers("a").tolist() == [1.234, 7]
    assert read_table(write(path, "a,b", '"1,234",5', "7,1")).numbers("a").tolist() == [1234, 7]


@pytest.mark.parametrize("cell", ["about 5", "#DIV/0!", "inf", "5 km"])
def test_a_cell_that_is_not_a_number_is_named(cell):
    table = column("1", "2", cell)
    with pytest.raises(CabcastError, match=f"row 3: '{cell}' is not a number"):
        table.numbers("x")
    assert np.isnan(table.numbers("x", strict=False)[2])
    assert table.is_numeric("x")
