"""What only Airflow's database knows: the troubles that no task could report."""

from collections.abc import Collection, Iterator

from airflow.api.common.airflow_health import get_airflow_health
from airflow.models import DagModel, DagRun, TaskInstance
from airflow.utils.session import create_session
from airflow.utils.state import TaskInstanceState
from sqlalchemy import select
from sqlalchemy.orm import Session

from cabcast.operations.problems import Problem, name_run
from cabcast.operations.settings import DAGS, FORECAST_DAG, INGEST_DAG, WAITING_TASK


def list_troubles(explained_runs: Collection[str]) -> list[Problem]:
    problems = []
    if get_airflow_health()["scheduler"]["status"] != "healthy":
        problems.append(Problem("Airflow", "Its scheduler is down, so nothing runs. Restart it."))
    with create_session() as session:
        for dag_id in DAGS:
            problems += _check_dag(session, dag_id, explained_runs)
        problems += _list_awaited_months(session)
    return problems


def _list_awaited_months(session: Session) -> Iterator[Problem]:
    waiting = select(TaskInstance).filter_by(
        dag_id=INGEST_DAG, task_id=WAITING_TASK, state=TaskInstanceState.UP_FOR_RESCHEDULE
    )
    for task in session.scalars(waiting):
        yield Problem(
            str(task.rendered_map_index),
            "TLC has not published this month yet, which usually takes two months after its end. "
            f"The run `{task.run_id}` of `{INGEST_DAG}` will load it if it appears within 60 days. "
            "If you meant another month, mark that run as failed.",
            task.dag_run.start_date,
        )


def _check_dag(session: Session, dag_id: str, explained_runs: Collection[str]) -> Iterator[Problem]:
    runs = select(DagRun).where(DagRun.dag_id == dag_id).limit(1)
    dag = session.get(DagModel, dag_id)
    is_awaited = session.scalar(runs.where(DagRun.state.in_(["queued", "running"])))
    # The others may be paused on purpose, to hold a model or the downloads.
    if dag and dag.is_paused and (is_awaited or dag_id == FORECAST_DAG):
        yield Problem(dag_id, "It is paused, so its runs wait. Switch it on under Dags.")
    ended = runs.where(DagRun.state.in_(["success", "failed"]), DagRun.end_date.is_not(None))
    last = session.scalar(ended.order_by(DagRun.end_date.desc()))
    if last and last.state == "failed" and name_run(dag_id, last.run_id) not in explained_runs:
        failed = last.get_task_instances(state=[TaskInstanceState.FAILED], session=session)
        steps = ", ".join(sorted({f"`{task.task_id}`" for task in failed})) or "no task"
        yield Problem(
            dag_id,
            f"Its last run, `{last.run_id}`, failed at {steps} and left no cause in the store. It "
            "was stopped, or killed for lack of memory, or its worker sees no store: the store and "
            "the inbox must be shared by all of Airflow's machines. The task's log says which.",
            last.end_date,
        )
