"""The folders in which trainings keep their rounds."""

import datetime as dt

from cabcast.filesystem import Location
from cabcast.store import paths

CHECKPOINT_LIFE = dt.timedelta(days=2)


def find_checkpoints(root: Location, service: str) -> Location:
    return root / paths.of_service(paths.CHECKPOINTS, service)


def prune_checkpoints(folder: Location) -> None:
    """Drop the old runs. A young one may belong to a training that is still under way."""
    now = dt.datetime.now(dt.UTC)
    for run in folder.children():
        mark = run / "first-seen.txt"
        if not mark.exists():
            mark.write_bytes(now.isoformat().encode())
        elif now - dt.datetime.fromisoformat(mark.read_bytes().decode()) >= CHECKPOINT_LIFE:
            run.remove()
