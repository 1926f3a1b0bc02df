"""Stored models, and which of them is current."""

import datetime as dt
from typing import Any

import xxhash

from cabcast.core.errors import CabcastError
from cabcast.core.wording import advise, command
from cabcast.store import paths
from cabcast.store.catalog import Catalog, ModelEntry
from cabcast.store.snapshot import Change


def fingerprint_demand(catalog: Catalog, service: str) -> str:
    """Changes when, and only when, the service's daily demand does."""
    entry = catalog.services[service]
    state = (catalog.checksums[paths.daily(service)], entry.covered, entry.unseen)
    return xxhash.xxh3_64_hexdigest(repr(state).encode())


def add_model(
    change: Change,
    service: str,
    content: bytes,
    *,
    trained_until: dt.date,
    demand_fingerprint: str,
    settings: dict[str, Any],
    scores: dict[str, float],
) -> ModelEntry:
    """Store a model and make it current."""
    entry = change.catalog.services[service]
    entry.models_made += 1
    model_id = str(entry.models_made)
    model = ModelEntry(
        id=model_id,
        path=paths.of_service("models", service, f"{model_id}.model"),
        trained_until=trained_until,
        demand_fingerprint=demand_fingerprint,
        settings=settings,
        scores=scores,
        created_at=dt.datetime.now(dt.UTC).replace(microsecond=0),
    )
    change.put(model.path, content)
    entry.models.append(model)
    use_model(change, service, model_id)
    return model


def locate_intraday(model: ModelEntry, step_seconds: int) -> str:
    """The file of the model's network for the next hours, which it may not have yet."""
    return f"{model.path}.{step_seconds // 60}min"


def drop_model(change: Change, service: str, model: ModelEntry) -> None:
    """With its networks for the next hours."""
    change.catalog.services[service].models.remove(model)
    for path in change.list_files(paths.of_service("models", service)):
        if path.startswith(model.path):
            change.drop(path)


def use_model(change: Change, service: str, model_id: str) -> None:
    entry = change.catalog.services[service]
    known = [model.id for model in entry.models]
    if model_id not in known:
        choice = (
            f"Choose from {', '.join(known)}."
            if known
            else f"Make one {advise('with train', 'with ' + command('train'))}."
        )
        raise CabcastError(f"{service} has no model {model_id!r}. {choice}")
    if model_id != entry.current_model:
        entry.previous_model, entry.current_model = entry.current_model, model_id


def find_current_model(catalog: Catalog, service: str) -> ModelEntry | None:
    entry = catalog.services[service]
    return next((model for model in entry.models if model.id == entry.current_model), None)
