"""A client for the little of Airflow's REST API that backfills need."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import requests

from cabcast.core.errors import CabcastError

TIMEOUT_SECONDS = 120
POLL_SECONDS = 2
FINISHED = ("success", "failed")


class RefusalError(CabcastError):
    def __init__(self, response: requests.Response) -> None:
        self.status, detail = response.status_code, response.reason
        with suppress(ValueError, KeyError, TypeError):
            detail = response.json()["detail"]
        super().__init__(f"Airflow refused: {detail}")


class AirflowApi:
    def __init__(self, url: str, password: str, user: str = "admin") -> None:
        self.url = url.rstrip("/")
        self._login = {"username": user, "password": password}
        self._token = self._log_in()

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        def send() -> requests.Response:
            return requests.request(
                method,
                f"{self.url}/api/v2/{path}",
                params=query,
                json=body,
                headers={"Authorization": f"Bearer {self._token}", "Accept": "application/json"},
                timeout=TIMEOUT_SECONDS,
            )

        response = send()
        if response.status_code in (401, 403):  # A long backfill outlives its token.
            self._token = self._log_in()
            response = send()
        if not response.ok:
            raise RefusalError(response)
        return response.json() if response.content else None

    def list_runs(self, dag_id: str, **query: Any) -> list[dict[str, Any]]:
        runs: list[dict[str, Any]] = []
        path = f"dags/{dag_id}/dagRuns"
        while page := self.call("GET", path, limit=100, offset=len(runs), **query)["dag_runs"]:
            runs += page
        return runs

    def trigger(self, dag_id: str, **conf: Any) -> dict[str, Any]:
        return self.call("POST", f"dags/{dag_id}/dagRuns", {"logical_date": None, "conf": conf})

    def wait_for(self, run: dict[str, Any]) -> dict[str, Any]:
        while run["state"] not in FINISHED:
            time.sleep(POLL_SECONDS)
            run = self.call("GET", locate_run(run))
        return run

    def _log_in(self) -> str:
        url = f"{self.url}/auth/token"
        response = requests.post(url, json=self._login, timeout=TIMEOUT_SECONDS)
        if response.status_code == 401:
            raise CabcastError(
                "Airflow refused the login. See CABCAST_AIRFLOW_USER and CABCAST_AIRFLOW_PASSWORD."
            )
        response.raise_for_status()
        return response.json()["access_token"]


def locate_run(run: dict[str, Any]) -> str:
    return f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'], safe='')}"
