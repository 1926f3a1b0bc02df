"""What in the inbox needs a person. It is read from the folders, and so is never stale."""

import datetime as dt
from contextlib import suppress

from cabcast.core.errors import CabcastError, OutageError
from cabcast.filesystem import Location
from cabcast.operations.inbox import drops
from cabcast.operations.inbox.options import read_options
from cabcast.operations.notices import notify
from cabcast.operations.problems import Problem
from cabcast.operations.wording import OPTIONS_FILE
from cabcast.store import Store

WHY = "_why.txt"
STAMP = "%Y-%m-%dT%H%M%S.%fZ"


def list_troubles(store: Store, inbox: Location) -> list[Problem]:
    problems = []
    for folder in drops.list_folders(inbox):
        try:
            problems += _list_set_aside(inbox, folder)
            read_options(store, folder)
        except OutageError:
            raise
        except (CabcastError, OSError) as error:
            problems.append(describe_waiting_folder(inbox, folder, error))
    return problems


def describe_waiting_folder(inbox: Location, folder: Location, error: Exception) -> Problem:
    culprit = folder / OPTIONS_FILE if isinstance(error, CabcastError) else folder
    cause = str(error).rstrip(".")
    return Problem(name_in(inbox, culprit), f"{cause}. The folder's files wait until it is mended.")


def report(problem: Problem) -> None:
    notify(f"{problem.subject} is not loaded. {problem.text}")


def stamp() -> str:
    return dt.datetime.now(dt.UTC).strftime(STAMP)


def set_aside(inbox: Location, drop: drops.Drop, reason: str) -> Problem | None:
    """None if the file was written again meanwhile, and so stays."""
    if not (folder := drop.move(drops.SET_ASIDE, stamp())):
        return None
    (folder / WHY).write_bytes(f"{reason}\n".encode(errors="replace"))
    return describe_set_aside(inbox, folder / drop.path.name, reason)


def describe_set_aside(inbox: Location, file: Location, reason: str) -> Problem:
    """`file` is where it lies now, in FOLDER/_set-aside/STAMP."""
    since = None
    with suppress(ValueError):
        since = dt.datetime.strptime(file.parent.name, STAMP).replace(tzinfo=dt.UTC)
    return Problem(
        name_in(inbox, file.parent.parent.parent / file.name),
        f"{reason} It was set aside in `{name_in(inbox, file.parent)}`. Mend the cause and move "
        "it back, or delete it.".lstrip(),
        since,
    )


def name_in(inbox: Location, path: Location) -> str:
    return str(path.path.relative_to(inbox.path))


def _list_set_aside(inbox: Location, folder: Location) -> list[Problem]:
    problems = []
    for batch in (folder / drops.SET_ASIDE).children():
        for file in drops.list_entries(batch):
            reason = ""
            with suppress(FileNotFoundError):
                reason = (batch / WHY).read_bytes().decode(errors="replace").strip()
            problems.append(describe_set_aside(inbox, file, reason))
    return problems
