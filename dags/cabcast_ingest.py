"""
### Monthly ingest

Loads one month of New York's TLC trips. The run on 1 April is for January, since TLC publishes
a month about two months after its end. It covers each TLC service that the store already has.

1. **wait_for_month** waits for the file. A missing file over six months old is an error.
2. **download** checks the file and stores it, with the month's weather and the zones.
3. **merge** counts the pickups, and joins them to the weather and the holidays.
4. **reload_republished** loads any of the twelve months before that TLC has changed.
5. **retrain** starts `cabcast_retrain`.

A backfill stops after step 3. `make backfill FROM=2019-01 TO=2019-12` retrains once, at its end.
"""

import datetime as dt
from typing import Any

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import CronPartitionTimetable, Param, dag, task, task_group
from airflow.sdk.exceptions import AirflowSkipException
from msgspec import convert, to_builtins

from cabcast.operations.airflow.connection import IS_ON_HDFS, open_store
from cabcast.operations.settings import INGEST_DAG, MONTHS_BEHIND, RETRAIN_DAG, read_poll_seconds
from cabcast.sources.downloads.months import FIRST_MONTHS, FORMATS, MONTH_PATTERN, TripMonth
from cabcast_wiring import DAG_DEFAULTS, is_run_type

PARAMS = {
    "service": Param(
        "stored",
        type="string",
        enum=["stored", *FIRST_MONTHS],
        title="Service",
        description="stored: each TLC service in the store, or yellow if it has none.",
    ),
    "month": Param(
        None,
        type=["null", "string"],
        pattern=MONTH_PATTERN,
        title="Month",
        description="Such as 2019-01. Empty: the newest month that is due.",
    ),
    "format": Param(
        "parquet",
        type="string",
        enum=list(FORMATS),
        title="Format",
        description="TLC's Parquet, or the archive of its old CSV files.",
    ),
    "replace": Param(
        False,
        type="boolean",
        title="Replace",
        description="Accept an edition with under half the rows of the stored one.",
    ),
}
BY_SERVICE = "{{ task.op_kwargs['month']['service'] }} {{ task.op_kwargs['month']['month'] }}"


@task
def choose_months(params: Any = None, dag_run: Any = None) -> Any:
    from cabcast.operations import monthly

    month, is_scheduled = dag_run.partition_key or params["month"], is_run_type("scheduled")
    service = None if params["service"] == "stored" else params["service"]
    months = monthly.choose_months(open_store(), month, service, params["format"], is_scheduled)
    return to_builtins(months)


@task.sensor(
    mode="reschedule",
    poke_interval=read_poll_seconds(),
    timeout=dt.timedelta(days=60).total_seconds(),
    map_index_template=BY_SERVICE,
)
def wait_for_month(month: Any) -> bool:
    from cabcast.operations import monthly

    return monthly.is_published(convert(month, TripMonth), can_wait=not is_run_type("backfill"))


@task(map_index_template=BY_SERVICE)
def download(month: Any) -> Any:
    from cabcast.operations import monthly

    return to_builtins(monthly.download(open_store(), convert(month, TripMonth)))


# One at a time, and each takes along the downloads that are waiting.
@task(max_active_tis_per_dag=1, map_index_template=BY_SERVICE)
def merge(month: Any, download: Any, params: Any = None) -> None:
    from cabcast.ingestion.fetching.steps import Download, merge_month

    merge_month(open_store(), convert(download, Download), params["replace"])


@task(multiple_outputs=False, map_index_template=BY_SERVICE)
def reload_republished(month: Any) -> dict[str, Any]:
    if is_run_type("backfill"):
        raise AirflowSkipException("A backfill retrains once, at its end.")
    from cabcast.operations import monthly

    monthly.reload_republished(open_store(), convert(month, TripMonth))
    return {"service": month["service"], "only_if_new": True}


@task_group
def load(month: Any) -> None:
    downloaded = download(month=month)
    merged = merge(month=month, download=downloaded)
    request: Any = reload_republished(month=month)
    wait_for_month(month=month) >> downloaded
    merged >> request
    if IS_ON_HDFS:
        from airflow.providers.apache.hdfs.sensors.web_hdfs import WebHdfsSensor

        # The file's URL, less webhdfs://HOST:PORT.
        path = "/{{ ti.xcom_pull('load.download', map_indexes=ti.map_index).url.split('/', 3)[3] }}"
        (
            downloaded
            >> WebHdfsSensor(task_id="see_file_in_hdfs", filepath=path, timeout=600)
            >> merged
        )
    TriggerDagRunOperator(
        task_id="retrain", trigger_dag_id=RETRAIN_DAG, conf=request, logical_date=None
    )


@dag(
    dag_id=INGEST_DAG,
    description="Load a month of TLC trips, with weather and holidays",
    doc_md=__doc__,
    schedule=CronPartitionTimetable(
        "0 0 1 * *", timezone="UTC", run_offset=-MONTHS_BEHIND, key_format="%Y-%m"
    ),
    params=PARAMS,
    **DAG_DEFAULTS,
)
def ingest() -> None:
    load.expand(month=choose_months())


ingest()
