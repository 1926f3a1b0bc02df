import datetime as dt
import os
import shutil

import pandas as pd
import pytest

import cabcast
from cabcast.operations.settings import FORECAST_DAG, RETRAIN_DAG
from tests.support.airflow import wait_for
from tests.support.logs import save, simulate_log
from tests.support.publishers import Reply

pytestmark = pytest.mark.airflow


def trigger_for(airflow, logical_date):
    request = {"logical_date": f"{logical_date}T00:00:00Z", "conf": {"days": 3}}
    return airflow.api.call("POST", f"dags/{FORECAST_DAG}/dagRuns", request)


def test_nobodys_trouble_keeps_a_new_fleet_from_its_forecast(airflow):
    """Retraining is paused, the run is dated next year, and the other folders are amiss."""
    service, store, today = "owls {{ 7*7 }}", airflow.store, pd.Timestamp.today().normalize()
    cabcast.configure(store, timezone="UTC", location=(38.72, -9.14))
    for name, days in {service: 40, "larks": 40, "young": 8}.items():
        log = simulate_log(today - pd.Timedelta(days=days), today, per_day=200)
        save(log, airflow.inbox / name / "export.csv")
    (airflow.inbox / "larks/_options.json").write_text('{"zone": "zone",}')
    (airflow.inbox / "junk.csv").write_text("colour,size\nred,3\n")
    for file in airflow.inbox.rglob("*.csv"):
        os.utime(file, (0, 0))
    airflow.pause(RETRAIN_DAG)

    tasks = airflow.finish(trigger_for(airflow, dt.date.today() + dt.timedelta(365)), "failed")
    assert (tasks["empty_inbox"], tasks["all_went_well"]) == ("failed", "upstream_failed")
    [forecast] = store.root.path.glob("forecasts/*/*.csv")
    assert pd.read_csv(forecast)["date"].nunique() == 3
    assert cabcast.weather(store)["date"].max() > today
    junk, larks, young = airflow.read_problems()
    assert junk.startswith("junk.csv")
    assert larks.startswith("larks/_options.json It is not JSON")
    assert "young has 8 of the 14 days it needs" in young
    assert len(airflow.publishers.notices) == 3
    assert "`" not in "".join(airflow.publishers.notices)


def test_a_failed_step_stops_no_forecast_and_is_shown_until_it_succeeds(airflow):
    cabcast.ingest(airflow.store, simulate_log("2024-01-01", "2024-02-10", per_day=100))
    cabcast.train(airflow.store, workers=1, rounds=1)
    cabcast.configure(airflow.store, location=(38.72, -9.14))
    airflow.publishers.faults["forecast"] = [Reply(403, b'{"error":true,"reason":"No plan."}')]
    tasks = airflow.finish(airflow.api.trigger(FORECAST_DAG), "failed")
    assert (tasks["refresh_weather"], tasks["forecast"]) == ("failed", "success")
    failure, stale = airflow.read_problems()
    assert "403 Forbidden: No plan." in failure
    assert "data is stale" in stale
    assert "failed at refresh_weather" in airflow.publishers.notices[0]

    tasks = airflow.finish(trigger_for(airflow, "2001-01-01"))  # long before CABCAST_START
    assert tasks["forecast"] == "success"
    assert airflow.read_problems() == [stale]


def test_a_worker_that_sees_no_store_says_that_it_must_be_shared(airflow):
    # The folders go after the scheduler has started the run, and before any task has begun.
    airflow.set_slots(0)
    run = airflow.api.trigger(FORECAST_DAG)
    wait_for(lambda: airflow.store.root.children() and list(airflow.inbox.glob(".*")))
    airflow.store.root.remove()
    shutil.rmtree(airflow.inbox)
    airflow.set_slots(128)
    assert "success" not in airflow.finish(run, "failed").values()
    assert "must be shared" in airflow.publishers.notices[0]
    assert not airflow.store.root.exists()
    assert any(run["dag_run_id"] in p and "must be shared" in p for p in airflow.read_problems())
    airflow.api.call("DELETE", f"dags/{FORECAST_DAG}/dagRuns/{run['dag_run_id']}")
