"""Plans and the report, for a fleet whose log shows the requests that it did not serve."""

import numpy as np
import pandas as pd
import pytest

import cabcast
from tests.support.orders import TODAY, export_orders, set_clock, simulate_rides
from tests.support.reports import QUICK, read_prose, write_report

RIDES = simulate_rides("2024-01-22", TODAY).assign(status="Completed")
WAIT = pd.Timedelta("8min")


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    set_clock(monkeypatch, TODAY)


def plan(store, log, options=None):
    cabcast.ingest(store, log, options=options)
    cabcast.train(store, model="gp")
    return cabcast.roster(store)["cabs"].mean()


@pytest.fixture(scope="module")
def usual_cabs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        set_clock(patch, TODAY)
        return plan(tmp_path_factory.mktemp("plain"), RIDES.drop(columns="status"))


def test_cancellations_change_neither_the_roster_nor_the_revenue(tmp_path, usual_cabs):
    cancelled = simulate_rides("2024-01-22", TODAY, per_day=180, seed=1).assign(status="Cancelled")
    assert plan(tmp_path, pd.concat([RIDES, cancelled])) == usual_cabs
    assert set(cabcast.demand(tmp_path, measure="revenue").groupby("date")["revenue"].sum()) == {
        7200
    }


def test_the_roster_would_have_served_the_unserved(tmp_path, usual_cabs):
    more = simulate_rides("2024-01-22", TODAY, per_day=360, seed=1).assign(status="Completed")
    all_served = plan(tmp_path / "served", pd.concat([RIDES, more]))
    unserved = more.assign(status="No Car Available", dropoff_time=pd.NaT)
    assert plan(tmp_path / "short", pd.concat([RIDES, unserved])) == pytest.approx(
        all_served, abs=0.5
    )
    assert all_served > 1.3 * usual_cabs
    for measure, daily in {"pickups": 720, "requests": 1080, "unserved": 360}.items():
        week = cabcast.forecast(tmp_path / "short", measure=measure, total=True)
        np.testing.assert_allclose(week["mean"], daily, rtol=0.05)


def test_a_wait_is_no_driving(tmp_path, usual_cabs):
    log = RIDES.assign(requested_time=RIDES["pickup_time"] - WAIT)
    cabs = plan(tmp_path, log, cabcast.ReadOptions(time="requested_time"))
    assert cabs == pytest.approx(usual_cabs, abs=0.5)
    assert set(cabcast.demand(tmp_path, measure="wait-minutes")["wait_minutes"]) == {8}


def test_a_planted_shortage_heads_the_reports_section(tmp_path):
    rides = RIDES.drop(columns="status")
    zones = np.random.default_rng(0).choice([*"abcd", "busy", "busy", "busy", "<b>"], len(rides))
    clock = rides["pickup_time"].dt
    is_short = (
        (clock.day_name() == "Friday") & clock.hour.between(18, 21) & np.isin(zones, ["b", "<b>"])
    )
    orders = export_orders(rides.assign(zone=zones), TODAY, is_short=is_short)
    cabcast.ingest(tmp_path / "store", orders)
    cabcast.train(tmp_path / "store", **QUICK)
    page = write_report(tmp_path / "store", tmp_path)
    unserved = (orders["status"] == "No car available").sum()
    assert f"{unserved} requests" in read_prose(page, 'id="lost"')
    assert f"about {10 * unserved:,} in fares" in read_prose(page, 'id="lost"')
    rows = read_prose(page, 'id="shortages"').partition("Wait, min ")[2].partition(" Unserved")[0]
    named = [row.split()[-1] for row in rows.split(" Friday ")[:-1]]
    assert sorted(named) == ["<b>", "b"]
    assert rows.count(":00 to 22:00") == 2
