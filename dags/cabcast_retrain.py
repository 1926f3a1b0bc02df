"""
### Retrain

Runs after each monthly ingest, and on the 2nd of each month for every service with new data.

1. **round_1**, **round_2**, ... train a candidate on all but the last 28 days.
2. **validate** scores it on those days, at the delay with which the service's data arrives.
3. **promote** refits it on all days and makes it current, if it is no worse than seasonal naive
   and within 2% of the current model. Otherwise the current model stays, and the log says why.
4. **cluster_zones** finds the types of zones.
5. **report** writes the forecast and the report, and prunes old results.

**Experiment** in the form trains until one date and validates until another, by default as the
paper does. It never promotes. Its scores are in the log of **validate** and in the report.
"""

import datetime as dt
from typing import Any

from airflow.sdk import CronTriggerTimetable, Param, chain, dag, task, task_group
from msgspec import convert, to_builtins

from cabcast.forecasting.settings import COMBINE_RULES, MAX_WORKERS, TrainingSettings
from cabcast.operations.airflow.connection import open_store
from cabcast.operations.settings import RETRAIN_DAG, read_training
from cabcast_wiring import DAG_DEFAULTS, ask_for_service, is_run_type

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
BY_SERVICE = "{{ task.op_kwargs['candidate']['service'] }}"


@task
def choose_candidates(params: Any = None) -> Any:
    from cabcast.operations import candidates

    store, service = open_store(), params["service"]
    chosen = {name: params[name] for name in ("combine", "workers", "sample", "seed")}
    settings = TrainingSettings(rounds=DEFAULTS.rounds, **chosen)
    if params["experiment"]:
        dates = map(dt.date.fromisoformat, (params["train_until"], params["validate_until"]))
        return to_builtins([candidates.plan_experiment(store, service, settings, *dates)])
    only_if_new = params["only_if_new"] or is_run_type("scheduled")
    return to_builtins(candidates.plan_retraining(store, service, settings, only_if_new))


@task(map_index_template=BY_SERVICE)
def train_round(candidate: Any, number: int) -> None:
    from cabcast.operations import retraining

    retraining.train_round(open_store(), convert(candidate, retraining.Candidate), number)


@task(map_index_template=BY_SERVICE)
def validate(candidate: Any) -> Any:
    from cabcast.operations import retraining

    return to_builtins(retraining.validate(open_store(), convert(candidate, retraining.Candidate)))


@task(map_index_template=BY_SERVICE)
def promote(candidate: Any, verdict: Any) -> str:
    from cabcast.operations import retraining

    judged = convert(verdict, retraining.Verdict)
    return retraining.promote(open_store(), convert(candidate, retraining.Candidate), judged)


@task(map_index_template=BY_SERVICE)
def cluster_zones(candidate: Any) -> None:
    from cabcast.operations import retraining

    retraining.cluster_zones(open_store(), convert(candidate, retraining.Candidate))


@task(map_index_template=BY_SERVICE)
def report(candidate: Any) -> None:
    from cabcast.operations import retraining

    retraining.report(open_store(), convert(candidate, retraining.Candidate))


@task_group
def service(candidate: Any) -> None:
    rounds = [
        train_round.override(task_id=f"round_{number}")(candidate=candidate, number=number)
        for number in range(1, DEFAULTS.rounds + 1)
    ]
    verdict = validate(candidate=candidate)
    chain(*rounds, verdict)
    promoted = promote(candidate=candidate, verdict=verdict)
    [promoted, cluster_zones(candidate=candidate)] >> report(candidate=candidate)


@dag(
    dag_id=RETRAIN_DAG,
    description="Train a candidate, validate it, and promote it if it is good",
    doc_md=__doc__,
    schedule=CronTriggerTimetable("0 12 2 * *", timezone="UTC"),
    max_active_runs=1,
    params=PARAMS,
    **DAG_DEFAULTS,
)
def retrain() -> None:
    service.expand(candidate=choose_candidates())


retrain()
