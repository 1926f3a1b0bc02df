"""What lies in the inbox, and where it goes from there."""

import time
from dataclasses import dataclass

from cabcast.filesystem import Location

DONE = "_done"
SET_ASIDE = "_set-aside"
# A file that has changed more recently than this may still be being copied in.
STILL_SECONDS = 5

_PASSED_OVER_PREFIXES = (".", "_", "~$")
_HADOOP_COPYING = "._copying_"
_UNFINISHED_SUFFIXES = (".part", ".partial", ".filepart", ".tmp", ".crdownload", _HADOOP_COPYING)


@dataclass(frozen=True)
class Drop:
    """A file, or a folder of them, as it was first seen."""

    path: Location
    state: list[tuple[float, int]]  # each file's modification time and size

    @property
    def has_changed(self) -> bool:
        return _read_state(self.path) != self.state

    def move(self, destination: str, stamp: str) -> Location | None:
        """Gives the new folder. A drop that was written again meanwhile stays for the next run."""
        if self.has_changed:
            return None
        folder = self.path.parent / destination / stamp
        self.path.replace(folder / self.path.name)
        return folder


def list_folders(inbox: Location) -> list[Location]:
    """The inbox itself, and each service's folder."""
    return [inbox, *(entry for entry in list_entries(inbox) if entry.is_folder())]


def list_entries(folder: Location) -> list[Location]:
    return [
        entry
        for entry in folder.children()
        if not entry.name.startswith(_PASSED_OVER_PREFIXES)
        and not entry.name.lower().endswith(_UNFINISHED_SUFFIXES)
    ]


def list_drops(inbox: Location, folder: Location) -> list[Drop]:
    return [
        Drop(entry, state)
        for entry in list_entries(folder)
        if (folder != inbox or not entry.is_folder()) and (state := _read_state(entry))
    ]


def keep_finished(drops: list[Drop]) -> list[Drop]:
    """Those that are not growing, oldest first."""
    if any(time.time() - changed < STILL_SECONDS for drop in drops for changed, _ in drop.state):
        time.sleep(STILL_SECONDS)
    return sorted((d for d in drops if not d.has_changed), key=lambda drop: max(drop.state))


def is_being_copied_to(inbox: Location) -> bool:
    """Whether a `hadoop fs -put` is under way."""
    entries = (entry for folder in list_folders(inbox) for entry in folder.children())
    return any(entry.name.lower().endswith(_HADOOP_COPYING) for entry in entries)


def _read_state(path: Location) -> list[tuple[float, int]]:
    if path.is_folder():
        return [state for child in path.children() for state in _read_state(child)]
    try:
        return [(path.modified(), path.size())]
    except FileNotFoundError:
        return []
