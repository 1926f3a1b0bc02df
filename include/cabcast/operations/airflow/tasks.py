"""What surrounds a task's work: the store, the wording of errors, and the record of failures."""

import datetime as dt
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import xxhash
from airflow.sdk import Variable, get_current_context
from airflow.sdk.exceptions import AirflowSensorTimeout

from cabcast.core.errors import CabcastError
from cabcast.core.wording import speaking
from cabcast.filesystem import Location
from cabcast.operations.airflow import connection
from cabcast.operations.airflow.sharing import mark_folders, require_shared
from cabcast.operations.settings import NOWCAST_DAG, WAITING_TASK
from cabcast.operations.wording import Forms

if TYPE_CHECKING:
    from cabcast.store import Store

log = logging.getLogger(__name__)

_QUIET_TIME = dt.timedelta(hours=6)


@contextmanager
def working() -> Iterator["Store"]:
    """Gives the store. Messages inside the block speak of the forms, not of commands."""
    if get_current_context()["dag_run"].triggering_user_name == "dag_test":
        mark_folders()  # `airflow dags test` has no scheduler.
    with speaking(Forms):
        yield _open_shared_store()


def open_shared_inbox() -> Location:
    inbox = connection.open_inbox()
    require_shared(inbox, "inbox")
    return inbox


def report_failure(context: Any) -> None:
    """Tell the notifiers, and keep the cause on the page until the step succeeds."""
    from cabcast.operations.notices import notify
    from cabcast.operations.problems import Problem, ShownError, name_run, record_failure

    task, error, subject = context["ti"], context.get("exception"), _name_subject(context)
    problem = None
    if not isinstance(error, ShownError):
        cause = _explain(error)
        where = f"{task.dag_id} failed at {task.task_id} in run {task.run_id}"
        if task.dag_id != NOWCAST_DAG or _is_notice_due(_name_step(context, subject)):
            notify(f"{where}. {subject}: {cause}")
        advice = f"Once that is mended, trigger `{task.dag_id}` again."
        problem = Problem(subject, f"{cause} {advice}", dt.datetime.now(dt.UTC))
    try:
        # A month that was typed by hand and cannot be found is a typo: any month found closes it.
        is_typo = task.task_id == WAITING_TASK and context["dag_run"].run_type == "manual"
        key = _name_step(context, task.dag_id if is_typo else subject)
        record_failure(_open_shared_store(), name_run(task.dag_id, task.run_id), key, problem)
    except (CabcastError, OSError) as trouble:
        log.error("The failure could not be noted in the store. %s", trouble)


def report_success(context: Any) -> None:
    from cabcast.operations.problems import close_failures

    # A lost task and a mistyped month are recorded under the DAG's id, in place of a subject.
    subjects = (_name_subject(context), context["ti"].dag_id)
    close_failures(_open_shared_store(), [_name_step(context, subject) for subject in subjects])


def _is_notice_due(step: str) -> bool:
    """For a step that fails every few minutes. Airflow keeps the time: the store may be down."""
    name = f"cabcast_notified_{xxhash.xxh3_64_hexdigest(step.encode())}"
    now = dt.datetime.now(dt.UTC)
    try:
        last = Variable.get(name, None)
        if last and now - dt.datetime.fromisoformat(last) < _QUIET_TIME:
            return False
        Variable.set(name, now.isoformat(), f"When a failure was last reported: {step}")
    except Exception:  # A notice too many is better than none.
        log.exception("Airflow could not say when this failure was last reported.")
    return True


def _open_shared_store() -> "Store":
    store = connection.open_store()
    require_shared(store.root, "store")
    return store


def _name_step(context: Any, subject: str) -> str:
    return f"{context['ti'].dag_id} {context['ti'].task_id} {subject}"


def _name_subject(context: Any) -> str:
    """The month or the service that a mapped task worked on, or else its DAG."""
    for given in getattr(context.get("task"), "op_kwargs", {}).values():
        if isinstance(given, Mapping) and "service" in given:
            return f"{given['service']} {given.get('month', '')}".strip()
        if isinstance(given, str):
            return given
    return context["ti"].dag_id


def _explain(error: object) -> str:
    if isinstance(error, CabcastError):
        return str(error)
    if isinstance(error, AirflowSensorTimeout):
        return "Its file did not appear in all the time that the run waited."
    if isinstance(error, BaseException):
        return f"{type(error).__name__}: {str(error).rstrip('.')}. The task's log has the details."
    return "The task was stopped from outside, perhaps by a restart."
