"""The folder where a fleet drops its files. A folder inside it names a service."""

import datetime as dt
import time
from dataclasses import dataclass
from pathlib import Path

import msgspec

from cabcast.api.sources import ingest
from cabcast.core.errors import CabcastError, OutageError
from cabcast.operations.notices import notify
from cabcast.store import Store
from cabcast.tables import ReadOptions

DONE = "_done"
SET_ASIDE = "_set-aside"
OPTIONS = "_options.json"
# A file that has changed more recently than this may still be being copied in.
STILL_SECONDS = 5

_PASSED_OVER_PREFIXES = (".", "_", "~$")
_UNFINISHED_SUFFIXES = (".part", ".partial", ".filepart", ".tmp", ".crdownload")


@dataclass(frozen=True)
class _Drop:
    """A file, or a folder of them, as it was first seen."""

    path: Path
    service: str | None
    state: list[tuple[float, int]]

    @property
    def has_changed(self) -> bool:
        return _read_state(self.path) != self.state


def empty_inbox(store: Store, inbox: Path) -> None:
    """Ingest each file, oldest first, and move it out of the way. A bad one stops no other."""
    stamp = dt.datetime.now(dt.UTC).strftime("%Y-%m-%dT%H%M%S.%fZ")
    refused = [drop for drop in _list_finished_drops(inbox) if _take(store, drop, stamp)]
    # Each gets a second try, since trips may have come just before the shapes that they need.
    for drop in refused:
        if (reason := _take(store, drop, stamp)) and (folder := _move(drop, SET_ASIDE, stamp)):
            with (folder / "_why.txt").open("a", errors="replace") as note:
                print(reason, file=note)
            notify(f"{drop.path.name} was set aside in {folder}. {reason}")


def _list_finished_drops(inbox: Path) -> list[_Drop]:
    drops = [
        _Drop(path, entry.name if entry.is_dir() else None, state)
        for entry in _list_entries(inbox)
        for path in (_list_entries(entry) if entry.is_dir() else [entry])
        if (state := _read_state(path))
    ]
    if any(time.time() - changed < STILL_SECONDS for drop in drops for changed, _ in drop.state):
        time.sleep(STILL_SECONDS)
    return sorted(
        (drop for drop in drops if not drop.has_changed), key=lambda drop: max(drop.state)
    )


def _list_entries(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.glob("*"))
        if not path.name.startswith(_PASSED_OVER_PREFIXES)
        and path.suffix.lower() not in _UNFINISHED_SUFFIXES
    ]


def _read_state(path: Path) -> list[tuple[float, int]]:
    statuses = (file.stat() for file in (path, *sorted(path.rglob("*"))) if file.is_file())
    return [(status.st_mtime, status.st_size) for status in statuses]


def _take(store: Store, drop: _Drop, stamp: str) -> str | None:
    """Why the drop was refused, if it was."""
    options = _read_options(drop.path.parent / OPTIONS)
    try:
        ingest(store, drop.path, service=drop.service, options=options)
    except OutageError:
        raise
    except CabcastError as error:
        return str(error)
    except PermissionError as error:
        if not Path(error.filename or "").is_relative_to(drop.path):
            raise
        return str(error)
    _move(drop, DONE, stamp)
    return None


def _read_options(file: Path) -> ReadOptions:
    try:
        return msgspec.json.decode(file.read_bytes(), type=ReadOptions)
    except FileNotFoundError:
        return ReadOptions()
    except msgspec.DecodeError as error:
        raise CabcastError(f'{file}: {error}. Write it as {{"zone": "area"}}.') from None


def _move(drop: _Drop, destination: str, stamp: str) -> Path | None:
    """Gives the new folder. A drop that was written again meanwhile stays for the next run."""
    if drop.has_changed:
        return None
    folder = drop.path.parent / destination / stamp
    folder.mkdir(parents=True, exist_ok=True)
    drop.path.rename(folder / drop.path.name)
    return folder
