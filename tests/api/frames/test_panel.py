from functools import partial

import pandas as pd
import pyarrow as pa
import pytest

import cabcast
from tests.support.panels import find_levels, simulate_panel

FRAME = simulate_panel()
LEVELS = {"a": 100, "b": 200, "c": 300}
NEW_YORK = "America/New_York"

forecast = partial(cabcast.forecast, model="gp")


@pytest.fixture(scope="module")
def plain():
    return forecast(FRAME)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.sample(frac=1, random_state=0),
        FRAME.set_index(["unique_id", "ds"]),
        FRAME.set_index("ds").rename_axis(None),
        FRAME.assign(ds=FRAME["ds"].dt.strftime("%d/%m/%Y"), y=FRAME["y"].astype(str)),
        FRAME.assign(ds=FRAME["ds"].dt.date, y=FRAME["y"].astype(float)),
        FRAME.assign(ds=FRAME["ds"].dt.to_period("D")),
        pa.Table.from_pandas(FRAME),
    ],
    ids=["shuffled", "keys", "index", "text", "dates", "periods", "arrow"],
)
def test_every_form_gives_the_same(frame, plain):
    pd.testing.assert_frame_equal(forecast(frame), plain)


def test_a_lone_series_has_no_id():
    lone = FRAME[:70].drop(columns="unique_id")
    table = forecast(lone)
    assert list(table) == ["ds", "forecast", "lo80", "hi80", "lo95", "hi95", "mean"]
    pd.testing.assert_frame_equal(forecast(lone.set_index("ds")["y"].rename("rides")), table)


@pytest.mark.parametrize(
    ("ids", "dtype"),
    [
        ((10, 2, -3), "int16"),
        ((3, 1), "category"),
        (("a", "A", "007", "7", "7.0", "NA", "total", "", " a"), "object"),
    ],
)
def test_ids_come_back_as_they_came(ids, dtype):
    frame = simulate_panel(ids).astype({"unique_id": dtype, "ds": "M8[ns]"})
    table = forecast(frame)
    assert list(table.dtypes[:2]) == list(frame.dtypes[:2])
    assert find_levels(table) == {each: 100 * place for place, each in enumerate(ids, 1)}


def test_ids_choose_series_and_make_areas():
    frame = simulate_panel(("a", "A", "b", "c"))
    assert find_levels(forecast(frame, in_zone="A")) == {"A": 200}
    areas = pd.DataFrame({"unique_id": ["a", "A", "b", "c"], "area": list("xyxy")})
    assert find_levels(forecast(frame, by=areas)) == {"x": 400, "y": 600}


def test_times_come_back_in_their_own_zone_and_follow_the_citys_clock():
    frame = simulate_panel(("a",), 24 * 35, "h", "2024-02-03", NEW_YORK)
    frame.loc[frame["ds"].dt.hour == 8, "y"] *= 3
    table = forecast(frame, days=3)
    hours = pd.date_range("2024-03-09", "2024-03-11 23:00", freq="h", tz=NEW_YORK)
    assert list(table["ds"]) == list(hours)  # one of the days has 23
    assert list(table.nlargest(3, "mean")["ds"].dt.hour) == [8, 8, 8]
    in_utc = forecast(frame.assign(ds=frame["ds"].dt.tz_convert("UTC")), days=3, timezone=NEW_YORK)
    pd.testing.assert_frame_equal(in_utc, table.assign(ds=table["ds"].dt.tz_convert("UTC")))


def test_a_date_is_the_same_in_any_time_zone(plain):
    table = forecast(simulate_panel(tz="UTC"), timezone=NEW_YORK)
    pd.testing.assert_frame_equal(table, plain.assign(ds=plain["ds"].dt.tz_localize("UTC")))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.assign(y=FRAME["y"].mask(FRAME.index % 4 == 0)),
        FRAME[FRAME.index % 4 > 0],
        FRAME.query("unique_id != 'b' or ds < '2024-02-20'"),
    ],
    ids=["blanks", "gaps", "an early end"],
)
def test_what_is_missing_is_unknown(frame):
    table = forecast(frame)
    assert find_levels(table) == LEVELS
    assert set(table.groupby("unique_id")["ds"].min()) == {pd.Timestamp("2024-03-11")}


def test_a_frame_without_zeros_has_left_them_out(caplog):
    quiet = FRAME.assign(y=FRAME["y"].mask(FRAME["unique_id"] == "a", FRAME.index % 3))
    pd.testing.assert_frame_equal(forecast(quiet.query("y > 0")), forecast(quiet))
    assert "24 in all: a. No y is 0, so those rows count as 0." in caplog.text


def test_a_series_that_sums_the_others_is_left_out_aloud(caplog):
    city = FRAME.groupby("ds", as_index=False)["y"].sum().assign(unique_id="city")
    assert find_levels(forecast(pd.concat([FRAME, city]))) == LEVELS
    assert "are left out: city." in caplog.text


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME[:0], "no rows"),
        (FRAME.assign(y=FRAME["y"] + 0.5), r"counts, .* has \d+\.5"),
        (FRAME.assign(y=-1), "counts, .* has -1"),
        (FRAME.assign(y=None), "no value in its column 'y'"),
        (FRAME.assign(y="many"), "'many' is not a number"),
        (FRAME.rename(columns={"y": "sales"}), r"ReadOptions\(value="),
        (FRAME.assign(ds=FRAME.index % 70), "'0' is not a date"),
        (
            FRAME.assign(ds=FRAME["ds"].mask(FRAME.index == 5)),
            "no ds in 1 of its rows.* position 5",
        ),
        (FRAME.assign(unique_id=None), "no unique_id"),
        (pd.concat([FRAME, FRAME[:2]]), "more than one row for unique_id 'a' and ds '2024-01-01"),
        (FRAME.rename(columns={"unique_id": "shop"}), "call their column unique_id"),
        (simulate_panel(freq="W"), "^The DataFrame counts pickups every 7 days .* themselves.$"),
        (simulate_panel(steps=144 * 30, freq="10min"), 'every 10 minutes.* `every="hour"`'),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(cabcast.CabcastError, match=message):
        forecast(frame)


def test_a_series_that_ends_early_keeps_its_level_when_another_opens_after_it():
    day = FRAME.groupby("unique_id").cumcount()
    is_absent = FRAME["unique_id"].eq("b") & (day >= 43) | FRAME["unique_id"].eq("c") & (day < 51)
    assert find_levels(forecast(FRAME[~is_absent])) == LEVELS


def test_days_of_zeros_are_not_just_called_missing():
    with pytest.raises(cabcast.CabcastError, match="before the first pickup do not count"):
        forecast(FRAME.assign(y=0))
