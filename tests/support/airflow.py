"""A real Airflow, started as `make up` starts it, on a port and in a folder of its own."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import requests

from cabcast import Store
from cabcast.operations.airflow.client import FINISHED, AirflowApi, locate_run
from tests.support.browser import Page

CHECKOUT = Path(__file__).parents[2]
PATIENCE_SECONDS = 900
MAKES_OWN = ("MAKEFLAGS", "PORT", "DATA", "FROM", "TO", "SERVICE", "FORMAT")
# Set to nothing, these hide what a developer's .env says.
BLANK = (
    *("CABCAST_AIRFLOW_PASSWORD", "CABCAST_AIRFLOW_URL", "CABCAST_AIRFLOW_USER"),
    *("CABCAST_FORECAST_DAYS", "CABCAST_START", "CABCAST_TRAINING"),
    *("CABCAST_FORECAST_CONNECTION", "CABCAST_FORECAST_TABLE", "AIRFLOW_CONN_WEBHDFS_DEFAULT"),
)


class Airflow:
    def __init__(self, folder, publishers, prefix="", **settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.port, self.url = port, f"http://127.0.0.1:{port}{prefix}"
        self.publishers = publishers
        self.state, self.inbox = folder / "airflow", folder / "inbox"
        self.settings = {
            **dict.fromkeys(BLANK, ""),
            **publishers.settings,
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.state}/airflow.db?timeout=60",
            "AIRFLOW__API__BASE_URL": self.url if prefix else "",
            "CABCAST_AIRFLOW_PORT": str(port),
            "CABCAST_AIRFLOW_STATE": str(self.state),
            "CABCAST_STORE": str(folder / "store"),
            "CABCAST_INBOX": str(self.inbox),
            "CABCAST_ENGINE": "local",
            "CABCAST_POLL_SECONDS": "30",
            **settings,
        }
        self.store = Store(self.settings["CABCAST_STORE"])

    def make(self, *arguments, settings=None, start=subprocess.run, **options):
        inherited = {k: v for k, v in os.environ.items() if k not in MAKES_OWN}
        options = options or {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        environment = inherited | (settings or self.settings)
        return start(["make", "--silent", *arguments], cwd=CHECKOUT, env=environment, **options)

    @contextmanager
    def running(self):
        try:
            started = self.make("up")
            assert started.returncode == 0, started.stdout
            self.password = (self.state / "password").read_text()
            self.api = AirflowApi(self.url, self.password)
            yield self
        finally:
            self.make("down")

    def log_in(self, user="admin"):
        """A session with the cookie that a browser would have."""
        password = json.loads((self.state / "logins.json").read_text())[user]
        login = {"username": user, "password": password}
        token = requests.post(f"{self.url}/auth/token", json=login).json()["access_token"]
        session = requests.Session()
        session.headers.update({"Cookie": f"_token={token}", "Accept": "text/html"})
        return session

    def read_problems(self):
        """What the top of the Forecast page says."""
        return Page(self.log_in().get(f"{self.url}/cabcast/").text).problems

    def pause(self, dag_id, is_paused=True):
        self.api.call("PATCH", f"dags/{dag_id}", {"is_paused": is_paused})

    def set_slots(self, slots):
        change = {"slots": slots, "include_deferred": False}
        self.api.call("PATCH", "pools/default_pool", change, update_mask=list(change))

    def settle(self):
        """Wait until no run is queued or running."""
        wait_for(lambda: not self.api.list_runs("~", state=["queued", "running"]))

    def list_states(self, run):
        tasks = self.api.call("GET", f"{locate_run(run)}/taskInstances")["task_instances"]
        return {task["task_id"]: task["state"] for task in tasks}

    def finish(self, run, state="success"):
        """Wait for the run to end, and give its tasks' states."""
        wait_for(lambda: self.api.call("GET", locate_run(run))["state"] in FINISHED)
        tasks = self.list_states(run)
        ended = self.api.call("GET", locate_run(run))["state"]
        assert ended == state, (tasks, self.publishers.notices)
        return tasks


def wait_for(find):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(1)
    return found
