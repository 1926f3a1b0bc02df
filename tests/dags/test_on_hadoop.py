"""A real scheduler, with the store on HDFS and the jobs on YARN."""

import pytest

import cabcast
from cabcast.operations.decisions import read_decision
from cabcast.operations.settings import INGEST_DAG, RETRAIN_DAG
from tests.support.airflow import Airflow, wait_for
from tests.support.hdfs import hdfs_folder, list_applications
from tests.support.months import months_ago, publish_month
from tests.support.publishers import Publishers

pytestmark = pytest.mark.airflow


@pytest.fixture
def airflow(tmp_path, data, monkeypatch):
    """A store that is a month behind, and an Airflow that has missed the last turn of each DAG."""
    with Publishers(data) as publishers, hdfs_folder() as folder:
        airflow = Airflow(
            tmp_path,
            publishers,
            CABCAST_STORE=str(folder),
            CABCAST_ENGINE="hadoop",
            CABCAST_TRAINING='{"workers": 2, "rounds": 1, "combine": "best"}',
            CABCAST_START=f"{months_ago(1)}-01",
            CABCAST_FORECAST_SCHEDULE="0 0 29 2 *",
        )
        for name, value in publishers.settings.items():
            monkeypatch.setenv(name, value)
        for back in range(4, 10):
            publish_month(publishers, months_ago(back))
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
    assert airflow.finish(run)["load.see_file_in_hdfs"] == "success"
    assert cabcast.demand(store, start=f"{month}-01")["pickups"].sum() == trips
    [retrain] = api.list_runs(RETRAIN_DAG, run_type="operator_triggered")
    assert set(airflow.finish(retrain).values()) == {"success"}
    assert len(api.list_runs(RETRAIN_DAG)) == 2

    decision = store.read(lambda snapshot: read_decision(snapshot, "green"))
    assert len(cabcast.models(store)) == 1 + decision.is_promoted
    assert "seasonal naive" in decision.reason or "current model" in decision.reason
    jobs = [job for job in list_applications("") if job["id"] not in earlier_jobs]
    succeeded = " ".join(job["name"] for job in jobs if job["finalStatus"] == "SUCCEEDED").lower()
    assert all(work in succeeded for work in ("merg", "round", "k-means")), succeeded
