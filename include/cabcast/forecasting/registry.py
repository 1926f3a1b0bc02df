"""Models in a store: training with its checkpoints, publishing, and reading the current one."""

import dataclasses
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.wording import advise, command
from cabcast.engine import Engine, choose_engine
from cabcast.filesystem import Location
from cabcast.forecasting.model import Model
from cabcast.forecasting.settings import TrainingSettings
from cabcast.store import Store
from cabcast.store.catalog import ModelEntry
from cabcast.store.history import read_history
from cabcast.store.models import (
    add_model,
    find_checkpoints,
    find_current_model,
    fingerprint_demand,
    prune_checkpoints,
)
from cabcast.store.snapshot import Snapshot

log = logging.getLogger(__name__)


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
        return Model.fit(history, settings, runner, checkpoints)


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


def read_current_model(snapshot: Snapshot, service: str) -> Model:
    entry = find_current_model(snapshot.catalog, service)
    if entry is None:
        raise explain_no_model(service)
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


def explain_no_model(service: str) -> CabcastError:
    return CabcastError(
        f"{service} has no model yet. Make one {advise('with train', 'with ' + command('train'))}."
    )
