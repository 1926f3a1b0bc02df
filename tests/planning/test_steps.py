"""Forecasts by the quarter or half hour, and by the quarter of a year."""

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import simulate_log

TIMES = pd.date_range("2024-01-29", "2024-03-09 23:45", freq="15min")
# A train comes in at the station at a quarter past each hour.
MEANS = {"station": np.array([10, 70, 10, 10]), "town": np.array([30, 30, 30, 30])}
FRAME = pd.concat(
    pd.DataFrame({"unique_id": zone, "ds": TIMES, "y": rng.poisson(means[TIMES.minute // 15])})
    for (zone, means), rng in zip(MEANS.items(), np.random.default_rng(0).spawn(2), strict=True)
)


@pytest.fixture(scope="module")
def model():
    return cabcast.fit(FRAME, model="gp", timezone="America/New_York")


def test_a_frame_comes_back_in_its_own_step_with_each_steps_usual_share(model):
    table = model.predict(days=2, quantiles=0.9)
    assert len(table) == 2 * (2 * 96 - 4)  # The clock skips an hour.
    for zone, rows in table.groupby("unique_id"):
        means = MEANS[zone][rows["ds"].dt.minute // 15]
        assert np.abs(rows["mean"] / means - 1).mean() < 0.14
        counts = np.random.default_rng(1).poisson(means, (50, len(means)))
        assert (
            0.75 < ((rows["lo80"].values <= counts) & (counts <= rows["hi80"].values)).mean() < 0.9
        )
        assert rows["q90"].tolist() == pytest.approx(rows["hi80"].tolist())


def test_steps_add_up_to_their_hours_and_zones_to_their_total(model):
    halves, hours = (model.predict(days=2, every=every) for every in ("30min", "hour"))
    for column in ("forecast", "mean"):
        np.testing.assert_allclose(halves[column].values.reshape(-1, 2).sum(axis=1), hours[column])
    areas = pd.DataFrame({"unique_id": list(MEANS), "area": "both"})
    for summed in ({"total": True}, {"by": areas}):
        total = model.predict(days=2, every="30min", **summed)
        np.testing.assert_allclose(total["mean"], halves.groupby("ds")["mean"].sum(), atol=0.01)
    parts = model.explain(days=2, every="30min").groupby(["unique_id", "ds"])["pickups"].sum()
    np.testing.assert_allclose(parts, halves["mean"], atol=0.01)


def test_steps_finer_than_the_data_are_refused():
    halves = FRAME.groupby(["unique_id", FRAME["ds"].dt.floor("30min")])["y"].sum().reset_index()
    with pytest.raises(CabcastError, match="steps of 15 minutes, or less"):
        cabcast.forecast(halves, every="15min", model="gp")


def test_a_quarter_is_the_calendars_and_its_band_lies_between_the_extremes(model):
    asked = {"days": 30, "in_zone": "town"}
    quarters, months = (
        model.predict(every="quarter", **asked),
        model.predict(days=100, every="month", in_zone="town"),
    )
    assert quarters["ds"].tolist() == [pd.Timestamp("2024-03-10"), pd.Timestamp("2024-04-01")]
    assert quarters["mean"].tolist() == pytest.approx([months["mean"][0], months["mean"][1:].sum()])
    widths = (months["hi80"] - months["lo80"])[1:]
    assert (
        np.hypot.reduce(widths.values) < (quarters["hi80"] - quarters["lo80"])[1] < widths.sum() + 3
    )
    by_area = model.predict(every="quarter", days=30, by="zone", in_zone="town")
    assert by_area["mean"].tolist() == pytest.approx(quarters["mean"].tolist())


@pytest.mark.slow
def test_a_stores_bookings_stay_in_their_own_steps(tmp_path):
    rng, store = np.random.default_rng(0), cabcast.Store(tmp_path)
    past = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 42 * 86_400, 9000), "s")
    trips = pd.DataFrame({"pickup_time": past, "booked_at": past, "status": "completed"})
    group = {
        "pickup_time": pd.Timestamp("2024-02-12 09:50"),
        "booked_at": pd.Timestamp("2024-02-10"),
    }
    bookings = pd.DataFrame(group | {"status": ["booked"] * 30})
    log = pd.concat([trips, bookings], ignore_index=True).assign(zone="town")
    cabcast.ingest(store, log.assign(trip_id=log.index))
    cabcast.train(store, model="gp")
    asked = {"start": "2024-02-12", "days": 1, "every": "15min"}
    table = cabcast.forecast(store, **asked).set_index("time")
    assert table["booked"][table["booked"] > 0].to_dict() == {pd.Timestamp("2024-02-12 09:45"): 30}
    assert table["mean"].nlargest(2).tolist() == [
        pytest.approx(32, abs=3),
        pytest.approx(3, abs=1.5),
    ]
    parts = cabcast.explain(store, **asked).groupby("time")["pickups"].sum()
    np.testing.assert_allclose(parts, table["mean"], atol=0.01)


@pytest.mark.slow
def test_a_logs_revenue_comes_in_steps_too():
    log = simulate_log("2024-01-01", "2024-02-05", per_day=600, zones=("town",))
    log["total_amount"] = np.where(log["pickup_time"].dt.minute < 30, 30.0, 10.0)
    table = cabcast.forecast(log, every="30min", measure="revenue", model="gp")
    assert table["mean"].values.reshape(-1, 2).mean(axis=0) == pytest.approx([375, 125], abs=30)
