"""`make up`, `make down` and `make backfill`."""

import json
import subprocess

import pytest
import requests

from cabcast.operations.airflow.client import AirflowApi
from cabcast.operations.settings import INGEST_DAG
from tests.support.airflow import wait_for

pytestmark = pytest.mark.airflow


def read_running(airflow):
    return json.loads((airflow.state / "running.json").read_text())


def test_it_listens_on_loopback_only_and_keeps_its_password_private(airflow):
    import psutil

    addresses = {
        (connection.laddr.ip, connection.laddr.port)
        for process in psutil.Process(read_running(airflow)["pid"]).children(recursive=True)
        for connection in process.net_connections()
        if connection.status == "LISTEN"
    }
    assert addresses == {("127.0.0.1", airflow.port)}
    assert airflow.state.stat().st_mode & 0o077 == 0
    login = {"username": "admin", "password": "admin"}
    assert requests.post(f"{airflow.url}/auth/token", json=login).status_code == 401


@pytest.mark.parametrize(
    "setting", ["CABCAST_FORECAST_DAYS=14d", "CABCAST_FORECAST_SCHEDULE=daily", "PORT=eighty"]
)
def test_a_wrong_setting_gets_a_message_and_leaves_airflow_up(airflow, setting):
    before = read_running(airflow)
    refused = airflow.make("up", setting)
    name, value = setting.split("=")
    assert f"{name} is '{value}'." in refused.stdout
    assert "Traceback" not in refused.stdout
    assert refused.returncode != 0
    assert read_running(airflow) == before
    assert airflow.api.call("GET", "monitor/health")["scheduler"]["status"] == "healthy"


def test_a_restart_explains_itself_to_a_backfill_keeps_its_settings_and_ends_logins(airflow):
    def list_backfills():
        return airflow.api.call("GET", "backfills", dag_id=INGEST_DAG, order_by="-id")["backfills"]

    before, session = read_running(airflow)["settings"], airflow.log_in()
    wait_for(lambda: all(backfill["completed_at"] for backfill in list_backfills()))
    airflow.set_slots(0)  # No task starts, so the backfill lasts and none is killed.
    months = ("FROM=2021-01", "SERVICE=green")
    with airflow.make("backfill", *months, start=subprocess.Popen) as first:
        assert "Loading" in first.stdout.readline()
        assert "Another backfill is under way" in airflow.make("backfill", *months).stdout
        airflow.make("down")
        assert f"Error: Airflow does not answer at {airflow.url}." in first.stdout.read()

    state = {"CABCAST_AIRFLOW_STATE": str(airflow.state)}
    started = airflow.make("up", "CABCAST_AIRFLOW_PASSWORD=a new one", settings=state)
    airflow.password = "a new one"
    airflow.api = AirflowApi(airflow.url, airflow.password)
    airflow.api.call("PUT", f"backfills/{list_backfills()[0]['id']}/cancel")
    airflow.set_slots(128)
    assert "AIRFLOW__API__BASE_URL" in started.stdout.partition("Kept")[2]
    after = read_running(airflow)["settings"]
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    assert changed == {"CABCAST_AIRFLOW_PASSWORD", "AIRFLOW__API_AUTH__JWT_SECRET"}
    assert session.get(f"{airflow.url}/cabcast/").status_code in (401, 403)
    assert airflow.log_in().get(f"{airflow.url}/cabcast/").status_code == 200
