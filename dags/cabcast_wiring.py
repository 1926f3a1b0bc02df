"""What the DAGs share.

Tasks import the product inside their bodies, so that parsing stays quick.
"""

import datetime as dt
from typing import Any

import cabcast.operations.airflow.version_check  # noqa: F401

# isort: split
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import (
    ExceptionRetryPolicy,
    Param,
    RetryAction,
    RetryRule,
    get_current_context,
)

from cabcast.core.errors import CabcastError, OutageError
from cabcast.operations.airflow.tasks import report_failure, report_success

DAG_DEFAULTS: dict[str, Any] = {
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
        "on_success_callback": report_success,
    },
}
# For a DAG that works on the store as it is now, whatever a run's date.
NO_BACKFILL: Any = ["scheduled", "manual", "operator_triggered"]
BY_SERVICE = "{{ task.op_kwargs['service'] }}"


def read_run_type() -> str:
    return get_current_context()["dag_run"].run_type


def ask_for_service(if_empty: str) -> Param:
    return Param(None, type=["null", "string"], title="Service", description=f"Empty: {if_empty}.")


def judge_by(*steps: Any) -> None:
    """Airflow judges a run by its last tasks alone, and these steps go on past a failure."""
    verdict = EmptyOperator(
        task_id="all_went_well", trigger_rule="none_failed", on_success_callback=None
    )
    list(steps) >> verdict
