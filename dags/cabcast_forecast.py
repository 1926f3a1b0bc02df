"""
### Daily forecast

1. **empty_inbox** ingests what is in the inbox folder, where a folder's name is its service.
   Each file then moves to `_done`, or to `_set-aside` if it is bad, which fails the task.
2. **refresh_weather** fetches observations and the coming days' forecast.

Then for each service, even if a step above has failed:

3. **forecast** trains a first model if there is none, and writes the forecast, roster and report.
4. **check** sends a notice of a gap in the data, stale data, a stale model, or forecasts that
   have fallen behind seasonal naive.

Last, **retrain** starts `cabcast_retrain` for a service that has fallen behind. If
`CABCAST_FORECAST_CONNECTION` is set, **write_to_database** puts the forecasts in its table.

The results, and whatever needs attention, are under **Forecast** in the navigation.
"""

import os
from typing import Any

import cabcast.operations.airflow.version_check  # noqa: F401

# isort: split
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import Param, chain, dag, task
from airflow.sdk.exceptions import AirflowSkipException

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.filesystem import is_url
from cabcast.operations import settings
from cabcast.operations.airflow.tasks import open_shared_inbox, working
from cabcast.operations.airflow.timetables import CronFromStart
from cabcast_wiring import (
    BY_SERVICE,
    DAG_DEFAULTS,
    NO_BACKFILL,
    ask_for_service,
    judge_by,
    read_run_type,
)

PARAMS = {
    "service": ask_for_service("every service in the store"),
    "days": Param(
        settings.read_forecast_days(),
        type="integer",
        minimum=1,
        maximum=MAX_FORECAST_DAYS,
        title="Days",
        description="How many days to forecast.",
    ),
}


@task(trigger_rule="all_done")
def empty_inbox(dag_run: Any = None) -> None:
    from cabcast.operations.inbox import loading

    with working() as store:
        loading.empty_inbox(store, open_shared_inbox(), since=dag_run.start_date)


@task(trigger_rule="all_done")
def refresh_weather() -> None:
    from cabcast.operations import daily

    with working() as store:
        daily.refresh_weather(store)


@task(trigger_rule="all_done")
def choose_services(params: Any = None) -> list[str]:
    from cabcast.operations import candidates

    with working() as store:
        return candidates.choose_services(store, params["service"], read_run_type() == "scheduled")


@task(map_index_template=BY_SERVICE)
def forecast(service: str, params: Any = None) -> None:
    from cabcast.operations import daily, retraining

    with working() as store:
        is_first = not daily.find_model_id(store, service)
        if shortfall := retraining.ensure_model(store, service, settings.read_training()):
            raise (CabcastError if params["service"] else AirflowSkipException)(shortfall)
        daily.publish_forecast(store, service, params["days"])
        if is_first:
            daily.publish_zone_types(store, service)


@task(trigger_rule="all_done", map_index_template=BY_SERVICE)
def check(service: str) -> list[str]:
    from cabcast.operations import health

    with working() as store:
        return health.check_service(store, service)


@task(trigger_rule="all_done")
def ask_to_retrain(services: Any, ti: Any = None) -> list[dict[str, Any]]:
    from cabcast.operations.decisions import claim_retraining

    if ti.get_dag(settings.RETRAIN_DAG).is_paused:
        return []
    with working() as store:
        behind = [service for service in services or () if claim_retraining(store, service)]
    return [{"service": service, "only_if_new": True} for service in behind]


@task(trigger_rule="all_done")
def write_to_database(connection_id: str, services: Any) -> None:
    from cabcast.operations.airflow.database import open_database, replace_forecasts
    from cabcast.operations.handover import read_rows

    with working() as store:
        rows = store.read(lambda snapshot: read_rows(snapshot, "forecast", services or ()))
    replace_forecasts(open_database(connection_id), settings.read_forecast_table(), rows)


@dag(
    dag_id=settings.FORECAST_DAG,
    description="Ingest the inbox, refresh the weather, and write the forecast",
    doc_md=__doc__,
    schedule=CronFromStart(settings.read_forecast_schedule(), settings.read_start()),
    allowed_run_types=NO_BACKFILL,
    max_active_runs=1,
    params=PARAMS,
    **DAG_DEFAULTS,
)
def daily_forecast() -> None:
    services = choose_services()
    steps: list[Any] = [empty_inbox(), refresh_weather(), services]
    if is_url(os.environ.get("CABCAST_INBOX", "")):
        from cabcast.operations.airflow.sensors import InboxSensor

        steps.insert(0, InboxSensor(task_id="watch_inbox"))
    forecasts, requests = forecast.expand(service=services), ask_to_retrain(services)
    retrain = TriggerDagRunOperator.partial(
        task_id="retrain", trigger_dag_id=settings.RETRAIN_DAG, logical_date=None
    )
    steps += [forecasts, check.expand(service=services), requests, retrain.expand(conf=requests)]
    chain(*steps)
    if connection_id := settings.read_forecast_connection():
        steps.append(forecasts >> write_to_database(connection_id, services))
    judge_by(*steps)


daily_forecast()
