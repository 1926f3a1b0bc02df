"""`make backfill`: Airflow's own backfill of some months, with progress, then one retraining."""

import os
import time
from contextlib import suppress
from typing import Any

import click
import requests

from cabcast.core.errors import CabcastError
from cabcast.ingestion.fetching.steps import choose_service
from cabcast.operations.airflow.client import (
    FINISHED,
    POLL_SECONDS,
    AirflowApi,
    RefusalError,
    locate_run,
)
from cabcast.operations.airflow.connection import open_store
from cabcast.operations.decisions import has_new_data
from cabcast.operations.monthly import require_ended
from cabcast.operations.notes import DECISION
from cabcast.operations.settings import INGEST_DAG, RETRAIN_DAG
from cabcast.sources.downloads.months import FIRST_MONTHS, FORMATS, TripMonth, list_months
from cabcast.store import Store

# Enough downloads wait at once to be merged in one job.
ACTIVE_RUNS = 12


def load_months(api: AirflowApi, months: list[TripMonth]) -> list[str]:
    """Run the ingest DAG for each month, and name those that were not loaded."""
    _refuse_if_paused(api, INGEST_DAG)
    earlier = {run["dag_run_id"] for run in api.list_runs(INGEST_DAG, run_type="backfill")}
    request = {
        "dag_id": INGEST_DAG,
        "from_date": f"{months[0].first_day}T00:00:00Z",
        "to_date": f"{months[-1].first_day}T00:00:00Z",
        "dag_run_conf": {
            "service": months[0].service,
            "format": months[0].format,
            "retrain": False,
        },
        # Airflow knows a run by its month alone, and the earlier one may be another service's.
        "reprocess_behavior": "completed",
        "max_active_runs": ACTIVE_RUNS,
    }
    try:
        backfill = api.call("POST", "backfills", request)
    except RefusalError as refusal:
        if refusal.status != 409:
            raise
        raise CabcastError(
            "Another backfill is under way, and Airflow runs one at a time. Wait for it, or cancel "
            f"it at {api.url}/dags/{INGEST_DAG}/backfills."
        ) from None
    click.echo(f"Loading {len(months)} months. Watch at {api.url}/dags/{INGEST_DAG}/runs")
    ended: dict[str, bool] = {}
    try:
        while True:
            runs = api.list_runs(INGEST_DAG, run_type="backfill")
            runs = [run for run in runs if run["dag_run_id"] not in earlier]
            for run in runs:
                if run["state"] in FINISHED and run["partition_key"] not in ended:
                    ended[run["partition_key"]], outcome = _read_outcome(api, run)
                    click.echo(f"[{len(ended)}/{len(months)}] {run['partition_key']} {outcome}")
            if len(ended) == len(runs):
                break
            time.sleep(POLL_SECONDS)
    finally:
        # This stops the queued runs after Ctrl-C. Otherwise it only lets the next backfill
        # start at once, which the scheduler would allow up to half a minute later.
        with suppress(RefusalError):  # The scheduler came first.
            api.call("PUT", f"backfills/{backfill['id']}/cancel")
    for month in months:
        if month.month not in ended:
            click.echo(f"{month.month} was left out: another run for that month is under way")
    return [month.month for month in months if not ended.get(month.month)]


def retrain_once(api: AirflowApi, store: Store, service: str) -> bool:
    """Run the retraining DAG if the service has new data. False if that run failed."""
    if not store.read(lambda snapshot: has_new_data(snapshot, service)):
        click.echo(f"{service} has no new data, so it is not retrained.")
        return True
    _refuse_if_paused(api, RETRAIN_DAG)
    click.echo(f"Retraining {service}. Watch at {api.url}/dags/{RETRAIN_DAG}")
    run = api.wait_for(api.trigger(RETRAIN_DAG, service=service, only_if_new=True))
    if run["state"] != "success":
        click.echo(f"Retraining {_explain_failure(api, run)}")
        return False
    if decision := store.read(lambda snapshot: DECISION.read(snapshot, service)):
        click.echo(decision.reason)
    click.echo(f"The forecast and the report: {api.url}/plugin/cabcast")
    return True


def _refuse_if_paused(api: AirflowApi, dag_id: str) -> None:
    if api.call("GET", f"dags/{dag_id}")["is_paused"]:
        raise CabcastError(f"{dag_id} is paused. Switch it on at {api.url}/dags/{dag_id}.")


def _read_outcome(api: AirflowApi, run: dict[str, Any]) -> tuple[bool, str]:
    """Whether the month is loaded, which it can be without its weather, and that in words."""
    if run["state"] == "success":
        return True, "done"
    merges = api.call("GET", f"{locate_run(run)}/taskInstances", task_id="load.merge")
    if {task["state"] for task in merges["task_instances"]} == {"success"}:
        return True, f"done, but a step {_explain_failure(api, run)}"
    return False, _explain_failure(api, run)


def _explain_failure(api: AirflowApi, run: dict[str, Any]) -> str:
    tasks = f"{locate_run(run)}/taskInstances"
    causes = []
    for task in api.call("GET", tasks, state="failed")["task_instances"]:
        log_path = f"{tasks}/{task['task_id']}/logs/{task['try_number']}"
        lines = api.call("GET", log_path, map_index=task["map_index"])["content"]
        causes += [
            line["error_detail"][0]["exc_value"] for line in lines if line.get("error_detail")
        ][:1]
    return f"FAILED: {' '.join(causes) or 'the run was stopped.'}".replace("`", "")


@click.command(help=__doc__)
@click.option("--from", "first", required=True, metavar="MONTH")
@click.option("--to", "last", required=True, metavar="MONTH")
@click.option("--service", type=click.Choice(list(FIRST_MONTHS), case_sensitive=False))
@click.option("--format", type=click.Choice(FORMATS, case_sensitive=False), default="parquet")
def main(first: str, last: str, service: str | None, format: str) -> None:
    url = os.environ.get("CABCAST_AIRFLOW_URL") or "http://127.0.0.1:8080"
    try:
        store = open_store()
        service = service or choose_service(store.catalog())
        months = [TripMonth(service, month, format) for month in list_months(first, last)]
        require_ended(last)
        api = AirflowApi(
            url,
            os.environ.get("CABCAST_AIRFLOW_PASSWORD", ""),
            os.environ.get("CABCAST_AIRFLOW_USER") or "admin",
        )
        failed = load_months(api, months)
        is_retrained = retrain_once(api, store, service)
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
        raise click.ClickException(
            f"Airflow does not answer at {url}. What was loaded is kept. Once it is up again, it "
            f"goes on with any months that it had queued: then trigger {RETRAIN_DAG}."
        ) from error
    except (CabcastError, requests.RequestException) as error:
        raise click.ClickException(str(error)) from error
    if failed:
        again = f"make backfill FROM={failed[0]} SERVICE={service} FORMAT={format}"
        raise click.ClickException(f"Not loaded: {', '.join(failed)}. Run one again alone: {again}")
    if not is_retrained:
        raise click.ClickException("The months are loaded, but the retraining failed.")


if __name__ == "__main__":
    main()
