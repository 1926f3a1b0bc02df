"""Drops old results, so that a store that runs for years grows only by its data."""

import datetime as dt

from cabcast.api.reports import REPORTS
from cabcast.files import Location
from cabcast.store import Store, paths
from cabcast.store.shelves import list_versions
from cabcast.store.snapshot import Change
from cabcast.validation.storage import VALIDATIONS

FORECASTS = "forecasts"
ZONE_TYPES = "zone-types"

KEPT_MODELS = 6
KEPT_VERSIONS = {FORECASTS: 90, REPORTS: 3, VALIDATIONS: 12, ZONE_TYPES: 12}
CHECKPOINT_LIFE = dt.timedelta(days=2)


def prune(store: Store, service: str) -> None:
    with store.writing() as change:
        _drop_old_models(change, service)
        for shelf, kept in KEPT_VERSIONS.items():
            for path in list_versions(change, shelf, service)[:-kept]:
                change.drop(path)
    for folder in (store.root / paths.of_service(paths.CHECKPOINTS, service)).children():
        if _measure_age(folder) >= CHECKPOINT_LIFE:
            folder.remove()


def _drop_old_models(change: Change, service: str) -> None:
    entry = change.catalog.services[service]
    for model in entry.models[:-KEPT_MODELS]:
        if model.id not in (entry.current_model, entry.previous_model):
            entry.models.remove(model)
            change.drop(model.path)


def _measure_age(checkpoint: Location) -> dt.timedelta:
    """Since pruning first saw it. A young one may belong to a training that is still running."""
    mark, now = checkpoint / "first-seen.txt", dt.datetime.now(dt.UTC)
    if not mark.exists():
        mark.write_bytes(now.isoformat().encode())
    return now - dt.datetime.fromisoformat(mark.read_bytes().decode())
