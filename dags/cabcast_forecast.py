"""
### Daily forecast

1. **empty_inbox** ingests what is in the inbox folder, where a folder's name is its service.
   Each file then moves to `_done`, or to `_set-aside` with a note and a notice if it is bad.
2. **refresh_weather** fetches observations and the coming days' forecast.
3. **train_first_model** starts `cabcast_retrain` for a service that has no model yet.
4. **forecast** writes each service's forecast and report, even if a step above has failed.
5. **check_store** sends a notice if `cabcast status --check` fails.

The results are under **Forecast** in the navigation.
"""

from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import CronTriggerTimetable, Param, chain, dag, task

from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.operations import settings
from cabcast.operations.airflow.connection import open_store
from cabcast_wiring import DAG_DEFAULTS, ask_for_service

PARAMS = {
    "service": ask_for_service("every service that has a model"),
    "days": Param(
        settings.read_forecast_days(),
        type="integer",
        minimum=1,
        maximum=MAX_FORECAST_DAYS,
        title="Days",
        description="How many days to forecast.",
    ),
}


@task
def empty_inbox() -> None:
    from cabcast.operations import inbox

    inbox.empty_inbox(open_store(), settings.read_inbox())


@task(trigger_rule="all_done")
def refresh_weather() -> None:
    from cabcast.operations import daily

    daily.refresh_weather(open_store())


@task(trigger_rule="all_done")
def find_untrained() -> list[dict[str, Any]]:
    from cabcast.operations import candidates

    return [{"service": s, "only_if_new": True} for s in candidates.list_untrained(open_store())]


@task(trigger_rule="all_done")
def choose_services(params: Any = None) -> list[str]:
    from cabcast.operations import daily

    return daily.list_forecastable(open_store(), params["service"])


@task(map_index_template="{{ task.op_kwargs['service'] }}")
def forecast(service: str, params: Any = None) -> None:
    from cabcast.operations import daily

    daily.publish_forecast(open_store(), service, params["days"])


@task(trigger_rule="all_done")
def check_store() -> list[str]:
    from cabcast.operations import daily

    return daily.check_store(open_store())


@dag(
    dag_id=settings.FORECAST_DAG,
    description="Ingest the inbox, refresh the weather, and write the forecast",
    doc_md=__doc__,
    schedule=CronTriggerTimetable(settings.read_forecast_schedule(), timezone="UTC"),
    max_active_runs=1,
    params=PARAMS,
    **DAG_DEFAULTS,
)
def daily_forecast() -> None:
    untrained, services = find_untrained(), choose_services()
    trained = TriggerDagRunOperator.partial(
        task_id="train_first_model",
        trigger_dag_id=settings.RETRAIN_DAG,
        logical_date=None,
        wait_for_completion=True,
        poke_interval=5,
        max_active_tis_per_dag=1,
        retries=0,
    ).expand(conf=untrained)
    written = forecast.expand(service=services)
    steps = [empty_inbox(), refresh_weather(), untrained, trained, services, written, check_store()]
    chain(*steps)
    # Airflow judges a run by its last tasks, and these steps go on past a failure.
    steps >> EmptyOperator(task_id="all_went_well", trigger_rule="none_failed")


daily_forecast()
