"""The newest stored moves, as the page shows them."""

from dataclasses import dataclass

from cabcast.operations.airflow.page.files import read_newest_table
from cabcast.operations.moves import MovesOrigin, read_moves_origin
from cabcast.operations.pruning import MOVES
from cabcast.reporting.moves import MovesView, describe_moves
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_map


@dataclass(frozen=True)
class NewestMoves:
    origin: MovesOrigin
    view: MovesView | None  # None once they are too old to act on


def describe_newest_moves(snapshot: Snapshot, service: str) -> NewestMoves | None:
    origin = read_moves_origin(snapshot, service)
    if origin is None:
        return None
    rows = read_newest_table(snapshot, MOVES, service, []) if origin.is_fresh else None
    view = None if rows is None else describe_moves(rows, read_service_map(snapshot, service))
    return NewestMoves(origin, view)
