"""A real scheduler, with the store and the inbox on HDFS and the jobs on YARN."""

import os
from unittest import mock

import pandas as pd
import pytest

import cabcast
from cabcast.filesystem import locate
from cabcast.operations.airflow.client import locate_run
from cabcast.operations.notes import DECISION
from cabcast.operations.settings import FORECAST_DAG, INGEST_DAG, RETRAIN_DAG
from tests.support.airflow import Airflow, wait_for
from tests.support.hdfs import hdfs_folder, list_applications, run_hadoop
from tests.support.logs import simulate_log
from tests.support.months import months_ago, publish_month
from tests.support.publishers import Publishers

UNDER_WAY = (None, "scheduled", "queued", "running")

pytestmark = pytest.mark.airflow


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, data):
    """A store that is a month behind, and an Airflow that has missed the last turn of each DAG."""
    with Publishers(data) as publishers, hdfs_folder() as folder, hdfs_folder() as inbox:
        airflow = Airflow(
            tmp_path_factory.mktemp("hadoop"),
            publishers,
            CABCAST_STORE=str(folder),
            CABCAST_INBOX=str(inbox),
            CABCAST_ENGINE="hadoop",
            CABCAST_TRAINING='{"workers": 2, "rounds": 1, "combine": "best"}',
            CABCAST_START=f"{months_ago(1)}-01",
            CABCAST_FORECAST_SCHEDULE="0 0 29 2 *",
            CABCAST_NOWCAST_SCHEDULE="0 0 29 2 *",
        )
        for back in range(4, 10):
            publish_month(publishers, months_ago(back))
        with mock.patch.dict(os.environ, publishers.settings):
            cabcast.fetch(
                folder, start=months_ago(9), end=months_ago(4), service="green", engine="local"
            )
        cabcast.train(folder, workers=1, rounds=1, engine="local")
        with airflow.running():
            yield airflow


def test_a_scheduled_run_waits_for_its_month_and_leads_to_one_retrain(airflow):
    api, store, publishers, month = airflow.api, airflow.store, airflow.publishers, months_ago(3)
    earlier_jobs = {job["id"] for job in list_applications("")}
    [monthly_retrain] = wait_for(lambda: api.list_runs(RETRAIN_DAG))
    assert airflow.finish(monthly_retrain)["service.promote"] == "skipped"  # No data is new.

    [run] = wait_for(lambda: api.list_runs(INGEST_DAG))
    assert (run["run_type"], run["partition_key"]) == ("scheduled", month)
    wait_for(lambda: airflow.list_states(run)["load.wait_for_month"] == "up_for_reschedule")

    trips = publish_month(publishers, month)
    airflow.finish(run)
    assert cabcast.demand(store, start=f"{month}-01")["pickups"].sum() == trips
    [retrain] = api.list_runs(RETRAIN_DAG, run_type="operator_triggered")
    assert set(airflow.finish(retrain).values()) == {"success"}
    assert len(api.list_runs(RETRAIN_DAG)) == 2

    decision = store.read(lambda snapshot: DECISION.read(snapshot, "green"))
    assert len(cabcast.models(store)) == 1 + decision.is_promoted
    assert "seasonal naive" in decision.reason or "current model" in decision.reason
    jobs = [job for job in list_applications("") if job["id"] not in earlier_jobs]
    succeeded = " ".join(job["name"] for job in jobs if job["finalStatus"] == "SUCCEEDED").lower()
    assert all(work in succeeded for work in ("merg", "round", "k-means")), succeeded


def test_the_providers_sensor_watches_an_inbox_on_hdfs(airflow):
    end = pd.Timestamp.today().normalize() - pd.Timedelta(days=1)  # past on any clock
    log = simulate_log(end - pd.Timedelta(days=5), end, per_day=100)
    export = locate(airflow.settings["CABCAST_INBOX"]) / "owls" / "export.csv"
    export.write_bytes(log.to_csv(index=False).encode())
    run_hadoop("fs", "-touch", "-m", "-t", "20200101:000000", export.path)

    run = airflow.api.trigger(FORECAST_DAG)

    wait_for(lambda: airflow.list_states(run)["empty_inbox"] not in UNDER_WAY)
    tasks = airflow.list_states(run)
    airflow.api.call("PATCH", locate_run(run), {"state": "failed"})  # The rest is tested locally.
    assert (tasks["watch_inbox"], tasks["empty_inbox"]) == ("success", "success")
    assert cabcast.demand(airflow.store, service="owls")["pickups"].sum() == len(log)
    assert not export.exists()


def test_a_stored_connection_decides_for_tasks_page_and_backfill(airflow):
    """Its login is not the one that the cluster's keytab gives, and all three say so."""
    host, _, port = airflow.store.root.address.partition(":")
    connection = {"connection_id": "webhdfs_default", "conn_type": "webhdfs", "login": "ana"}
    airflow.api.call("POST", "connections", connection | {"host": host, "port": int(port)})
    try:
        run = airflow.api.trigger(FORECAST_DAG)
        page = airflow.log_in().get(f"{airflow.url}/cabcast/").text
        backfill = airflow.make("backfill", f"FROM={months_ago(4)}").stdout
        wait_for(lambda: airflow.list_states(run)["watch_inbox"] not in UNDER_WAY)
        task = airflow.api.call("GET", f"{locate_run(run)}/taskInstances/watch_inbox/logs/1")
    finally:
        airflow.api.call("DELETE", "connections/webhdfs_default")
    for said in (page, backfill, str(task)):
        assert "names the user ana" in said
