"""A real Airflow, started as `make up` starts it, on a port and in a folder of its own."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from cabcast import Store
from cabcast.operations.airflow.client import FINISHED, AirflowApi, locate_run

CHECKOUT = Path(__file__).parents[2]
PATIENCE_SECONDS = 900
MAKES_OWN = ("MAKEFLAGS", "PORT", "DATA", "FROM", "TO", "SERVICE", "FORMAT")
# Set to nothing, these hide what a developer's .env says.
BLANK = (
    *("CABCAST_AIRFLOW_PASSWORD", "CABCAST_AIRFLOW_URL", "CABCAST_AIRFLOW_USER"),
    *("CABCAST_FORECAST_DAYS", "CABCAST_START", "CABCAST_TRAINING"),
    "AIRFLOW_CONN_WEBHDFS_DEFAULT",
)


class Airflow:
    def __init__(self, folder, publishers, **settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.publishers = publishers
        self.state, self.inbox = folder / "airflow", folder / "inbox"
        self.settings = {
            **dict.fromkeys(BLANK, ""),
            **publishers.settings,
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.state}/airflow.db",
            "CABCAST_AIRFLOW_PORT": str(port),
            "CABCAST_AIRFLOW_STATE": str(self.state),
            "CABCAST_STORE": str(folder / "store"),
            "CABCAST_INBOX": str(self.inbox),
            "CABCAST_ENGINE": "local",
            "CABCAST_POLL_SECONDS": "30",
            **settings,
        }
        self.store = Store(self.settings["CABCAST_STORE"])

    def make(self, *arguments, **options):
        inherited = {k: v for k, v in os.environ.items() if k not in MAKES_OWN}
        options = options or {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = ["make", "--silent", *arguments]
        return subprocess.run(command, cwd=CHECKOUT, env=inherited | self.settings, **options)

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
