"""The results that unattended runs keep in the store, and how many versions of each."""

import io
import logging
import re
from dataclasses import dataclass

import pandas as pd

from cabcast.analytics.clustering.zone_types import ZONE_TYPES
from cabcast.forecasting.backtest.storage import VALIDATIONS
from cabcast.reporting.publishing import REPORTS
from cabcast.store import Store
from cabcast.store.artifacts import (
    find_version_time,
    list_versions,
    read_exported_csv,
    read_newest,
    save_artifact,
)
from cabcast.store.models import drop_model, find_checkpoints, prune_checkpoints
from cabcast.store.snapshot import Change, Snapshot
from cabcast.tables.export import write_csv

log = logging.getLogger(__name__)

KEPT_MODELS = 6


@dataclass(frozen=True)
class Result:
    kind: str  # its folder in the store
    kept_versions: int
    time_columns: tuple[str, ...] = ()

    def put(self, change: Change, service: str, table: pd.DataFrame) -> None:
        content = io.BytesIO()
        write_csv([table], content)
        path = save_artifact(change, self.kind, service, ".csv", content.getvalue())
        log.info("Writing %s", change.root / path)
        self.drop_old(change, service)

    def write(self, store: Store, service: str, table: pd.DataFrame) -> None:
        with store.writing() as change:
            self.put(change, service, table)

    def read(self, snapshot: Snapshot, service: str) -> pd.DataFrame | None:
        content = read_newest(snapshot, self.kind, service)
        return None if content is None else read_exported_csv(content, list(self.time_columns))

    def list_versions(self, snapshot: Snapshot, service: str) -> list[str]:
        return list_versions(snapshot, self.kind, service)

    def drop_old(self, change: Change, service: str) -> None:
        for path in self.list_versions(change, service)[: -self.kept_versions]:
            change.drop(path)


FORECAST = Result("forecasts", 90, ("date",))
ROSTER = Result("rosters", 14)
NOWCAST = Result("nowcasts", 96, ("time",))
ALERTS = Result("alerts", 4, ("start", "peak"))
MOVES = Result("moves", 96)
TYPES_OF_ZONES = Result(ZONE_TYPES, 12)
# What the page offers, by the name that each is served under.
FILES = {
    "report.html": Result(REPORTS, 3),
    "forecast.csv": FORECAST,
    "roster.csv": ROSTER,
    "nowcast.csv": NOWCAST,
    "alerts.csv": ALERTS,
    "moves.csv": MOVES,
    "zone-types.csv": TYPES_OF_ZONES,
}


def read_file(snapshot: Snapshot, service: str, name: str) -> tuple[str, bytes] | None:
    """The newest of one of FILES, and a name to save it by: green-forecast-2024-03-01.csv."""
    if name not in FILES or not (versions := FILES[name].list_versions(snapshot, service)):
        return None
    owner, day = re.sub(r"\W+", "-", service).strip("-"), find_version_time(versions[-1]).date()
    stem, suffix = name.split(".")
    return f"{owner}-{stem}-{day}.{suffix}", snapshot.read(versions[-1])


def prune(store: Store, service: str) -> None:
    """Drop what is old, so that a store that runs for years grows only by its data and record."""
    with store.writing() as change:
        entry = change.catalog.services[service]
        for model in entry.models[:-KEPT_MODELS]:
            if model.id not in (entry.current_model, entry.previous_model):
                drop_model(change, service, model)
        for result in (*FILES.values(), Result(VALIDATIONS, 12)):
            result.drop_old(change, service)
    prune_checkpoints(find_checkpoints(store.root, service))
