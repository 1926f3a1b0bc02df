"""One real Airflow for all of these tests, on a local store and under a prefix of its URL."""

import shutil

import pytest

import cabcast
from cabcast.operations.settings import DAGS, INGEST_DAG, RETRAIN_DAG
from tests.support.airflow import Airflow, wait_for
from tests.support.months import months_ago, publish_month, simulate_month
from tests.support.postgres import run_postgres
from tests.support.publishers import Publishers


@pytest.fixture(scope="session")
def database():
    with run_postgres() as url:
        yield url


@pytest.fixture(scope="session")
def services(tmp_path_factory, data, database):
    """It starts as if it had been down for two months, and catches up before any test."""
    settings = {
        "CABCAST_TRAINING": '{"workers": 1, "rounds": 1}',
        "CABCAST_START": f"{months_ago(2)}-01",
        "CABCAST_FORECAST_SCHEDULE": "0 0 29 2 *",
        "CABCAST_NOWCAST_SCHEDULE": "0 0 29 2 *",
        "CABCAST_FORECAST_CONNECTION": "dispatch",
        "AIRFLOW_CONN_DISPATCH": database,
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,viewer:viewer,stranger:",
    }
    with Publishers(data) as publishers:
        airflow = Airflow(tmp_path_factory.mktemp("local"), publishers, "/taxi", **settings)
        cabcast.ingest(airflow.store, simulate_month(months_ago(5)))
        cabcast.train(airflow.store, workers=1, rounds=1)
        for back in (4, 3):
            publish_month(publishers, months_ago(back))
        with airflow.running():
            wait_for(lambda: all(map(airflow.api.list_runs, (INGEST_DAG, RETRAIN_DAG))))
            airflow.settle()
            airflow.demand_at_start = cabcast.demand(airflow.store)
            yield airflow


@pytest.fixture
def airflow(services):
    services.store.root.remove()
    shutil.rmtree(services.inbox, ignore_errors=True)
    services.publishers.notices.clear()
    services.publishers.faults.clear()
    yield services
    for dag_id in DAGS:
        services.pause(dag_id, False)
    services.settle()
