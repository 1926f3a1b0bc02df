"""Versioned results of a service: forecasts, validations, zone types and reports."""

import datetime as dt
import io
import posixpath
from typing import TYPE_CHECKING

from cabcast.store import paths
from cabcast.store.snapshot import Change, Snapshot
from cabcast.store.store import Store

if TYPE_CHECKING:
    import pandas as pd

_STAMP = "%Y%m%dT%H%M%S%fZ"
# The apostrophe that keeps a spreadsheet from running a zone's id or name as a formula.
_FORMULA_GUARD = r"^'(?=[=+\-@])"


def name_version(suffix: str) -> str:
    """Names sort by age."""
    return dt.datetime.now(dt.UTC).strftime(_STAMP) + suffix


def find_version_time(path: str) -> dt.datetime:
    stamp = posixpath.basename(path).partition(".")[0]
    return dt.datetime.strptime(stamp, _STAMP).replace(tzinfo=dt.UTC)


def save_artifact(change: Change, kind: str, service: str, suffix: str, content: bytes) -> str:
    """Add a version, and give its path."""
    path = paths.of_service(kind, service, name_version(suffix))
    change.put(path, content)
    return path


def keep_artifact(store: Store, kind: str, service: str, suffix: str, content: bytes) -> None:
    """`save_artifact` for a command that only reads: see `Store.keep`."""
    path = paths.of_service(kind, service, name_version(suffix))
    store.keep(path, content, f"The {kind.removesuffix('s')}")


def list_versions(snapshot: Snapshot, kind: str, service: str) -> list[str]:
    """The paths, oldest first."""
    return snapshot.list_files(paths.of_service(kind, service))


def read_newest(snapshot: Snapshot, kind: str, service: str) -> bytes | None:
    versions = list_versions(snapshot, kind, service)
    return snapshot.read(versions[-1]) if versions else None


def read_exported_csv(content: bytes, times: list[str]) -> "pd.DataFrame":
    import pandas as pd

    labels = {f"{end}{label}": str for end in ("", "from_", "to_") for label in ("zone", "name")}
    labels["cab_id"] = str
    rows = pd.read_csv(io.BytesIO(content), dtype=labels, keep_default_na=False, parse_dates=times)
    return rows.replace(dict.fromkeys(labels, _FORMULA_GUARD), "", regex=True)
