"""Small JSON notes that unattended runs keep in the store, for each other and for the page."""

from typing import TypeVar

import msgspec

from cabcast.store import Store
from cabcast.store.snapshot import Snapshot

Note = TypeVar("Note")


def read_note(snapshot: Snapshot, path: str, kind: type[Note]) -> Note | None:
    return msgspec.json.decode(snapshot.read(path), type=kind) if snapshot.holds(path) else None


def write_note(store: Store, path: str, note: object) -> None:
    with store.writing() as change:
        change.put(path, msgspec.json.encode(note))
