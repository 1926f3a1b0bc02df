"""The steps of a retraining. Each can be run again: checkpoints carry the work between them."""

import dataclasses
import datetime as dt
import logging
from typing import Any, cast

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.history import History
from cabcast.engine import choose_engine
from cabcast.forecasting import training
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.rolling_origin import backtest, read_rounds
from cabcast.forecasting.backtest.storage import save_validation
from cabcast.forecasting.intraday.registry import train_if_fresh
from cabcast.forecasting.model import Model
from cabcast.forecasting.registry import (
    fit_model,
    open_checkpoints,
    publish_model,
    read_current_model,
    read_training_input,
)
from cabcast.forecasting.settings import TrainingSettings
from cabcast.operations import daily
from cabcast.operations.candidates import (
    HELD_OUT_DAYS,
    Candidate,
    describe_shortfall,
    plan_retraining,
)
from cabcast.operations.decisions import Verdict, judge
from cabcast.operations.notes import DECISION, EXPERIMENT, Decision, Experiment
from cabcast.operations.notices import notify
from cabcast.operations.results import prune
from cabcast.reporting.publishing import publish_report
from cabcast.store import Store
from cabcast.store.models import find_current_model

log = logging.getLogger(__name__)

_KEPT_SCORES = ("mae", "wape_pct", "mape_pct", "naive_mae", "naive_mape_pct")


def train_round(store: Store, candidate: Candidate, number: int) -> None:
    history = store.history(candidate.service).until(candidate.cut_off)
    engine = choose_engine(None, store.root)
    with open_checkpoints(store, candidate.service, engine) as checkpoints:
        result = training.train_round(history, candidate.settings, engine, checkpoints, number)
    log.info("After round %d, the MAE is %.4g", number, result.held_out.mae)


def validate(store: Store, candidate: Candidate) -> Verdict:
    """Score the candidate on the days after its cut-off, and judge it."""
    service, plan = candidate.service, candidate.plan
    is_first = find_current_model(store.catalog(), service) is None
    if plan is None:
        return _judge_unscored(
            is_first, f"the history is too short to hold out {HELD_OUT_DAYS} days"
        )
    history = store.history(service)
    engine = choose_engine(None, store.root)
    with open_checkpoints(store, service, engine) as checkpoints:
        model = Model.fit(history.until(candidate.cut_off), candidate.settings, engine, checkpoints)
        round_weights = read_rounds(model, checkpoints) if candidate.is_experiment else []
    try:
        validation = backtest(model, history, plan, round_weights)
    except CabcastError as error:
        if candidate.is_experiment or isinstance(error, OutageError):
            raise
        return _judge_unscored(is_first, str(error).rstrip("."))
    table = validation.scores[["horizon", *_KEPT_SCORES]]
    shown = table.round(2).to_string(index=False)
    log.info("Scores from %s to %s, %d days late:\n%s", plan.start, plan.end, plan.gap, shown)
    scores = {name: float(validation.scores[name].iloc[0]) for name in _KEPT_SCORES}
    if candidate.is_experiment:
        verdict = Verdict(False, "it is an experiment", scores)
        settings, rows = dataclasses.asdict(candidate.settings), table.to_dict("records")
        experiment = Experiment(candidate.cut_off, plan.end, settings, cast(Any, rows), _now())
        EXPERIMENT.write(store, service, experiment)
    else:
        verdict = judge(
            scores, None if is_first else _compare_with_champion(store, model, history, plan)
        )
    # The report shows the newest validation, which must not be a refused candidate's.
    if verdict.is_promoted or candidate.is_experiment:
        save_validation(store, history, validation, plan, candidate.settings.model)
    return verdict


def promote(store: Store, candidate: Candidate, verdict: Verdict) -> str:
    """Refit a candidate that passed on all days, and make it current. Says what was done."""
    service = candidate.service
    if candidate.is_experiment:
        return "An experiment promotes nothing."
    history, fingerprint, current = store.read(
        lambda snapshot: (
            *read_training_input(snapshot, service),
            find_current_model(snapshot.catalog, service),
        )
    )
    if verdict.is_promoted:
        model = fit_model(store, history, candidate.settings)
        made_from = (fingerprint, dataclasses.asdict(model.settings), verdict.scores.get("mae"))
        # A retry must not publish the same model twice, which would displace the previous one.
        if not current or made_from != (
            current.demand_fingerprint,
            current.settings,
            current.scores.get("mae"),
        ):
            current = publish_model(store, service, model, fingerprint, verdict.scores)
        outcome = (
            f"The candidate for {service} was promoted as model {current.id}: {verdict.reason}."
        )
        log.info("%s", outcome)
        train_if_fresh(store, service)
    else:
        outcome = f"The candidate for {service} was not promoted: {verdict.reason}."
        notify(f"{outcome} The current model stays.")
    left = current.id if current else None
    decision = Decision(verdict.is_promoted, outcome, fingerprint, _now(), left)
    DECISION.write(store, service, decision)
    return outcome


def report(store: Store, candidate: Candidate) -> None:
    if not daily.find_model_id(store, candidate.service):
        log.info("A report needs a current model. The scores are on the Forecast page.")
    elif candidate.is_experiment:
        publish_report(store, candidate.service)
        prune(store, candidate.service)
    else:
        daily.publish_forecast(store, candidate.service)


def ensure_model(store: Store, service: str, settings: TrainingSettings) -> str | None:
    """Give a service with no model its first, in one step. Says why not, if it has too few days."""
    if daily.find_model_id(store, service):
        return None
    for candidate in plan_retraining(store, service, settings, only_if_new=False):
        promote(store, candidate, validate(store, candidate))
    return describe_shortfall(store, service)


def _now() -> dt.datetime:
    return dt.datetime.now(dt.UTC).replace(microsecond=0)


def _judge_unscored(is_first: bool, cause: str) -> Verdict:
    reason = f"it could not be scored ({cause})"
    return Verdict(is_first, f"it is the first model, though {reason}" if is_first else reason, {})


def _compare_with_champion(
    store: Store, candidate: Model, history: History, plan: ValidationPlan
) -> tuple[float, float]:
    current = store.read(lambda snapshot: read_current_model(snapshot, history.service))
    first_unseen = current.trained_until + dt.timedelta(1)
    if plan.end and first_unseen <= plan.end:
        plan = dataclasses.replace(plan, start=max(plan.start, first_unseen))
    else:
        log.info("The current model has trained on these days, so its settings are refitted.")
        current = fit_model(store, history.until(plan.start - dt.timedelta(1)), current.settings)
    challenger, champion = (backtest(m, history, plan).scores["mae"] for m in (candidate, current))
    return float(challenger.iloc[0]), float(champion.iloc[0])
