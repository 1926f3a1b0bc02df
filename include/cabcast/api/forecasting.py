"""`train`, `models`, `validate` and `forecast`."""

import dataclasses
import datetime as dt
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from cabcast.api.dates import DateLike, parse_date
from cabcast.errors import CabcastError
from cabcast.files import Location
from cabcast.history import History
from cabcast.jobs import Engine, choose_engine
from cabcast.model import forecasting, training
from cabcast.model.settings import TrainingSettings
from cabcast.model.trained import Model
from cabcast.store import Store, StoreLike, open_store
from cabcast.store.catalog import ModelEntry
from cabcast.store.checkpoints import find_checkpoints, prune_checkpoints
from cabcast.store.history import read_history
from cabcast.store.models import add_model, find_current_model, fingerprint_demand, use_model
from cabcast.store.shelves import shelve
from cabcast.store.snapshot import Snapshot
from cabcast.validation import backtesting
from cabcast.validation.plan import ValidationPlan
from cabcast.validation.result import Validation
from cabcast.validation.storage import VALIDATIONS, pack_validation

log = logging.getLogger(__name__)

_OLD_DATA_DAYS = 365


def train(
    store: StoreLike = None,
    *,
    service: str | None = None,
    until: DateLike | None = None,
    engine: str | None = None,
    **settings: Any,
) -> ModelEntry:
    """Train on the days up to and including `until`; store the model and make it current.

    `settings` are those of `TrainingSettings`: workers, rounds, sample, combine and seed.
    """
    store, chosen = open_store(store), TrainingSettings(**settings)
    service = store.choose_service(service)
    history, fingerprint = store.read(lambda snapshot: read_training_input(snapshot, service))
    if until is not None:
        history = history.until(parse_date(until))
    model = fit_model(store, history, chosen, engine)
    return publish_model(store, service, model, fingerprint, dataclasses.asdict(model.held_out))


def read_training_input(snapshot: Snapshot, service: str) -> tuple[History, str]:
    """The daily history, and the fingerprint of that same demand."""
    history = read_history(snapshot, service, hourly=False)
    return history, fingerprint_demand(snapshot.catalog, service)


def fit_model(
    store: Store, history: History, settings: TrainingSettings, engine: str | None = None
) -> Model:
    """Train with the store's checkpoints, and publish nothing."""
    runner = choose_engine(engine, store.root)
    with open_checkpoints(store, history.service, runner) as checkpoints:
        return training.train(history, settings, runner, checkpoints)


def publish_model(
    store: Store, service: str, model: Model, demand_fingerprint: str, scores: dict[str, float]
) -> ModelEntry:
    """Store a model and make it current, in one step."""
    with store.writing() as change:
        entry = add_model(
            change,
            service,
            model.to_bytes(),
            trained_until=model.trained_until,
            demand_fingerprint=demand_fingerprint,
            settings=dataclasses.asdict(model.settings),
            scores={name: float(score) for name, score in scores.items() if np.isfinite(score)},
        )
    log.info("Model %s of %s, trained until %s, is current", entry.id, service, entry.trained_until)
    return entry


def models(
    store: StoreLike = None, *, service: str | None = None, use: str | int | None = None
) -> pd.DataFrame:
    """The stored models with their held-out scores, after making model `use` current if given."""
    store = open_store(store)
    service = store.choose_service(service)
    if use is not None:
        with store.writing() as change:
            use_model(change, service, str(use))
        log.info("Model %s of %s is current", use, service)
    entry = store.catalog().services[service]
    if not entry.models:
        raise _lack_model(service)
    return pd.DataFrame(
        {
            "id": int(model.id),
            "current": model.id == entry.current_model,
            "trained_until": model.trained_until,
            **{name: round(score, 2) for name, score in model.scores.items()},
            **model.settings,
            "created_utc": model.created_at.replace(tzinfo=None),
        }
        for model in entry.models
    )


def validate(
    store: StoreLike = None,
    *,
    start: DateLike,
    end: DateLike | None = None,
    horizons: Sequence[int] = ValidationPlan.horizons,
    gap: int = 0,
    every: str = "day",
    service: str | None = None,
    engine: str | None = None,
    **settings: Any,
) -> Validation:
    """Train on the days before `start`, then forecast and score the rest.

    The current model stays as it is. A daily validation is kept for the report.
    """
    store, chosen = open_store(store), TrainingSettings(**settings)
    service = store.choose_service(service)
    plan = ValidationPlan(parse_date(start), parse_date(end), tuple(horizons), gap, every)
    history = store.history(service, hourly=every == "hour")
    runner = choose_engine(engine, store.root)
    with open_checkpoints(store, service, runner) as checkpoints:
        validation = backtesting.validate(history, plan, chosen, runner, checkpoints)
    if every == "day":
        shelve_validation(store, service, validation, plan)
    return validation


def shelve_validation(
    store: Store, service: str, validation: Validation, plan: ValidationPlan
) -> None:
    with store.writing() as change:
        shelve(change, VALIDATIONS, service, ".zip", pack_validation(validation, plan))


def forecast(
    store: StoreLike = None,
    *,
    service: str | None = None,
    start: DateLike | None = None,
    days: int = 7,
    every: str = "day",
    total: bool = False,
) -> pd.DataFrame:
    """Pickups with 80% and 95% bands, from the current model and the newest demand."""
    store = open_store(store)
    service = store.choose_service(service)
    model, history, today = store.read(
        lambda snapshot: (
            read_current_model(snapshot, service),
            read_history(snapshot, service, hourly=every == "hour"),
            snapshot.catalog.city.today(),
        )
    )
    first_day = parse_date(start) or choose_start(history, today)
    table = forecasting.forecast(model, history, first_day, days, every, total)
    last_known = find_last_known_day(history.until(first_day - dt.timedelta(1)))
    lead = (first_day - last_known).days
    ahead = f"{lead} to {lead + days - 1} days" if days > 1 else f"{lead} day" + "s" * (lead > 1)
    log.info("From %s: %s ahead of the demand, which is known to %s", first_day, ahead, last_known)
    return table


def choose_start(history: History, today: dt.date) -> dt.date:
    """Today, or the day after the data if that is later or the data is over a year old."""
    last_known = find_last_known_day(history)
    is_current = 0 < (today - last_known).days <= _OLD_DATA_DAYS
    return today if is_current else last_known + dt.timedelta(1)


def find_last_known_day(history: History) -> dt.date:
    known = history.known_days
    if not len(known):
        raise CabcastError(
            f"{history.service} has no whole day of demand to forecast from. Ingest more days, "
            "or choose a later --start."
        )
    return known[-1].item()


def read_current_model(snapshot: Snapshot, service: str) -> Model:
    entry = find_current_model(snapshot.catalog, service)
    if entry is None:
        raise _lack_model(service)
    return Model.from_bytes(snapshot.read(entry.path))


@contextmanager
def open_checkpoints(store: Store, service: str, engine: Engine) -> Iterator[Location]:
    """The store's own folder, so that a killed run resumes, unless the tasks cannot reach it."""
    folder = find_checkpoints(store.root, service)
    if engine.can_read(folder):
        yield folder
        prune_checkpoints(folder)
    else:
        with engine.scratch() as scratch:
            yield scratch


def _lack_model(service: str) -> CabcastError:
    return CabcastError(f"{service} has no model yet. Make one with `cabcast train`.")
