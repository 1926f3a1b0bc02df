"""What Airflow makes of the DAGs and the plugin, as a wheel installs them outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.airflow import CHECKOUT

pytestmark = pytest.mark.airflow

DESCRIBE = """
import json, sys
import cabcast
from airflow.dag_processing.dagbag import DagBag
from airflow.plugins_manager import get_plugin_info

sys.path.append(sys.argv[1])  # as the DAG processor does
bag = DagBag(dag_folder=sys.argv[1])
assert not bag.import_errors, bag.import_errors
dags = {
    name: {
        "doc": dag.doc_md,
        "untyped": [key for key in dag.params if "type" not in dag.params.get_param(key).schema],
        "params": list(dag.params),
        "tasks": {
            task.task_id: [task.owner, bool(task.execution_timeout), bool(task.on_failure_callback)]
            for task in dag.tasks
        },
    }
    for name, dag in bag.dags.items()
}
heavy = [name for name in ("pydoop", "sklearn", "plotly", "cabcast.store") if name in sys.modules]
plugins = [plugin["name"] for plugin in get_plugin_info()]
from cabcast.operations.airflow.page.overview import render_overview
page = render_overview(cabcast.Store(), lambda: cabcast.Store().root / "inbox", lambda runs: [])
print(json.dumps(dict(dags=dags, heavy=heavy, plugins=plugins, page=page, home=cabcast.__file__)))
"""


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("installed"), Path(sys.executable).with_name("uv")
    install = [uv, "pip", "install", "--python", sys.executable, "--no-deps", "--prefix", folder]
    subprocess.run([*install, "--no-cache", CHECKOUT], cwd=folder, check=True)
    settings = {
        "PYTHONPATH": str(next(folder.glob("lib/*/site-packages"))),
        "AIRFLOW_HOME": str(folder / "airflow"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(folder / "share/cabcast/plugins"),
        "CABCAST_STORE": str(folder / "store"),
        "CABCAST_INBOX": "hdfs:///inbox",  # Parsing asks no cluster.
        "CABCAST_TRAINING": '{"rounds": 5}',
    }
    command = [sys.executable, "-c", DESCRIBE, folder / "share/cabcast/dags"]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_the_four_dags_are_documented_and_have_typed_forms(parsed):
    assert sorted(parsed["dags"]) == [
        "cabcast_forecast",
        "cabcast_ingest",
        "cabcast_nowcast",
        "cabcast_retrain",
    ]
    for dag in parsed["dags"].values():
        assert dag["doc"].lstrip().startswith("###")
        assert "service" in dag["params"]
        assert dag["untyped"] == []


def test_every_task_has_an_owner_a_time_limit_and_the_notifier(parsed):
    rules = {tuple(task) for dag in parsed["dags"].values() for task in dag["tasks"].values()}
    assert rules == {("cabcast", True, True)}


def test_the_installed_plugin_serves_its_page(parsed):
    assert not Path(parsed["home"]).is_relative_to(CHECKOUT / "include")
    assert "cabcast" in parsed["plugins"]
    assert "No demand yet" in parsed["page"]


def test_each_round_is_a_task(parsed):
    rounds = [task for task in parsed["dags"]["cabcast_retrain"]["tasks"] if "round" in task]
    assert rounds == [f"service.round_{number}" for number in range(1, 6)]


def test_an_inbox_on_hdfs_is_watched_and_no_sensor_follows_a_download(parsed):
    assert "watch_inbox" in parsed["dags"]["cabcast_forecast"]["tasks"]
    assert not any("hdfs" in task for task in parsed["dags"]["cabcast_ingest"]["tasks"])


def test_parsing_leaves_the_product_unloaded(parsed):
    assert parsed["heavy"] == []
