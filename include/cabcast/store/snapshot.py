"""Reading and changing a store's files so that a reader sees the old or the new, never half.

A writer puts its files in `pending/`, named by checksum, and then replaces the catalog. That one
step publishes them. It then moves them to their usual names, where other tools look for them.
If it dies before that, readers find them in `pending/`, and the next writer finishes the move.
"""

import contextlib
import hashlib
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import msgspec
import xxhash

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.wording import command
from cabcast.filesystem import Location, locate
from cabcast.filesystem.location import PARTIAL_PREFIX
from cabcast.filesystem.scratch import scratch_folder
from cabcast.store import paths, spans
from cabcast.store.catalog import FORMAT_VERSION, Catalog, Span, decode_catalog, encode_catalog
from cabcast.store.database import Database

_DROPPED, _INTENT = "dropped.json", "intent.txt"
_PENDING_NAME = re.compile(
    rf"[0-9a-f]{{32}}-[0-9a-f]{{16}}|{_DROPPED}|{_INTENT}|{PARTIAL_PREFIX}.*"
)


class DamagedFileError(OutageError):
    """A stored file is not what the catalog says: damaged, or changed since it was consulted."""

    def __init__(self, file: Location) -> None:
        super().__init__(
            f"{file} is damaged or missing. Restore it from a backup, or run {command('repair')}, "
            "which rebuilds what it can and names what to load again."
        )


Converters = dict[str, Callable[[], bytes]]  # by path: what makes a file in the newest format
Migration = Callable[["Snapshot", bytes], None]  # upgrades a snapshot, given its catalog's JSON


def take_checksum(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


class Snapshot:
    """The store as one catalog describes it. One of an older format is shown in the newest."""

    def __init__(self, root: Location, migrate: Migration, name: str = paths.CATALOG) -> None:
        self.root = root
        self.converters: Converters = {}
        try:
            content = _read_catalog(root, name)
            self.catalog = decode_catalog(content, str(root))
            self.published = dict(self.catalog.checksums)  # before any conversion or edit
            if self.catalog.format_version < FORMAT_VERSION:
                migrate(self, content)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise DamagedFileError(root / name) from None

    def holds(self, path: str) -> bool:
        return path in self.catalog.checksums

    def list_files(self, folder: str) -> list[str]:
        return sorted(path for path in self.catalog.checksums if path.startswith(f"{folder}/"))

    def read(self, path: str) -> bytes:
        if path in self.converters:
            return self.converters[path]()
        usual, checksum = self.root / path, self.catalog.checksums[path]
        # The usual name is tried twice because a writer may move the file between the tries.
        for file in (usual, self._locate_pending(path), usual):
            with contextlib.suppress(FileNotFoundError):
                content = file.read_bytes()
                if take_checksum(content) == checksum:
                    return content
        raise DamagedFileError(usual)

    def read_optional(self, path: str) -> bytes | None:
        return self.read(path) if self.holds(path) else None

    def read_months(self, table: str, service: str, days: list[Span]) -> Iterator[bytes]:
        """The table's files for those months of the days that have one."""
        files = (paths.monthly(table, service, month) for month in spans.list_months(days))
        return (self.read(path) for path in files if self.holds(path))

    def _locate_pending(self, path: str) -> Location:
        return self.root / paths.PENDING / _pending_name(path, self.catalog.checksums[path])


class Change(Snapshot):
    """A snapshot being edited under the store's lock. It reads its own writes."""

    def __init__(self, root: Location, migrate: Migration) -> None:
        super().__init__(root, migrate)
        self._opened = encode_catalog(self.catalog)
        self._cleanup = contextlib.ExitStack()
        self._adopted: list[Location] = []
        self.label = ""  # for a command that must not do its work twice
        self.finished = self._finish_copy()  # the label of a killed change that was published
        self._settle(self.published)

    @cached_property
    def database(self) -> Database:
        """It lasts until `close`."""
        folder = self._cleanup.enter_context(scratch_folder())
        return self._cleanup.enter_context(contextlib.closing(Database(folder)))

    def put(self, path: str, content: bytes) -> None:
        self._register(path, take_checksum(content)).write_bytes(content)

    def put_file(self, path: str, file: Path) -> None:
        locate(file).copy_to(self._register(path, _check_file(file)))

    def link(self, path: str, target: Path) -> Path:
        """Make a stored file appear at a local path, without holding it in memory."""
        if path in self.converters:
            target.write_bytes(self.read(path))
            return target
        usual, pending = self.root / path, self._locate_pending(path)
        file = pending if pending.exists() else usual
        with contextlib.suppress(FileNotFoundError):
            target.symlink_to(str(file)) if file.is_local else file.copy_to(locate(target))
            if _check_file(target) == self.catalog.checksums[path]:
                return target
        raise DamagedFileError(usual)

    def drop(self, path: str) -> None:
        self.catalog.checksums.pop(path, None)
        self.converters.pop(path, None)

    def adopt_deferred(self) -> None:
        """Take in the files that readers have left with `defer`."""
        for file in (self.root / paths.DEFERRED).children():
            if file.name.endswith(paths.DEFERRED) and file not in self._adopted:
                path, _, content = file.read_bytes().partition(b"\n")
                if file.name == _deferred_name(path):
                    self.put(path.decode(), content)
                    self._adopted.append(file)

    def publish(self) -> None:
        self.adopt_deferred()
        if encode_catalog(self.catalog) != self._opened:
            for path in list(self.converters):
                self.put(path, self.read(path))
            content = encode_catalog(self.catalog)
            intent = f"{take_checksum(content)} {self.label}".encode(errors="surrogateescape")
            (self.root / paths.PENDING / _INTENT).write_bytes(intent)
            if dropped := sorted(self.published.keys() - self.catalog.checksums.keys()):
                (self.root / paths.PENDING / _DROPPED).write_bytes(msgspec.json.encode(dropped))
            (self.root / paths.CATALOG).write_bytes(content)
            (self.root / paths.CATALOG_COPY).write_bytes(content)
            self.published = self.catalog.checksums
        self._settle(self.published)
        for file in self._adopted:
            file.remove()

    def abandon(self) -> None:
        # The catalog is read again because the failure may have come after it was replaced.
        content = _read_catalog(self.root, paths.CATALOG)
        self._settle(decode_catalog(content, str(self.root)).checksums)

    def close(self) -> None:
        self._cleanup.close()

    def _register(self, path: str, checksum: str) -> Location:
        """Enter a file in the catalog, and return where its content goes."""
        self.converters.pop(path, None)
        self.catalog.checksums[path] = checksum
        return self._locate_pending(path)

    def _finish_copy(self) -> str | None:
        """If a writer died after it published, copy its catalog and return its label."""
        intent, catalog = self.root / paths.PENDING / _INTENT, self.root / paths.CATALOG
        if not (intent.exists() and catalog.exists()):
            return None
        checksum, _, label = intent.read_bytes().decode(errors="surrogateescape").partition(" ")
        if checksum != take_checksum(catalog.read_bytes()):
            return None
        catalog.copy_to(self.root / paths.CATALOG_COPY)
        return label

    def _settle(self, published: dict[str, str]) -> None:
        """Make the files under their usual names agree with the published checksums."""
        pending = self.root / paths.PENDING
        waiting = {file.name for file in pending.children()}
        if waiting:
            for path, checksum in published.items():
                if (name := _pending_name(path, checksum)) in waiting:
                    (pending / name).replace(self.root / path)
        if _DROPPED in waiting:
            for path in msgspec.json.decode((pending / _DROPPED).read_bytes()):
                if path not in published:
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


def defer(root: Location, path: str, content: bytes) -> None:
    """Leave a file for the lock's holder to publish. Its first line is its path."""
    file = root / paths.DEFERRED / _deferred_name(path.encode())
    file.write_bytes(path.encode() + b"\n" + content)


def _read_catalog(root: Location, name: str) -> bytes:
    """An empty one where nothing has been stored yet."""
    file = root / name
    try:
        return file.read_bytes()
    except NotADirectoryError:
        raise CabcastError(f"{root} is not a folder, so it cannot be a store.") from None
    except FileNotFoundError:
        if not (root / paths.CATALOG_COPY).exists():
            return encode_catalog(Catalog())
        if file.exists():
            return file.read_bytes()  # The first writer has just finished.
    raise DamagedFileError(file)


def _check_file(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, xxhash.xxh3_128).hexdigest()


def _pending_name(path: str, checksum: str) -> str:
    return f"{checksum}-{xxhash.xxh3_64_hexdigest(path.encode())}"


def _deferred_name(path: bytes) -> str:
    return f"{xxhash.xxh3_64_hexdigest(path)}.{paths.DEFERRED}"
