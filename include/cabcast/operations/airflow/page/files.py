"""The stored files that the page offers."""

import posixpath
import re
from dataclasses import dataclass

from cabcast.operations.pruning import FORECASTS, ZONE_TYPES
from cabcast.reporting.publishing import REPORTS
from cabcast.store import Store
from cabcast.store.artifacts import list_versions
from cabcast.store.snapshot import Snapshot

KINDS = {"report.html": REPORTS, "forecast.csv": FORECASTS, "zone-types.csv": ZONE_TYPES}


@dataclass(frozen=True)
class OfferedFile:
    name: str  # to save it by, such as green-forecast-2024-03-01.csv
    content: bytes


def list_files(snapshot: Snapshot, service: str) -> list[str]:
    return [name for name, kind in KINDS.items() if list_versions(snapshot, kind, service)]


def read_file(store: Store, service: str, name: str) -> OfferedFile | None:
    """The newest of the service's files called `name` in KINDS."""

    def read(snapshot: Snapshot) -> OfferedFile | None:
        if name not in list_files(snapshot, service):
            return None
        path = list_versions(snapshot, KINDS[name], service)[-1]
        stamp, (stem, suffix) = posixpath.basename(path), posixpath.splitext(name)
        owner = re.sub(r"\W+", "-", service).strip("-")
        day = f"{stamp[:4]}-{stamp[4:6]}-{stamp[6:8]}"
        return OfferedFile(f"{owner}-{stem}-{day}{suffix}", snapshot.read(path))

    return store.read(read)
