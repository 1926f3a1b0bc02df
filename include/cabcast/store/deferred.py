"""Files that a reader left for the writer who held the lock, so that neither had to wait."""

import xxhash

from cabcast.filesystem import Location
from cabcast.store import paths
from cabcast.store.snapshot import Change


def defer(root: Location, path: str, content: bytes) -> None:
    """The file's first line is the path at which it is to be published."""
    (root / paths.DEFERRED / _name(path.encode())).write_bytes(path.encode() + b"\n" + content)


def adopt_deferred(change: Change, adopted: list[Location]) -> None:
    """Put in the change those that are not yet `adopted`, and add them to that list."""
    for file in (change.root / paths.DEFERRED).children():
        if file.name.endswith(paths.DEFERRED) and file not in adopted:
            path, _, content = file.read_bytes().partition(b"\n")
            if file.name == _name(path):
                change.put(path.decode(), content)
                adopted.append(file)


def _name(path: bytes) -> str:
    return f"{xxhash.xxh3_64_hexdigest(path)}.{paths.DEFERRED}"
