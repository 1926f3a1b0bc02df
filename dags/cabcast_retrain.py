"""
### Retrain

Runs after each monthly ingest, on the 2nd of each month for every service with new data, and when
the daily run finds that a service's forecasts have fallen behind seasonal naive.

1. **plan** chooses the days. It skips a service with too few, or with no new data.
2. **round_1**, **round_2**, ... train a candidate on all but the last 28 days.
3. **validate** scores it on those days, at the delay with which the service's data arrives.
4. **promote** refits it on all days and makes it current, if it is no worse than seasonal naive
   and within 2% of the current model. Otherwise the current model stays, and a notice says why.
5. **cluster_zones** finds the types of zones.
6. **report** writes the forecast and the report, and prunes old results.

**Experiment** in the form trains until one date and validates until another, by default as the
paper does. It changes neither the model nor the forecast. Its scores are under **Forecast** in the
navigation.
"""

import dataclasses
import datetime as dt
from typing import Any

import cabcast.operations.airflow.version_check  # noqa: F401

# isort: split
from airflow.sdk import Param, chain, dag, task, task_group
from airflow.sdk.exceptions import AirflowSkipException
from msgspec import convert, to_builtins

from cabcast.core.errors import CabcastError
from cabcast.forecasting.settings import COMBINE_RULES, MAX_WORKERS, MODEL_KINDS
from cabcast.operations.airflow.tasks import working
from cabcast.operations.airflow.timetables import CronFromStart
from cabcast.operations.settings import RETRAIN_DAG, read_start, read_training
from cabcast_wiring import BY_SERVICE, DAG_DEFAULTS, NO_BACKFILL, ask_for_service, read_run_type

DEFAULTS = read_training()
PARAMS = {
    "service": ask_for_service("every service in the store"),
    "only_if_new": Param(
        False,
        type="boolean",
        title="Only with new data",
        description="Pass over a service whose demand is as it was last time.",
    ),
    "experiment": Param(
        False,
        type="boolean",
        title="Experiment",
        description="Validate on the dates below, and promote nothing.",
        section="Experiment",
    ),
    "train_until": Param(
        "2018-12-31", type="string", format="date", title="Train until", section="Experiment"
    ),
    "validate_until": Param(
        "2019-12-31", type="string", format="date", title="Validate until", section="Experiment"
    ),
    "model": Param(
        DEFAULTS.model,
        type="string",
        enum=list(MODEL_KINDS),
        title="Model",
        description="hybrid: a Gaussian process, corrected by a network. The paper's is network.",
        section="Training",
    ),
    "combine": Param(
        DEFAULTS.combine,
        type="string",
        enum=list(COMBINE_RULES),
        title="Combine",
        description="What a round hands on. The paper keeps the best worker's network.",
        section="Training",
    ),
    "workers": Param(
        DEFAULTS.workers,
        type="integer",
        minimum=1,
        maximum=MAX_WORKERS,
        title="Workers",
        section="Training",
    ),
    "sample": Param(
        DEFAULTS.sample,
        type="number",
        exclusiveMinimum=0,
        maximum=1,
        title="Sample",
        description="The share of the rows that each worker draws.",
        section="Training",
    ),
    "seed": Param(DEFAULTS.seed, type="integer", minimum=0, title="Seed", section="Training"),
}
BY_CANDIDATE = "{{ task.op_kwargs['candidate']['service'] }}"


def read_dates(params: Any) -> list[dt.date]:
    return [dt.date.fromisoformat(params[name]) for name in ("train_until", "validate_until")]


@task
def choose_services(params: Any = None) -> list[str]:
    from cabcast.operations import candidates

    with working() as store:
        if params["experiment"]:
            return candidates.choose_for_experiment(store, params["service"], *read_dates(params))
        return candidates.choose_services(store, params["service"], read_run_type() == "scheduled")


@task(map_index_template=BY_SERVICE)
def plan(service: str, params: Any = None) -> Any:
    from cabcast.operations import candidates

    chosen = {name: params[name] for name in ("model", "combine", "workers", "sample", "seed")}
    settings = dataclasses.replace(DEFAULTS, **chosen)
    with working() as store:
        if params["experiment"]:
            dates = read_dates(params)
            return to_builtins(candidates.plan_experiment(store, service, settings, *dates))
        only_if_new = params["only_if_new"] or read_run_type() == "scheduled"
        if planned := candidates.plan_retraining(store, service, settings, only_if_new):
            return to_builtins(planned[0])
        if params["service"] and not only_if_new:
            raise CabcastError(candidates.describe_shortfall(store, service))
        raise AirflowSkipException


@task(map_index_template=BY_CANDIDATE)
def train_round(candidate: Any, number: int) -> None:
    from cabcast.operations import retraining

    with working() as store:
        retraining.train_round(store, convert(candidate, retraining.Candidate), number)


@task(map_index_template=BY_CANDIDATE)
def validate(candidate: Any) -> Any:
    from cabcast.operations import retraining

    with working() as store:
        return to_builtins(retraining.validate(store, convert(candidate, retraining.Candidate)))


@task(map_index_template=BY_CANDIDATE)
def promote(candidate: Any, verdict: Any) -> str:
    from cabcast.operations import retraining

    judged = convert(verdict, retraining.Verdict)
    with working() as store:
        return retraining.promote(store, convert(candidate, retraining.Candidate), judged)


@task(map_index_template=BY_CANDIDATE)
def cluster_zones(candidate: Any) -> None:
    from cabcast.operations import daily

    with working() as store:
        daily.publish_zone_types(store, candidate["service"])


@task(map_index_template=BY_CANDIDATE)
def report(candidate: Any) -> None:
    from cabcast.operations import retraining

    with working() as store:
        retraining.report(store, convert(candidate, retraining.Candidate))


@task_group(group_id="service")
def retrain_service(service: Any) -> None:
    candidate = plan(service=service)
    rounds = [
        train_round.override(task_id=f"round_{number}")(candidate=candidate, number=number)
        for number in range(1, DEFAULTS.rounds + 1)
    ]
    verdict = validate(candidate=candidate)
    chain(*rounds, verdict)
    promote(candidate=candidate, verdict=verdict) >> report(candidate=candidate)
    cluster_zones(candidate=candidate)


@dag(
    dag_id=RETRAIN_DAG,
    description="Train a candidate, validate it, and promote it if it is good",
    doc_md=__doc__,
    schedule=CronFromStart("0 12 2 * *", read_start()),
    allowed_run_types=NO_BACKFILL,
    max_active_runs=1,
    params=PARAMS,
    **DAG_DEFAULTS,
)
def retrain() -> None:
    retrain_service.expand(service=choose_services())


retrain()
