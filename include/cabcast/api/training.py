"""`train`."""

import dataclasses
from typing import Any

from cabcast.core.dates import DateLike, parse_date
from cabcast.forecasting.intraday.registry import train_if_fresh
from cabcast.forecasting.registry import (
    fit_model,
    publish_model,
    read_training_input,
)
from cabcast.forecasting.settings import TrainingSettings
from cabcast.store import StoreLike, open_store
from cabcast.store.catalog import ModelEntry


def train(
    store: StoreLike = None,
    *,
    service: str | None = None,
    until: DateLike | None = None,
    engine: str | None = None,
    **settings: Any,
) -> ModelEntry:
    """Train on the days up to and including `until`; store the model and make it current.

    `settings` are those of `TrainingSettings`: model, workers, rounds, sample, combine and seed.
    If the demand is fresh, the network for the next hours is trained too.
    """
    store, chosen = open_store(store), TrainingSettings(**settings)
    service = store.choose_service(service)
    history, fingerprint = store.read(lambda snapshot: read_training_input(snapshot, service))
    if until is not None:
        history = history.until(parse_date(until))
    model = fit_model(store, history, chosen, engine)
    entry = publish_model(store, service, model, fingerprint, dataclasses.asdict(model.held_out))
    train_if_fresh(store, service, engine)
    return entry
