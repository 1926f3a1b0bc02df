"""An export's rows in their states, and how far it shows its feed to be known."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError, ReadOptions
from tests.support.logs import count_trips, read_counts, read_quarter_hours, save, simulate_log
from tests.support.orders import NOW, TODAY, export_orders, set_clock, simulate_rides

RIDES = simulate_rides("2024-03-04", "2024-03-16", per_day=150)
HOUR, DAY = pd.Timedelta("1h"), pd.Timedelta("1D")


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    set_clock(monkeypatch)


def total(store, measure="pickups"):
    return cabcast.demand(store, measure=measure).iloc[:, -1].sum()


def stored(store):
    return read_counts(cabcast.demand(store, every="5min"))


def orders_with(*statuses, column="status"):
    times = pd.date_range("2024-03-04 08:00", periods=len(statuses), freq="20min")
    return pd.DataFrame({"pickup_time": times, "zone": "port", column: statuses})


def test_every_measure_equals_sql(store, tmp_path):
    orders = export_orders(RIDES)
    [receipt] = cabcast.ingest(store, save(orders, tmp_path / "export.csv"))
    counts = orders["status"].value_counts()
    assert (
        f"{counts['Completed']:,} served, {counts['No car available']} unserved, "
        f"{counts['Cancelled']} cancelled, {counts['Booked']} booked"
    ) in str(receipt)
    sums = {
        "pickups": "count_if(status = 'Completed')",
        "requests": "count_if(status IN ('Completed', 'No car available'))",
        "unserved": "count_if(status = 'No car available')",
        "cancelled": "count_if(status = 'Cancelled' AND moment <= $known)",
        "booked": "count_if(status = 'Booked')",
        "revenue": "sum(fare) FILTER (status = 'Completed')",
        "cab-hours": "sum(epoch(dropoff_time - pickup_time)) / 3600",
        "wait-minutes": "avg(epoch(pickup_time - requested_time)) / 60",
    }
    for measure, sql in sums.items():
        expected = duckdb.execute(
            f"""SELECT date_trunc('hour', moment) AS time, zone, {sql} AS value, $known
            FROM (SELECT *, coalesce(pickup_time, requested_time) AS moment FROM orders)
            GROUP BY 1, 2 HAVING value > 0 ORDER BY 1, 2""",
            {"known": orders["pickup_time"].max()},
        ).df()
        found = cabcast.demand(store, every="hour", measure=measure)
        found = found[found.iloc[:, -1] > 0]
        assert found["time"].tolist() == expected["time"].tolist(), measure
        np.testing.assert_allclose(found.iloc[:, -1], expected["value"], atol=1e-5)


def test_the_shared_cases(store, tmp_path, data):
    cases = data.parent / "cases"
    if not cases.is_dir():
        pytest.skip("the small cases are absent")
    cabcast.ingest(store, cases / "bookings_with_status.csv")
    assert [total(store, n) for n in ("pickups", "unserved", "cancelled")] == [4, 2, 1]


@pytest.mark.parametrize(
    ("state", "words"),
    {
        "served": ["Completed", "SUCCESS", "finished", "On trip", "Trip Completed", "POB"],
        "unserved": ["No Cars Available", "driver_not_found", "Canceled by Driver", "Timed out"],
        "cancelled": ["Cancelled", "No show", "Canceled by Customer", "NO-SHOW"],
        "booked": ["Booked", "scheduled", "Pending", "Driver assigned"],
    }.items(),
)
def test_the_usual_words_are_known(store, state, words):
    [receipt] = cabcast.ingest(store, orders_with(*words, column="Booking Status"))
    assert getattr(receipt.outcome, state) == len(words)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("car_cancellation", [0, 1, 0]),
        ("is_cancelled", [False, True, False]),
        ("Canceled", ["No", "Yes", ""]),
        ("cancelled_at", [None, pd.Timestamp("2024-03-04 07:10"), None]),
    ],
)
def test_a_column_of_cancellations(store, column, values):
    cabcast.ingest(store, orders_with(*values, column=column))
    assert (total(store), total(store, "cancelled")) == (2, 1)


def test_an_unknown_word_is_asked_about_once_for_each_feed(store, tmp_path, cli):
    orders = orders_with("Done", "No fare", "Done", "No fare", "Kaputt", "Done")
    monday, other = (save(orders, tmp_path / name) for name in ("jobs_0304.csv", "west.csv"))
    with pytest.raises(CabcastError, match=r"'No fare' \(2\), 'Kaputt' \(1\)"):
        cabcast.ingest(store, monday)
    answers = ("--status", "no fare=cancelled", "--status", "Kaputt=Unserved")
    cli("ingest", monday, "--store", store.root, *answers)
    later = orders.assign(pickup_time=orders["pickup_time"] + DAY)
    cabcast.ingest(store, save(later, tmp_path / "jobs_0305.csv"))
    assert [total(store, n) for n in ("pickups", "unserved", "cancelled")] == [6, 2, 4]
    with pytest.raises(CabcastError, match="does not know"):
        cabcast.ingest(store, save(orders.assign(zone="hill"), other))


def test_a_column_can_be_named_or_left_out_and_the_feed_remembers(store, tmp_path):
    orders = orders_with("owing", "owing", "settled").assign(ergebnis=["Done", "No show", "Done"])
    options = ReadOptions(columns={"status": "Ergebnis"})
    cabcast.ingest(store, save(orders, tmp_path / "jobs.csv"), options=options)
    later = orders.assign(pickup_time=orders["pickup_time"] + DAY)
    cabcast.ingest(store, save(later, tmp_path / "jobs.csv"))
    assert total(store) == 4
    cabcast.ingest(store, orders, service="all", options=ReadOptions(columns={"status": "none"}))
    assert cabcast.demand(store, service="all")["pickups"].sum() == 3


def test_the_state_in_an_address_is_no_status(store):
    cabcast.ingest(store, orders_with("NY", "NJ", "NY", column="state"))
    assert total(store) == 3


@pytest.mark.parametrize("columns", [["pickup_time"], ["pickup_time", "dropoff_time", "status"]])
@pytest.mark.parametrize("ahead", ["8h", "9D", "200D"])
def test_a_row_in_the_future_is_booked_whatever_its_file_says(store, columns, ahead):
    past = RIDES[RIDES["dropoff_time"] < NOW]
    ride = past[-1:].assign(pickup_time=NOW + pd.Timedelta(ahead))
    ride["dropoff_time"] = ride["pickup_time"] + HOUR
    cabcast.ingest(store, pd.concat([past, ride]).assign(status="Completed")[["zone", *columns]])
    assert stored(store) == count_trips(past)
    assert total(store, "booked") == 1
    [service] = cabcast.status(store).services
    assert (service.last_day, service.partial_days) == (TODAY.date(), [TODAY.date()])
    assert NOW - HOUR < read_quarter_hours(store).end <= NOW


@pytest.mark.parametrize("evidence", ["booked_at", "dropoff_time"])
def test_an_old_export_is_known_to_its_last_booking_or_dropoff(store, monkeypatch, evidence):
    set_clock(monkeypatch, "2025-01-01")
    rides = RIDES.assign(booked_at=RIDES["pickup_time"] - HOUR / 6)
    is_ahead = rides["pickup_time"] >= TODAY
    ahead = rides[is_ahead][::20].assign(booked_at=TODAY - DAY, dropoff_time=pd.NaT)
    cabcast.ingest(store, pd.concat([rides[~is_ahead], ahead])[["pickup_time", "zone", evidence]])
    assert total(store) == pytest.approx((~is_ahead).sum(), abs=2)
    assert total(store) + total(store, "booked") == (~is_ahead).sum() + len(ahead)
    assert store.history().known_days[-1] == TODAY - DAY


@pytest.mark.parametrize("notice", ["10min", "2D"])
def test_an_export_that_is_cut_by_pickup_time_has_no_bookings(store, tmp_path, notice):
    past = simulate_log("2024-03-04", "2024-03-08", per_day=60)
    for day, rows in past.groupby(past["pickup_time"].dt.day):
        rows = rows.assign(created_at=rows["pickup_time"] - pd.Timedelta(notice))
        cabcast.ingest(store, save(rows, tmp_path / f"2024-03-{day:02}.csv"))
    assert stored(store) == count_trips(past)


@pytest.mark.parametrize("dropped", [[], ["order_id"], ["order_id", "booked_at", "requested_time"]])
@pytest.mark.parametrize(
    "order", [(0, 1, 2), (2, 1, 0), pytest.param((1, 2, 0), marks=pytest.mark.slow)]
)
def test_later_exports_move_bookings_on_in_any_order(store, tmp_path, monkeypatch, dropped, order):
    moments = [NOW - 2 * DAY, NOW - HOUR, NOW]
    exports = [export_orders(RIDES, moment) for moment in moments]
    for number, place in enumerate(order):
        set_clock(monkeypatch, moments[max(order[: number + 1])])
        export = exports[place]
        if "requested_time" in dropped:
            export = export.assign(
                pickup_time=export["pickup_time"].fillna(export["requested_time"])
            )
        cabcast.ingest(
            store, save(export.drop(columns=dropped), tmp_path / f"jobs_{1000 + place}.csv")
        )
    statuses = exports[-1]["status"]
    assert stored(store) == count_trips(exports[-1][statuses == "Completed"])
    assert total(store, "booked") == (statuses == "Booked").sum()
    assert total(store, "unserved") == (statuses == "No car available").sum()


def test_removing_an_export_opens_its_bookings_again(store, tmp_path):
    first, second = (export_orders(RIDES, moment) for moment in (NOW - DAY, NOW))
    cabcast.ingest(store, save(first, tmp_path / "jobs_0310.csv"))
    before = [cabcast.demand(store, measure=name) for name in ("pickups", "booked", "unserved")]
    cabcast.ingest(store, save(second, tmp_path / "jobs_0311.csv"))
    cabcast.remove(store, "jobs_0311.csv")
    for table in before:
        assert cabcast.demand(store, measure=table.columns[-1]).equals(table)


@pytest.mark.parametrize("has_ids", [True, False])
def test_with_no_status_a_booking_is_served_or_lapses(store, tmp_path, monkeypatch, has_ids):
    rides = RIDES[["pickup_time", "zone"]].assign(trip_id=[f"T{n:x}z" for n in range(len(RIDES))])
    rides = rides if has_ids else rides.drop(columns="trip_id")
    cabcast.ingest(store, save(rides, tmp_path / "export.csv"))
    set_clock(monkeypatch, NOW + DAY)
    is_vanished = rides["pickup_time"].between(NOW, NOW + HOUR)
    cabcast.ingest(store, save(rides[~is_vanished], tmp_path / "export.csv"))
    is_past = rides["pickup_time"] <= NOW + DAY
    assert stored(store) == count_trips(rides[is_past & (has_ids | ~is_vanished)])
    assert total(store, "booked") == (~is_past).sum()


def test_a_file_of_bookings_alone_adds_no_known_time(store, tmp_path):
    past, ahead = RIDES[RIDES["dropoff_time"] < NOW], RIDES[RIDES["pickup_time"] > NOW + HOUR]
    cabcast.ingest(store, save(past, tmp_path / "trips.csv"))
    for bookings in (ahead[::5], ahead[40::10].assign(zone="hotel")):
        cabcast.ingest(store, save(bookings[["pickup_time", "zone"]], tmp_path / "bookings.csv"))
        assert total(store, "booked") == len(bookings)
    assert stored(store) == count_trips(past)
    assert "hotel" in store.history().zones
    assert not [problem for problem in cabcast.status(store).problems if "model" not in problem]


def test_a_clock_ahead_of_ours_is_asked_about(store, tmp_path):
    def export(start):
        rows = simulate_log(NOW + start * HOUR, NOW + (start + 1) * HOUR)
        cabcast.ingest(store, save(rows, tmp_path / f"trips_{1000 + start}.csv"))

    export(1)
    with pytest.raises(CabcastError, match="no time zone"):
        export(2)


def test_a_count_tables_future_cells_are_no_history(store, tmp_path, monkeypatch):
    dates = pd.date_range("2024-03-01", "2024-03-31")
    for now in (NOW - 9 * DAY, NOW):
        set_clock(monkeypatch, now)
        table = pd.DataFrame({"date": dates, "zone": "port", "pickups": 50 * (dates <= now)})
        [receipt] = cabcast.ingest(store, save(table, tmp_path / "march.csv"))
        assert f"{(dates > now).sum()} cells lie in the future" in str(receipt)
        assert cabcast.demand(store)["pickups"].tolist() == [50] * now.day


def test_a_file_named_for_this_month_keeps_no_future_rows(store, tmp_path):
    [receipt] = cabcast.ingest(store, save(RIDES, tmp_path / "city_tripdata_2024-03.csv"))
    assert receipt.set_aside == {"in the future": (RIDES["pickup_time"] > NOW).sum()}
    assert total(store) == (RIDES["pickup_time"] <= NOW).sum()


def test_a_log_with_no_status_has_no_lost_work_to_show(store):
    cabcast.ingest(store, RIDES[RIDES["pickup_time"] < TODAY])
    assert total(store, "requests") == total(store)
    for measure, lack in {"unserved": "statuses", "wait-minutes": "requested_time"}.items():
        with pytest.raises(CabcastError, match=lack):
            cabcast.demand(store, measure=measure)
