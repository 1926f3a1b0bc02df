"""The stored files that the page offers."""

import posixpath
import re
from dataclasses import dataclass

import pandas as pd

from cabcast.operations.pruning import ALERTS, FORECASTS, MOVES, NOWCASTS, ROSTERS, ZONE_TYPES
from cabcast.reporting.publishing import REPORTS
from cabcast.store import Store
from cabcast.store.artifacts import find_version_time, list_versions, read_newest
from cabcast.store.exported import read_exported_csv
from cabcast.store.snapshot import Snapshot

KINDS = {
    "report.html": REPORTS,
    "forecast.csv": FORECASTS,
    "roster.csv": ROSTERS,
    "nowcast.csv": NOWCASTS,
    "alerts.csv": ALERTS,
    "moves.csv": MOVES,
    "zone-types.csv": ZONE_TYPES,
}


@dataclass(frozen=True)
class OfferedFile:
    name: str  # to save it by, such as green-forecast-2024-03-01.csv
    content: bytes


def list_files(snapshot: Snapshot, service: str) -> list[str]:
    return [name for name, kind in KINDS.items() if list_versions(snapshot, kind, service)]


def read_newest_table(
    snapshot: Snapshot, kind: str, service: str, times: list[str]
) -> pd.DataFrame | None:
    content = read_newest(snapshot, kind, service)
    return None if content is None else read_exported_csv(content, times)


def read_file(store: Store, service: str, name: str) -> OfferedFile | None:
    """The newest of the service's files called `name` in KINDS."""

    def read(snapshot: Snapshot) -> OfferedFile | None:
        if name not in list_files(snapshot, service):
            return None
        path = list_versions(snapshot, KINDS[name], service)[-1]
        day, (stem, suffix) = find_version_time(path).date(), posixpath.splitext(name)
        owner = re.sub(r"\W+", "-", service).strip("-")
        return OfferedFile(f"{owner}-{stem}-{day}{suffix}", snapshot.read(path))

    return store.read(read)
