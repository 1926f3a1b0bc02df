"""Airflow on the four nodes, told of them only by the provider's connection."""

import json
import socket

import pytest

import cabcast
from cabcast.operations.settings import FORECAST_DAG
from tests.cluster.site import MASTERS, name_host
from tests.support.airflow import Airflow
from tests.support.months import months_ago, publish_month
from tests.support.publishers import Publishers

pytestmark = pytest.mark.cluster


@pytest.fixture
def airflow(nodes, folder, tmp_path, data, monkeypatch):
    with Publishers(data) as publishers, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        elsewhere = f"webhdfs://127.0.0.1:{closed.getsockname()[1]}{folder.path}"
        airflow = Airflow(
            tmp_path,
            publishers,
            CABCAST_STORE=f"{elsewhere}/store",
            CABCAST_INBOX=f"{elsewhere}/inbox",
            CABCAST_ENGINE="hadoop",
            CABCAST_TRAINING='{"workers": 2, "rounds": 1}',
            CABCAST_HADOOP_CA="",
            KRB5_CLIENT_KTNAME="",
            AIRFLOW__CORE__SECURITY="kerberos",
            AIRFLOW__KERBEROS__KEYTAB=str(nodes.folder / "driver/ana.keytab"),
            AIRFLOW__KERBEROS__CCACHE=str(tmp_path / "no-ticket"),
        )
        # In the provider's hook, these would outrank the connection's CA.
        for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            monkeypatch.delenv(name, raising=False)
        with airflow.running():
            connection = {
                "connection_id": "webhdfs_default",
                "conn_type": "webhdfs",
                "host": ",".join(name_host(node) for node in reversed(MASTERS)),
                "port": 9871,
                "login": "ana",
                "extra": json.dumps({"use_ssl": True, "verify": str(nodes.ca)}),
            }
            airflow.api.call("POST", "connections", connection)
            yield airflow


def test_a_backfill_the_sensor_and_the_page(airflow, folder):
    first, last = months_ago(5), months_ago(4)
    trips = sum(publish_month(airflow.publishers, month) for month in (first, last))

    done = airflow.make("backfill", f"FROM={first}", f"TO={last}", "SERVICE=green")

    assert done.returncode == 0, done.stdout
    assert cabcast.demand(folder / "store")["pickups"].sum() == trips
    assert len(cabcast.models(folder / "store")) == 1
    assert airflow.finish(airflow.api.trigger(FORECAST_DAG))["watch_inbox"] == "success"
    page = airflow.log_in().get(f"{airflow.url}/cabcast/")
    assert page.ok
    assert "Open the report" in page.text
