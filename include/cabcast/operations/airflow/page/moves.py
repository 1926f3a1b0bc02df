"""The newest stored moves, as the page shows them."""

import datetime as dt
from dataclasses import dataclass

from cabcast.operations.airflow.page.files import read_newest_table
from cabcast.operations.moves import FRESH_MINUTES
from cabcast.operations.pruning import MOVES
from cabcast.reporting.moves import MovesView, describe_moves
from cabcast.store.artifacts import find_version_time, list_versions
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_map


@dataclass(frozen=True)
class NewestMoves:
    minutes_old: int
    view: MovesView | None  # None once they are too old to act on


def describe_newest_moves(snapshot: Snapshot, service: str) -> NewestMoves | None:
    rows = read_newest_table(snapshot, MOVES, service, [])
    if rows is None:
        return None
    age = dt.datetime.now(dt.UTC) - find_version_time(list_versions(snapshot, MOVES, service)[-1])
    minutes = age // dt.timedelta(minutes=1)
    if minutes >= FRESH_MINUTES:
        return NewestMoves(minutes, None)
    return NewestMoves(minutes, describe_moves(rows, read_service_map(snapshot, service)))
