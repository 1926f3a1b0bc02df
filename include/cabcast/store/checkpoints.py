"""The folders in which trainings keep their rounds."""

import datetime as dt
import os
import uuid

from cabcast.filesystem import Location, locate
from cabcast.filesystem.scratch import open_process_folder
from cabcast.store import paths

CHECKPOINT_LIFE = dt.timedelta(days=2)


def find_checkpoints(root: Location, service: str) -> Location:
    """In the store or, if that cannot be written, in a folder that ends with the process."""
    name = paths.of_service(paths.CHECKPOINTS, service)
    probe = root / name / uuid.uuid4().hex
    try:
        probe.write_bytes(b"")
        probe.remove()
    except OSError:
        return locate(open_process_folder(os.getpid())) / name
    return root / name


def prune_checkpoints(folder: Location) -> None:
    """Drop the old runs. A young one may belong to a training that is still under way."""
    now = dt.datetime.now(dt.UTC)
    for run in (each for each in folder.children() if each.is_folder()):
        mark = run / "first-seen.txt"
        if not mark.exists():
            mark.write_bytes(now.isoformat().encode())
        elif now - dt.datetime.fromisoformat(mark.read_bytes().decode()) >= CHECKPOINT_LIFE:
            run.remove()
