"""What the last retraining of each service decided, and what its last experiment scored."""

import datetime as dt
from typing import Any

import msgspec

from cabcast.forecasting.track_record.outcomes import Shortfall, find_shortfall
from cabcast.operations.notes import read_note, write_note
from cabcast.store import Store, paths
from cabcast.store.models import fingerprint_demand
from cabcast.store.snapshot import Snapshot


class Decision(msgspec.Struct, frozen=True):
    is_promoted: bool
    reason: str
    demand_fingerprint: str
    made_at: dt.datetime
    model_id: str | None = None  # the model that was current afterwards


class Experiment(msgspec.Struct, frozen=True):
    trained_until: dt.date
    validated_until: dt.date | None
    settings: dict[str, Any]
    scores: list[dict[str, float | None]]  # a row for each horizon
    made_at: dt.datetime


def record_decision(store: Store, service: str, decision: Decision) -> None:
    write_note(store, _locate(service, "last"), decision)


def read_decision(snapshot: Snapshot, service: str) -> Decision | None:
    return read_note(snapshot, _locate(service, "last"), Decision)


def record_experiment(store: Store, service: str, experiment: Experiment) -> None:
    write_note(store, _locate(service, "experiment"), experiment)


def read_experiment(snapshot: Snapshot, service: str) -> Experiment | None:
    return read_note(snapshot, _locate(service, "experiment"), Experiment)


def has_new_data(snapshot: Snapshot, service: str) -> bool:
    """Whether the demand is new to the stored models, and to the last candidate, refused or not."""
    if service not in snapshot.catalog.list_services():
        return False
    models = snapshot.catalog.services[service].models
    if not models:
        return True
    seen = {model.demand_fingerprint for model in models}
    if decision := read_decision(snapshot, service):
        seen.add(decision.demand_fingerprint)
    return fingerprint_demand(snapshot.catalog, service) not in seen


def claim_retraining(store: Store, service: str) -> bool:
    """Whether the service's forecasts have fallen behind seasonal naive on new days.

    Days count towards one retraining only, so one that does not help is not repeated at once.
    """
    path = _locate(service, "shortfall")
    shortfall, claimed = store.read(
        lambda snapshot: (find_shortfall(snapshot, service), read_note(snapshot, path, Shortfall))
    )
    if not shortfall or (claimed and shortfall.first_day <= claimed.last_day):
        return False
    write_note(store, path, shortfall)
    return True


def _locate(service: str, name: str) -> str:
    return paths.of_service("decisions", service, f"{name}.json")
