"""Reading and changing a store's files so that a reader sees the old or the new, never half.

A writer puts its files in `pending/`, named by checksum, and then replaces the catalog. That one
step publishes them. It then moves them to their usual names, where other tools look for them.
If it dies before that, readers find them in `pending/`, and the next writer finishes the move.
"""

import contextlib
import re

import msgspec
import xxhash

from cabcast.core.errors import CabcastError, OutageError
from cabcast.filesystem import Location
from cabcast.filesystem.location import PARTIAL_PREFIX
from cabcast.store import paths
from cabcast.store.catalog import Catalog, decode_catalog, encode_catalog
from cabcast.store.migration import migrate

_DROPPED, _INTENT = "dropped.json", "intent.txt"
_PENDING_NAME = re.compile(
    rf"[0-9a-f]{{32}}-[0-9a-f]{{16}}|{_DROPPED}|{_INTENT}|{PARTIAL_PREFIX}.*"
)


class DamagedFileError(OutageError):
    """A stored file is not what the catalog says: damaged, or changed since it was consulted."""

    def __init__(self, file: Location) -> None:
        super().__init__(
            f"{file} is damaged or missing. Restore it from a backup, or run `cabcast repair`, "
            "which rebuilds what it can and names what to load again."
        )


def take_checksum(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def read_catalog(root: Location, name: str = paths.CATALOG) -> Catalog:
    """The catalog; an empty one where nothing has been stored yet."""
    file = root / name
    try:
        return migrate(decode_catalog(file.read_bytes(), str(root)))
    except NotADirectoryError:
        raise CabcastError(f"{root} is not a folder, so it cannot be a store.") from None
    except FileNotFoundError:
        if not (root / paths.CATALOG_COPY).exists():
            return Catalog()
        if file.exists():
            return read_catalog(root, name)  # The first writer has just finished.
    except (msgspec.DecodeError, UnicodeDecodeError):
        pass
    raise DamagedFileError(file)


class Snapshot:
    """The store as one catalog describes it."""

    def __init__(self, root: Location, catalog_name: str = paths.CATALOG) -> None:
        self.root = root
        self.catalog = read_catalog(root, catalog_name)

    def holds(self, path: str) -> bool:
        return path in self.catalog.checksums

    def list_files(self, folder: str) -> list[str]:
        return sorted(path for path in self.catalog.checksums if path.startswith(f"{folder}/"))

    def read(self, path: str) -> bytes:
        checksum = self.catalog.checksums[path]
        usual = self.root / path
        # The usual name is tried twice because a writer may move the file between the tries.
        for file in (usual, self.root / paths.PENDING / _pending_name(path, checksum), usual):
            with contextlib.suppress(FileNotFoundError):
                content = file.read_bytes()
                if take_checksum(content) == checksum:
                    return content
        raise DamagedFileError(usual)


class Change(Snapshot):
    """A snapshot being edited under the store's lock. It reads its own writes."""

    def __init__(self, root: Location) -> None:
        super().__init__(root)
        self._published = decode_catalog(encode_catalog(self.catalog), str(root))
        self.label = ""  # for a command that must not do its work twice
        self.finished = self._finish_copy()  # the label of a killed change that was published
        self._settle(self._published)

    def put(self, path: str, content: bytes) -> None:
        checksum = take_checksum(content)
        (self.root / paths.PENDING / _pending_name(path, checksum)).write_bytes(content)
        self.catalog.checksums[path] = checksum

    def drop(self, path: str) -> None:
        self.catalog.checksums.pop(path, None)

    def publish(self) -> None:
        if self.catalog != self._published:
            dropped = sorted(self._published.checksums.keys() - self.catalog.checksums.keys())
            content = encode_catalog(self.catalog)
            intent = f"{take_checksum(content)} {self.label}".encode(errors="surrogateescape")
            (self.root / paths.PENDING / _INTENT).write_bytes(intent)
            if dropped:
                (self.root / paths.PENDING / _DROPPED).write_bytes(msgspec.json.encode(dropped))
            (self.root / paths.CATALOG).write_bytes(content)
            (self.root / paths.CATALOG_COPY).write_bytes(content)
        self._settle(self.catalog)

    def abandon(self) -> None:
        # The catalog is read again because the failure may have come after it was replaced.
        self._settle(read_catalog(self.root))

    def _finish_copy(self) -> str | None:
        intent, catalog = self.root / paths.PENDING / _INTENT, self.root / paths.CATALOG
        if not (intent.exists() and catalog.exists()):
            return None
        checksum, _, label = intent.read_bytes().decode(errors="surrogateescape").partition(" ")
        if checksum != take_checksum(catalog.read_bytes()):
            return None
        catalog.copy_to(self.root / paths.CATALOG_COPY)
        return label

    def _settle(self, catalog: Catalog) -> None:
        """Make the files under their usual names agree with the published catalog."""
        pending = self.root / paths.PENDING
        waiting = {file.name for file in pending.children()}
        if waiting:
            for path, checksum in catalog.checksums.items():
                if (name := _pending_name(path, checksum)) in waiting:
                    (pending / name).replace(self.root / path)
        if _DROPPED in waiting:
            for path in msgspec.json.decode((pending / _DROPPED).read_bytes()):
                if path not in catalog.checksums:
                    (self.root / path).remove()
        if others := {name for name in waiting if not _PENDING_NAME.fullmatch(name)}:
            # The store was made in a folder where the user has a `pending` of their own.
            for name in waiting - others:
                (pending / name).remove()
        elif pending.is_folder():
            pending.remove()
        for file in self.root.children():
            if file.name.startswith(PARTIAL_PREFIX):
                file.remove()


def _pending_name(path: str, checksum: str) -> str:
    return f"{checksum}-{xxhash.xxh3_64_hexdigest(path.encode())}"
