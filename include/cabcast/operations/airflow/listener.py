"""What the scheduler does as it starts a run of these DAGs."""

import datetime as dt
from typing import Any

from airflow.listeners import hookimpl

from cabcast.operations.airflow.sharing import mark_folders
from cabcast.operations.settings import DAGS


@hookimpl
def on_dag_run_running(dag_run: Any, msg: str) -> None:
    if dag_run.dag_id not in DAGS:
        return
    # A run with a future logical date would block its DAG until then. No task reads that date.
    if dag_run.logical_date and dag_run.logical_date > dt.datetime.now(dt.UTC):
        dag_run.logical_date = dag_run.data_interval_start = dag_run.data_interval_end = None
    mark_folders()
