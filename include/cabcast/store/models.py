"""Stored models, which of them is current, and the checkpoints of their training."""

import datetime as dt
import os
import uuid
from typing import Any

import xxhash

from cabcast.core.errors import CabcastError
from cabcast.core.wording import advise, command
from cabcast.filesystem import Location, locate
from cabcast.filesystem.scratch import open_process_folder
from cabcast.store import paths
from cabcast.store.catalog import Catalog, ModelEntry
from cabcast.store.snapshot import Change

CHECKPOINT_LIFE = dt.timedelta(days=2)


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


def find_checkpoints(root: Location, service: str) -> Location:
    """In the store or, if that cannot be written, in a folder that ends with the process."""
    name = paths.of_service(paths.CHECKPOINTS, service)
    probe = root / name / uuid.uuid4().hex
    try:
        probe.write_bytes(b"")
        probe.remove()
    except OSError:
        return locate(open_process_folder(os.getpid())) / name
    return root / name


def prune_checkpoints(folder: Location) -> None:
    """Drop the old runs. A young one may belong to a training that is still under way."""
    now = dt.datetime.now(dt.UTC)
    for run in (each for each in folder.children() if each.is_folder()):
        mark = run / "first-seen.txt"
        if not mark.exists():
            mark.write_bytes(now.isoformat().encode())
        elif now - dt.datetime.fromisoformat(mark.read_bytes().decode()) >= CHECKPOINT_LIFE:
            run.remove()
