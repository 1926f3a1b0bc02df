"""What the three DAGs share.

Tasks import the product inside their bodies, so that parsing stays quick.
"""

import datetime as dt
from typing import Any

from airflow.sdk import (
    Context,
    ExceptionRetryPolicy,
    Param,
    RetryAction,
    RetryRule,
    get_current_context,
)

from cabcast.core.errors import CabcastError, OutageError
from cabcast.operations.settings import read_start


def report_failure(context: Context) -> None:
    from cabcast.operations.notices import notify

    task = context["ti"]
    cause = context.get("exception") or "See its log."
    notify(f"{task.dag_id} failed at {task.task_id} in run {task.run_id}. {cause}")


DAG_DEFAULTS: dict[str, Any] = {
    # Without it, Airflow follows a backfill of any months with a run for the latest one.
    "start_date": read_start(),
    "catchup": False,
    "tags": ["cabcast"],
    "default_args": {
        "owner": "cabcast",
        "retries": 2,
        "retry_delay": dt.timedelta(minutes=2),
        # A bad file or a wrong setting is no better at the next try.
        "retry_policy": ExceptionRetryPolicy(
            rules=[RetryRule(OutageError), RetryRule(CabcastError, RetryAction.FAIL)]
        ),
        "execution_timeout": dt.timedelta(hours=6),
        "on_failure_callback": report_failure,
    },
}


def is_run_type(name: str) -> bool:
    return get_current_context()["dag_run"].run_type == name


def ask_for_service(if_empty: str) -> Param:
    return Param(None, type=["null", "string"], title="Service", description=f"Empty: {if_empty}.")
