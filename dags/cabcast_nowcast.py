"""
### The next hours

1. **empty_inbox** ingests what is in the inbox folder, as the daily run does.
2. **choose_services** takes each service that has a model, and demand by the hour or finer from
   the last two days, if either has changed since its last nowcast. The others cost nothing more.

Then for each of them:

3. **nowcast** writes the next four hours of every zone.
4. **alerts** writes the zones whose pickups have left their usual band today or yesterday.

Beside them, **moves** says where idle cabs should go, if the inbox holds a fresh file of cabs.

The results are under **Forecast** in the navigation.
"""

from typing import Any

import cabcast.operations.airflow.version_check  # noqa: F401

# isort: split
from airflow.sdk import dag, task, task_group
from airflow.sdk.exceptions import AirflowSkipException

from cabcast.operations import settings
from cabcast.operations.airflow.tasks import open_shared_inbox, working
from cabcast.operations.airflow.timetables import CronFromStart
from cabcast_wiring import BY_SERVICE, DAG_DEFAULTS, NO_BACKFILL, ask_for_service, judge_by


# The next run is as good as a retry.
@task(retries=0)
def empty_inbox(dag_run: Any = None) -> None:
    from cabcast.operations.inbox import loading

    with working() as store:
        loading.empty_inbox(store, open_shared_inbox(), since=dag_run.start_date, reminds=False)


@task(trigger_rule="all_done")
def choose_services(params: Any = None) -> list[str]:
    from cabcast.operations import nowcasting

    with working() as store:
        return nowcasting.choose_services(store, params["service"])


@task(map_index_template=BY_SERVICE)
def nowcast(service: str, params: Any = None) -> None:
    from cabcast.forecasting.intraday.training_set import TooFewDaysError
    from cabcast.operations import nowcasting

    with working() as store:
        try:
            nowcasting.publish_nowcast(store, service)
        except TooFewDaysError as error:
            if params["service"]:
                raise
            raise AirflowSkipException(str(error)) from None


@task(map_index_template=BY_SERVICE)
def alerts(service: str) -> None:
    from cabcast.operations import nowcasting

    with working() as store:
        nowcasting.publish_alerts(store, service)


@task(retries=0, trigger_rule="all_done")
def moves() -> None:
    from cabcast.operations.moves import publish_moves

    with working() as store:
        publish_moves(store, open_shared_inbox())


@task_group(group_id="service")
def follow_service(service: str) -> Any:
    return [nowcast(service=service), alerts(service=service)]


@dag(
    dag_id=settings.NOWCAST_DAG,
    description="Ingest the inbox, and write the next hours, the alerts and the moves",
    doc_md=__doc__,
    schedule=CronFromStart(settings.read_nowcast_schedule(), settings.read_start()),
    allowed_run_types=NO_BACKFILL,
    max_active_runs=1,
    params={"service": ask_for_service("every service with fresh demand")},
    **DAG_DEFAULTS,
)
def next_hours() -> None:
    emptied, services, moved = empty_inbox(), choose_services(), moves()
    emptied >> [services, moved]
    steps: Any = follow_service.expand(service=services)
    judge_by(emptied, services, moved, *steps)


next_hours()
