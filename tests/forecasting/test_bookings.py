"""Forecasts of a simulated fleet that has half of its rides booked ahead."""

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.core.orders import Bookings, OrderBook
from cabcast.forecasting.bookings import find_pace
from cabcast.forecasting.intraday.registry import load_intraday
from cabcast.planning.dispatch import expect_pickups
from tests.support.orders import NOW, TODAY, export_orders, set_clock, simulate_rides

RIDES = simulate_rides("2024-01-22", "2024-03-19")
ORDERS = export_orders(RIDES)
TOMORROW = TODAY + pd.Timedelta("1D")
QUICK = {"workers": 1, "rounds": 1}


def book_group(time, **columns):
    group = {"requested_time": time, "zone": "port", "status": "Booked", "booked_at": TODAY}
    return pd.DataFrame(group | columns, range(60)).assign(order_id=10**6 + np.arange(60))


def load(folder, *logs):
    cabcast.ingest(folder, pd.concat(logs, ignore_index=True))
    cabcast.train(folder, **QUICK)
    return folder


@pytest.fixture(scope="module", autouse=True)
def clock():
    with pytest.MonkeyPatch.context() as patch:
        set_clock(patch)
        yield


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    groups = book_group(TOMORROW + pd.Timedelta("20h")), book_group(NOW + pd.Timedelta("50min"))
    return load(
        tmp_path_factory.mktemp("booked"), ORDERS, groups[0], groups[1].assign(order_id=None)
    )


def test_the_pace_is_that_of_the_days_before():
    """Each day has 10 pickups. 5 orders are made two days ahead, and 4 of them are kept."""
    days = np.arange(60).repeat(5)
    times, is_kept = days * 86_400 + 100, np.tile([True] * 4 + [False], 60)
    bookings = Bookings(("a",), 0 * days, times, times - 2 * 86_400, days < 0, is_kept)
    starts = np.array([59, 59]) * 86_400
    cutoffs, demand = starts - [86_400, 2 * 86_400], np.full((60, 1, 1), 10.0)
    book = OrderBook(bookings, 60 * 86_400, 0)
    pace = find_pace(book, np.datetime64(0, "D"), demand, starts, cutoffs, np.zeros(2, bool))
    np.testing.assert_allclose(pace.booked.ravel(), [5, 0])
    np.testing.assert_allclose(pace.chance[0], 0.8, atol=0.01)
    np.testing.assert_allclose(pace.unbooked.ravel(), [0.6, 1], atol=0.01)


def test_a_group_shows_in_its_day_hour_shift_and_zone(store):
    days = cabcast.forecast(store, start=TOMORROW, days=2, in_zone="port")
    assert days.columns[-1] == "booked"
    assert days["forecast"].tolist() == pytest.approx([240 + 57, 240], rel=0.1)
    hours = cabcast.forecast(store, start=TOMORROW, days=1, every="hour", in_zone="port")
    assert hours["forecast"][20] == pytest.approx(10 + 57, rel=0.15)
    assert hours["forecast"].drop(20).max() < 20
    assert hours["booked"].sum() == days["booked"][0]
    shifts = cabcast.forecast(store, start=TOMORROW, days=1, shifts="19-21,21-23", total=True)
    assert shifts["forecast"].tolist() == pytest.approx([60 + 57, 60], rel=0.2)
    roster = cabcast.roster(store, start=TOMORROW, days=2, shifts="14-22")
    assert roster["cabs"][0] > 1.8 * roster["cabs"][1]


def test_every_table_adds_up(store):
    later = {"start": TOMORROW + pd.Timedelta("1D"), "days": 7}  # past what today's hours move
    days = cabcast.forecast(store, **later)
    for options in (
        {"every": "hour"},
        {"every": "hour", "total": True},
        {"every": "week"},
        {"total": True},
        {"shifts": "00-12,12-24"},
    ):
        table = cabcast.forecast(store, **later, **options)
        assert table["mean"].sum() == pytest.approx(days["mean"].sum(), abs=0.1)
        assert table["booked"].sum() == days["booked"].sum() > 100
    hours = cabcast.forecast(store, **later, every="hour")
    assert hours["forecast"].sum() == pytest.approx(days["forecast"].sum())


def test_the_next_hours_and_the_moves_see_a_group(store):
    steps = cabcast.nowcast(store=store).query("zone == 'port'").set_index("time")
    assert NOW - pd.Timedelta("30min") <= steps.index[0] <= NOW
    assert steps["forecast"].idxmax() == NOW + pd.Timedelta("45min")
    assert steps["forecast"].max() == pytest.approx(60, abs=6)
    assert steps["booked"].max() >= 60
    rates = expect_pickups(load_intraday(cabcast.Store(store), "fleet"), NOW)
    assert rates.pickups.max() == pytest.approx(60, abs=6)


def test_with_no_booking_times_the_open_ones_are_a_floor(tmp_path):
    group = book_group(TOMORROW + pd.Timedelta("20h"))
    store = load(tmp_path, *(rows.drop(columns="booked_at") for rows in (ORDERS, group)))
    days = cabcast.forecast(store, total=True)
    assert days["date"][0] == TODAY
    assert days["mean"].tolist() == pytest.approx([720] * 7, rel=0.06)
    hours = cabcast.forecast(store, start=TOMORROW, days=1, every="hour")
    assert (hours["lo95"] >= hours["booked"]).all()
    assert hours["booked"].max() >= 60


@pytest.mark.parametrize(
    "options",
    [{}, {"every": "hour"}, {"shifts": "06-14,22-06"}, {"leads": (1, 8), "every": "30min"}],
    ids=["days", "hours", "shifts", "leads"],
)
def test_a_validation_gains_from_bookings_and_never_sees_their_future(tmp_path, options):
    """Orders made from the origin on are doubled, and all that are wanted later are cancelled."""
    origin = pd.Timestamp("2024-03-04")
    options = options if "leads" in options else {"horizons": 1, **options}
    late = ORDERS[ORDERS["booked_at"] >= origin].assign(order_id=None, zone="north")
    is_later = ORDERS["pickup_time"].fillna(ORDERS["requested_time"]) >= origin
    changed = ORDERS.assign(
        status=ORDERS["status"].mask(is_later & (ORDERS.index % 2 > 0), "Cancelled")
    )
    logs = ORDERS, pd.concat([changed, late]), ORDERS.drop(columns="booked_at")
    for number, log in enumerate(logs):
        cabcast.ingest(tmp_path / str(number), log)
    true, altered, plain = (
        cabcast.validate(tmp_path / str(n), start=origin, **options, **QUICK) for n in range(3)
    )
    first = true.forecasts.iloc[:, 1] < origin + pd.Timedelta(
        "30min" if "leads" in options else "1D"
    )
    bands = ["forecast", "lo80", "hi80", "mean"]
    assert true.forecasts[first][bands].equals(altered.forecasts[first][bands])
    assert not true.forecasts[bands].equals(altered.forecasts[bands])
    widths = [(each.forecasts["hi80"] - each.forecasts["lo80"]).mean() for each in (true, plain)]
    assert widths[0] < 0.95 * widths[1]
    if options != {"horizons": 1}:  # Each simulated day has just 720 rides, so days have no noise.
        assert (true.scores["mae"] < plain.scores["mae"]).all()
