"""Drops old results, so that a store that runs for years grows only by its data and its record."""

from cabcast.analytics.clustering.zone_types import ZONE_TYPES
from cabcast.forecasting.backtest.storage import VALIDATIONS
from cabcast.reporting.publishing import REPORTS
from cabcast.store import Store
from cabcast.store.artifacts import list_versions
from cabcast.store.checkpoints import find_checkpoints, prune_checkpoints
from cabcast.store.models import drop_model
from cabcast.store.snapshot import Change

FORECASTS = "forecasts"
NOWCASTS = "nowcasts"
ALERTS = "alerts"
MOVES = "moves"
ROSTERS = "rosters"

KEPT_MODELS = 6
KEPT_VERSIONS = {
    FORECASTS: 90,
    ROSTERS: 14,
    REPORTS: 3,
    VALIDATIONS: 12,
    ZONE_TYPES: 12,
    NOWCASTS: 96,
    ALERTS: 4,
    MOVES: 96,
}


def prune(store: Store, service: str) -> None:
    with store.writing() as change:
        _drop_old_models(change, service)
        for kind, kept in KEPT_VERSIONS.items():
            for path in list_versions(change, kind, service)[:-kept]:
                change.drop(path)
    prune_checkpoints(find_checkpoints(store.root, service))


def _drop_old_models(change: Change, service: str) -> None:
    entry = change.catalog.services[service]
    for model in entry.models[:-KEPT_MODELS]:
        if model.id not in (entry.current_model, entry.previous_model):
            drop_model(change, service, model)
