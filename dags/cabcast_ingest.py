"""
### Monthly ingest

Loads one month of New York's TLC trips. The run on 1 April is for January, since TLC publishes
a month about two months after its end. It covers each TLC service that the store already has.

1. **wait_for_month** waits for the file. A missing file over six months old is an error.
2. **download** checks the file and stores it. Until then, the store is as it was.
3. **fetch_zones_and_weather** does so. The month goes ahead even if it fails.
4. **merge** counts the pickups, and joins them to the weather and the holidays.
5. **revisit_earlier_months** loads those of the twelve before that TLC has changed, or that the
   schedule has missed.
6. **retrain** starts `cabcast_retrain` if the demand has changed. A backfill does so once, at
   its end.

In the **Backfill** form, tick "Override parameters on existing runs". Each month that its dates
touch gets a run.
"""

import datetime as dt
from typing import Any

import cabcast.operations.airflow.version_check  # noqa: F401

# isort: split
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import Param, dag, task, task_group
from airflow.sdk.exceptions import AirflowSkipException
from msgspec import convert, to_builtins

from cabcast.core.errors import CabcastError
from cabcast.operations.airflow.tasks import working
from cabcast.operations.airflow.timetables import TlcMonths
from cabcast.operations.settings import (
    INGEST_DAG,
    RETRAIN_DAG,
    WAITING_TASK,
    read_poll_seconds,
    read_start,
)
from cabcast.sources.downloads.months import FIRST_MONTHS, FORMATS, TripMonth
from cabcast_wiring import DAG_DEFAULTS, judge_by, read_run_type

PARAMS = {
    "service": Param(
        "stored",
        type="string",
        enum=["stored", *FIRST_MONTHS],
        title="Service",
        description="stored: each TLC service in the store. An empty store gets yellow. "
        'A backfill is refused unless "Override parameters" is ticked above.',
    ),
    "month": Param(
        None,
        type=["null", "string"],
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
    "retrain": Param(
        True, type="boolean", title="Retrain", description="Afterwards, if the demand has changed."
    ),
}
BY_MONTH = "{{ task.op_kwargs['month']['service'] }} {{ task.op_kwargs['month']['month'] }}"
LOADING = ["choose_months", "load.fetch_zones_and_weather", WAITING_TASK]
LOADING += ["load.download", "load.merge"]
UNDER_WAY = ["scheduled", "queued", "running", "up_for_retry"]


@task
def choose_months(params: Any = None, dag_run: Any = None) -> Any:
    from cabcast.operations import monthly

    key, month = dag_run.partition_key, params["month"]
    if key and month and key != month:
        raise CabcastError(f"The run is for {key}, but its Month is {month}. Leave Month empty.")
    service = None if params["service"] == "stored" else params["service"]
    with working() as store:
        return to_builtins(
            monthly.choose_months(store, key or month, service, params["format"], read_run_type())
        )


# The daily run tries the weather again, so no month waits for a retry here.
@task(retries=0, map_index_template=BY_MONTH)
def fetch_zones_and_weather(month: Any) -> None:
    from cabcast.operations import monthly

    with working() as store:
        monthly.fetch_zones_and_weather(store, convert(month, TripMonth))


@task.sensor(
    mode="reschedule",
    poke_interval=read_poll_seconds(),
    timeout=dt.timedelta(days=60).total_seconds(),
    map_index_template=BY_MONTH,
)
def wait_for_month(month: Any) -> bool:
    from cabcast.operations import monthly

    return monthly.is_published(convert(month, TripMonth), can_wait=read_run_type() != "backfill")


@task(map_index_template=BY_MONTH)
def download(month: Any) -> Any:
    from cabcast.ingestion.fetching.steps import download_month

    with working() as store:
        return to_builtins(download_month(store, convert(month, TripMonth)))


# One at a time: each merge job also loads the other downloads that are waiting.
@task(trigger_rule="all_done", max_active_tis_per_dag=1, map_index_template=BY_MONTH)
def merge(month: Any, download: Any, params: Any = None) -> None:
    if download is None:
        raise AirflowSkipException("The month was not downloaded.")
    from cabcast.ingestion.fetching.steps import Download, merge_month

    with working() as store:
        merge_month(store, convert(download, Download), params["replace"])


@task(map_index_template=BY_MONTH)
def revisit_earlier_months(month: Any) -> list[str]:
    if read_run_type() == "backfill":
        raise AirflowSkipException("A backfill loads only its own months.")
    from cabcast.operations import monthly

    with working() as store:
        catch_up = read_run_type() == "scheduled"
        return monthly.revisit_earlier_months(store, convert(month, TripMonth), catch_up)


@task(trigger_rule="all_done", multiple_outputs=False, map_index_template=BY_MONTH)
def ask_to_retrain(month: Any, params: Any = None, ti: Any = None) -> dict[str, Any]:
    if not params["retrain"] or ti.get_dag(RETRAIN_DAG).is_paused:
        raise AirflowSkipException(f"Retrain is off in the form, or {RETRAIN_DAG} is paused.")
    is_backfill = read_run_type() == "backfill"
    if is_backfill and (
        ti.get_dr_count(INGEST_DAG, states=["queued"])
        or ti.get_ti_count(INGEST_DAG, task_ids=LOADING, states=UNDER_WAY)
    ):
        raise AirflowSkipException("The backfill's last run will ask.")
    from cabcast.operations import monthly

    with working() as store:
        covers_all = is_backfill and params["service"] == "stored"
        if changed := monthly.list_changed(store, None if covers_all else month["service"]):
            return {"service": None if changed[1:] else changed[0], "only_if_new": True}
    raise AirflowSkipException("The demand is as it was.")


@task_group
def load(month: Any) -> Any:
    prepared, published = fetch_zones_and_weather(month=month), wait_for_month(month=month)
    downloaded = download(month=month)
    merged = merge(month=month, download=downloaded)
    revisited = revisit_earlier_months(month=month)
    request: Any = ask_to_retrain(month=month)
    published >> downloaded >> prepared >> merged
    [merged, revisited] >> request
    TriggerDagRunOperator(
        task_id="retrain", trigger_dag_id=RETRAIN_DAG, conf=request, logical_date=None
    )
    return [prepared, merged, revisited]


@dag(
    dag_id=INGEST_DAG,
    description="Load a month of TLC trips, with weather and holidays",
    doc_md=__doc__,
    schedule=TlcMonths("0 0 1 * *", read_start()),
    params=PARAMS,
    **DAG_DEFAULTS,
)
def ingest() -> None:
    months = choose_months()
    steps: Any = load.expand(month=months)
    judge_by(months, *steps)


ingest()
