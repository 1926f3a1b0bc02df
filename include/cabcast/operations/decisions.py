"""What the last retraining of each service decided."""

import datetime as dt

import msgspec

from cabcast.store import Store, paths
from cabcast.store.models import fingerprint_demand
from cabcast.store.snapshot import Snapshot


class Decision(msgspec.Struct, frozen=True):
    is_promoted: bool
    reason: str
    demand_fingerprint: str
    made_at: dt.datetime


def record_decision(store: Store, service: str, decision: Decision) -> None:
    with store.writing() as change:
        change.put(_locate(service), msgspec.json.encode(decision))


def read_decision(snapshot: Snapshot, service: str) -> Decision | None:
    path = _locate(service)
    return msgspec.json.decode(snapshot.read(path), type=Decision) if snapshot.holds(path) else None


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


def _locate(service: str) -> str:
    return paths.of_service("decisions", service, "last.json")
