"""Versioned results of a service: forecasts, validations, zone types and reports."""

import datetime as dt

from cabcast.store import paths
from cabcast.store.snapshot import Change, Snapshot


def save_artifact(change: Change, kind: str, service: str, suffix: str, content: bytes) -> str:
    """Add a version, named so that names sort by age, and give its path."""
    stamp = dt.datetime.now(dt.UTC).strftime("%Y%m%dT%H%M%S%fZ")
    path = paths.of_service(kind, service, stamp + suffix)
    change.put(path, content)
    return path


def list_versions(snapshot: Snapshot, kind: str, service: str) -> list[str]:
    """The paths, oldest first."""
    return snapshot.list_files(paths.of_service(kind, service))


def read_newest(snapshot: Snapshot, kind: str, service: str) -> bytes | None:
    versions = list_versions(snapshot, kind, service)
    return snapshot.read(versions[-1]) if versions else None
