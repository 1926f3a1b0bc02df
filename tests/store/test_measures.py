"""Drop-offs, revenue, cab-hours and travel, against SQL; and which new steps are complete."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from cabcast.ingestion.trip_arrays import read_trips
from tests.support.logs import between, read_quarter_hours, save, simulate_log

RANDOM = np.random.default_rng(0)
LOG = simulate_log("2024-01-30", "2024-02-03", 1000, zones=(1, 2, 3))
LOG = LOG.assign(
    dropoff_time=LOG["pickup_time"] + pd.to_timedelta(RANDOM.integers(60, 3600, len(LOG)), "s"),
    dropoff_zone=RANDOM.integers(1, 5, len(LOG)),
    fare=RANDOM.uniform(3, 40, len(LOG)).round(2),
)
LOG.loc[LOG.index[[5, 9]], "dropoff_time"] += pd.to_timedelta([-2, 20], "h")
TIMED = """(
    select *, case when dropoff_time - pickup_time between interval 0 hour and interval 3 hour
        then epoch(dropoff_time - pickup_time) end as seconds from LOG
)"""
QUERIES = {
    "dropoffs": ("pickup_time + to_seconds(coalesce(seconds, 0))", "dropoff_zone", "count(*)"),
    "revenue": ("pickup_time", "zone", "sum(fare)"),
    "cab-hours": ("pickup_time", "zone", "sum(seconds) / 3600"),
}


@pytest.fixture(params=["fleet", "tlc"])
def store(request, tmp_path):
    for month in ("2024-01", "2024-02"):
        name = f"green_tripdata_{month}.csv" if request.param == "tlc" else "export.csv"
        trips = LOG[LOG["pickup_time"].dt.strftime("%Y-%m") == month]
        cabcast.ingest(tmp_path / "store", save(trips, tmp_path / name))
    return cabcast.Store(tmp_path / "store")


def test_measures_and_travel_equal_sql(store):
    for measure, (time, zone, value) in QUERIES.items():
        query = f"select time_bucket('30 min', {time}) t, {zone}, {value} from {TIMED}"
        rows = duckdb.sql(f"{query} where t < '2024-02-03' group by all").fetchall()
        expected = {(t, z): n for t, z, n in rows if n}
        found = (
            cabcast.demand(store, every="30min", measure=measure)
            .set_index(["time", "zone"])
            .squeeze()
        )
        assert found[found > 0].to_dict() == pytest.approx(expected, abs=1e-5)
        assert np.nansum(store.history(hourly=True, measure=measure).hourly) == pytest.approx(
            found.sum()
        )
    pairs = f"select count(*), geomean(seconds) / 60 from {TIMED} group by zone, dropoff_zone"
    trips, minutes = np.array(duckdb.sql(f"{pairs} order by zone, dropoff_zone").fetchall()).T
    travel = store.travel()
    assert travel.minutes == pytest.approx(minutes, rel=1e-3)
    assert travel.shares == pytest.approx(trips / trips.reshape(3, 4).sum(axis=1).repeat(4))


def test_a_measure_that_the_log_lacks_is_unknown_and_not_zero(tmp_path):
    cabcast.ingest(tmp_path, between(LOG, "2024-01", "2024-02")[["pickup_time", "zone"]])
    with pytest.raises(CabcastError, match=r"no revenue.*the total or the fare"):
        cabcast.demand(tmp_path, measure="revenue")
    cabcast.ingest(tmp_path, between(LOG, "2024-02", "2024-03"))
    assert cabcast.demand(tmp_path, measure="revenue")["date"].min() == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(("clock", "complete"), [("pickup", "12:00"), ("dropoff", "11:00")])
def test_a_step_whose_trips_have_not_all_arrived_is_unknown(tmp_path, clock, complete):
    cabcast.ingest(tmp_path, LOG[LOG[f"{clock}_time"] < "2024-02-02 12:07"])
    recent = read_quarter_hours(cabcast.Store(tmp_path))
    assert recent.end == np.datetime64(f"2024-02-02T{complete}")
    assert np.isfinite(recent.pickups[-1]).all()


def test_a_log_is_read_without_a_store_and_with_times_of_day_alone(tmp_path):
    log = LOG[10:].assign(dropoff_time=LOG["dropoff_time"].dt.time)
    trips = read_trips(save(log[::-1], tmp_path / "log.csv"))
    assert np.array_equal(trips.times.view("M8[s]"), log["pickup_time"])
    assert np.array_equal(
        np.sort(trips.dropoff_times).view("M8[s]"), np.sort(LOG["dropoff_time"][10:])
    )
