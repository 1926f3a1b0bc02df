import inspect
import tempfile

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError, ReadOptions
from tests.support.logs import simulate_log
from tests.support.panels import find_levels, simulate_panel

QUICK = {"workers": 1, "rounds": 1, "seed": 3}


def promote(frame, last_day="2024-03-10"):
    """A promotion doubles a day in five, and one series is dearer on a day in four."""
    day = frame["ds"].dt.day
    frame = frame.assign(promo=day % 5 == 0, fare=3.0 + (day % 4 == 0) * frame["unique_id"].eq("a"))
    return frame.assign(y=(frame["y"] * (1 + frame["promo"])).mask(frame["ds"] > last_day))


def as_panel(table):
    table = table.rename(columns={"zone": "unique_id", "date": "ds"}).drop(columns="name")
    return table.astype({"ds": "M8[us]"}).sort_values("unique_id", kind="stable", ignore_index=True)


def test_the_answers_are_those_of_a_store(tmp_path):
    frame = promote(simulate_panel(steps=77))
    cabcast.configure(tmp_path, holidays="US-NY")
    cabcast.ingest(tmp_path, frame[["unique_id", "ds", "y"]])
    cabcast.ingest(tmp_path, frame.drop(columns="y"), options=ReadOptions(kind="covariates"))
    cabcast.train(tmp_path, **QUICK)

    expected = as_panel(cabcast.forecast(tmp_path, start="2024-03-11", quantiles=0.9))
    table = cabcast.forecast(frame, holidays="US-NY", quantiles=0.9, **QUICK)
    pd.testing.assert_frame_equal(table, expected, check_like=True, check_exact=True)
    assert list(table)[:3] == ["unique_id", "ds", "forecast"]

    stored = cabcast.validate(tmp_path, start="2024-03-01", **QUICK)
    framed = cabcast.validate(frame, start="2024-03-01", holidays="US-NY", **QUICK)
    pd.testing.assert_frame_equal(framed.scores, stored.scores)
    pd.testing.assert_frame_equal(framed.forecasts, as_panel(stored.forecasts), check_like=True)


@pytest.mark.slow
def test_a_trip_log_gets_the_table_of_a_store(tmp_path):
    log = simulate_log("2024-01-01", "2024-02-10", per_day=100)
    cabcast.ingest(tmp_path, log)
    cabcast.train(tmp_path, model="gp")
    expected = cabcast.forecast(tmp_path, start="2024-02-10", every="hour")
    pd.testing.assert_frame_equal(cabcast.forecast(log, every="hour", model="gp"), expected)


def test_it_starts_right_after_the_data_and_leaves_no_trace(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    frame = simulate_panel(start=pd.Timestamp.now().normalize() - pd.Timedelta(days=130))
    before = frame.copy()
    table = cabcast.forecast(frame, days=2, model="gp")
    assert list(table["ds"].unique() - frame["ds"].max()) == list(pd.to_timedelta([1, 2], "D"))
    with pytest.raises(CabcastError, match="at least 14"):
        cabcast.forecast(frame[:9])
    assert list(tmp_path.iterdir()) == []
    assert [record for record in caplog.records if record.levelname == "WARNING"] == []
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    "reshape",
    [
        lambda frame: frame,
        lambda frame: frame.query("unique_id == 'b'")[["ds", "y", "promo"]],
        lambda frame: frame.assign(promo=np.where(frame["promo"], "Yes", "no")),
        lambda frame: frame.rename(columns={"unique_id": "zone", "ds": "date", "y": "trips"}),
    ],
)
def test_future_rows_give_the_covariates(reshape, caplog):
    table = cabcast.forecast(reshape(promote(simulate_panel(steps=77))), model="gp")
    by_day = table.groupby("ds" if "ds" in table else "date")["mean"].sum()
    assert list(by_day / by_day.min()) == pytest.approx([1, 1, 1, 1, 2, 1, 1], rel=0.12)
    assert "has no value" not in caplog.text


def test_it_says_what_it_made_of_further_columns(caplog):
    frame = promote(simulate_panel()).assign(borough="Queens", seats=4)
    cabcast.forecast(frame, model="gp")
    assert "over time: borough, seats." in caplog.text
    assert "'promo' has no value on 7 of the 7 days ahead" in caplog.text
    cabcast.validate(frame, start="2024-03-01", horizons=7, model="gp")
    assert "the true promo, fare" in caplog.text


def test_holidays_may_be_a_table():
    frame, fairs = simulate_panel(), pd.to_datetime(["2024-01-17", "2024-02-15", "2024-03-12"])
    frame.loc[frame["ds"].isin(fairs), "y"] *= 2
    holidays = pd.DataFrame({"holiday": "fair", "ds": fairs})
    table = cabcast.forecast(frame, holidays=holidays, days=2, total=True, model="gp")
    assert list(table["mean"]) == pytest.approx([600, 1200], rel=0.15)


def test_hours_go_on_from_the_last_one():
    frame = simulate_panel(("a", "b"), 24 * 35 + 13, "h")
    table = cabcast.forecast(frame, days=1, model="gp")
    assert list(table["ds"][:24]) == list(pd.date_range("2024-02-05 13:00", periods=24, freq="h"))
    assert (len(table), find_levels(table)) == (48, {"a": 100, "b": 200})
    validation = cabcast.validate(frame, start="2024-02-03", horizons=1, model="gp")
    assert len(validation.forecasts.merge(frame).query("actual == y")) == 2 * 48


def test_a_start_inside_the_data_is_warned_of(caplog):
    cabcast.forecast(simulate_panel(), start="2024-03-01", model="gp")
    assert "flatters" in caplog.text


def test_wrong_arguments(tmp_path):
    assert {"days", "holidays", "seed"} < set(inspect.signature(cabcast.forecast).parameters)
    with pytest.raises(TypeError, match="argument 'h'"):
        cabcast.forecast(simulate_panel(), h=7)
    with pytest.raises(CabcastError, match="`holidays` goes with a DataFrame"):
        cabcast.validate(tmp_path, start="2024-01-01", holidays="PT")
    with pytest.raises(CabcastError, match="a store or a DataFrame, not a dict"):
        cabcast.forecast({"ds": [], "y": []})
    log = pd.DataFrame({"pickup_time": ["2024-01-01 08:00Z"], "zone": 1})
    with pytest.raises(CabcastError, match=r'^The DataFrame has .* `timezone="Europe.*\.$'):
        cabcast.forecast(log)


def test_a_series_without_noise_goes_on_as_it_was():
    days = pd.date_range("2024-01-01", "2024-06-30")
    frame = pd.DataFrame({"ds": days, "y": 90 + 10 * days.day_of_week})
    table = cabcast.forecast(frame, holidays="US-NY", model="gp")
    assert list(table["forecast"]) == pytest.approx(range(90, 160, 10), rel=0.02)  # 4 July is new
