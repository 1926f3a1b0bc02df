"""`train` and `validate`."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cabcast.api.wording import Frames, refuse_for_store
from cabcast.core.dates import DateLike, parse_date
from cabcast.core.wording import speaking
from cabcast.engine import choose_engine
from cabcast.forecasting.backtest.plan import ValidationPlan
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.forecasting.backtest.storage import VALIDATIONS, pack_validation
from cabcast.forecasting.effects.events import needs_hours
from cabcast.forecasting.intraday import registry
from cabcast.forecasting.registry import (
    fit_model,
    open_checkpoints,
    publish_model,
    read_training_input,
)
from cabcast.forecasting.settings import TrainingSettings as Settings
from cabcast.planning.outlook import Request, as_list
from cabcast.planning.validating import Trial
from cabcast.store import Store, StoreLike, open_store, side_tables
from cabcast.store.artifacts import keep_artifact
from cabcast.store.catalog import ModelEntry
from cabcast.store.dataset import Dataset, read_dataset
from cabcast.store.history import read_fine_demand
from cabcast.store.snapshot import Snapshot
from cabcast.store.store import is_frame
from cabcast.tables import ReadOptions, TableSource

if TYPE_CHECKING:
    from cabcast.ingestion.frames.reading import FrameData

log = logging.getLogger(__name__)


def train(
    store: StoreLike = None,
    *,
    service: str | None = None,
    until: DateLike | None = None,
    engine: str | None = None,
    model: str = Settings.model,
    workers: int = Settings.workers,
    rounds: int = Settings.rounds,
    sample: float = Settings.sample,
    combine: str = Settings.combine,
    seed: int = Settings.seed,
) -> ModelEntry:
    """Train on the days up to and including `until`; store the model and make it current.

    If the demand is fresh, the network for the next hours is trained too.
    """
    store, chosen = open_store(store), Settings(workers, rounds, sample, combine, seed, model)
    service = store.choose_service(service)
    history, fingerprint = store.read(lambda snapshot: read_training_input(snapshot, service))
    if until is not None:
        history = history.until(parse_date(until))
    fitted = fit_model(store, history, chosen, engine)
    entry = publish_model(store, service, fitted, fingerprint, asdict(fitted.held_out))
    registry.train_if_fresh(store, service, engine)
    return entry


def validate(
    store: "StoreLike | pd.DataFrame" = None,
    *,
    start: DateLike,
    end: DateLike | None = None,
    horizons: int | Sequence[int] = ValidationPlan.horizons,
    gap: int = 0,
    every: str | None = None,
    leads: int | Sequence[int] = (),
    by_round: bool = False,
    by: "TableSource | None" = None,
    shifts: str | Sequence[str] | None = None,
    against: "TableSource | None" = None,
    options: ReadOptions | None = None,
    service: str | None = None,
    holidays: "str | TableSource | None" = None,
    timezone: str | None = None,
    model: str = Settings.model,
    workers: int = Settings.workers,
    rounds: int = Settings.rounds,
    sample: float = Settings.sample,
    combine: str = Settings.combine,
    seed: int = Settings.seed,
    engine: str | None = None,
) -> Validation:
    """Train on the days before `start`, then forecast and score the rest.

    The current model stays as it is. A daily validation of all rows is kept for the report.
    `by_round` also scores the network as it stood after each round of training.
    `by` and `shifts` are as in `forecast`. With `leads`, or `every` 15min or 30min, the next hours
    are scored instead: from every step, the forecast so many steps on.
    `against` is somebody else's forecasts. Both are then scored on the rows that it has.

    A DataFrame may stand in for the store, with `holidays` and `timezone` as in `fit`.
    """
    plan = ValidationPlan(parse_date(start), parse_date(end), tuple(as_list(horizons)), gap)
    request = Request(every=every, by=by, shifts=shifts, options=options)
    settings = Settings(workers, rounds, sample, combine, seed, model)
    trial = Trial(plan, request, settings, as_list(leads), by_round, against)
    if is_frame(store):
        from cabcast.ingestion.frames.reading import describe_frame, read_frame

        with speaking(Frames):
            found = read_frame(store, describe_frame(options, timezone, holidays, service))
            return _validate_frame(found, trial, engine)
    refuse_for_store(Settings(), holidays=holidays, timezone=timezone)
    store = open_store(store)
    service, runner = store.choose_service(service), choose_engine(engine, store.root)
    data = store.read(lambda snapshot: _read_scored(snapshot, service, trial))
    with open_checkpoints(store, service, runner) as checkpoints:
        validation = trial.run(data, runner, checkpoints)
    if request.is_by_zone and request.period == "day" and not trial.is_by_lead and against is None:
        unnamed = replace(validation, forecasts=validation.forecasts.drop(columns="name"))
        content = pack_validation(unnamed, plan, data.history, model)
        keep_artifact(store, VALIDATIONS, service, ".zip", content)
    return validation


def _read_scored(snapshot: Snapshot, service: str, trial: Trial) -> Dataset:
    start = trial.plan.start
    if not trial.is_by_lead:
        hourly = trial.request.spans.is_hourly or needs_hours(side_tables.read_events(snapshot))
        return read_dataset(snapshot, service, hourly, start=start)
    step = registry.choose_step(snapshot.catalog, service, trial.request.every)
    data = read_dataset(snapshot, service, False, start=start)
    registry.check_steps(data.history, step)
    memory = np.timedelta64(registry.LONG_MEMORY_DAYS, "D")
    first_day = min(np.datetime64(start), data.history.days[-1]) - memory
    return replace(data, fine=read_fine_demand(snapshot, service, step, first_day))


def _validate_frame(found: "FrameData", trial: Trial, engine: str | None) -> Validation:
    from cabcast.planning.fitted import adapt_request, choose_steps

    data, labels = found.data, found.labels
    if names := [covariate.name for covariate in data.history.covariates]:
        log.warning("Each forecast is given the true %s of its days.", ", ".join(names))
    trial = replace(trial, request=adapt_request(trial.request, labels, not trial.is_by_lead))
    if trial.is_by_lead:
        data = replace(data, fine=choose_steps(data, trial.request.every))
    against: Any = labels.name_zones(trial.against) if labels else trial.against
    with (runner := choose_engine(engine or "local", Store().root)).scratch() as checkpoints:
        result = replace(trial, against=against).run(data, runner, checkpoints)
    return replace(result, forecasts=labels.relabel(result.forecasts)) if labels else result
