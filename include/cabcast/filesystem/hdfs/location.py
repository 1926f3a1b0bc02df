"""Locations on HDFS, reached through WebHDFS so that no JVM starts."""

import functools
import io
import posixpath
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import BinaryIO, Self, cast

from cabcast.core.errors import CabcastError
from cabcast.filesystem.hdfs.access import Access, granted
from cabcast.filesystem.hdfs.client import Client, HdfsReader, Status
from cabcast.filesystem.hdfs.lock import check_claim, fence, hold_lock
from cabcast.filesystem.hdfs.session import Session
from cabcast.filesystem.hdfs.site import find_webhdfs
from cabcast.filesystem.location import PARTIAL_PREFIX, Location

_SMALL_FILE_BYTES = 4 << 20
_SPOOL_BYTES = 64 << 20

_HOST = r"(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?"
# As in Hadoop's own paths, ? # and % are ordinary characters.
_URL = re.compile(
    r"(?P<scheme>(?:s?web)?hdfs):(?://(?:(?P<user>[^/@:]+)@)?"
    rf"(?P<hosts>{_HOST}(?:,{_HOST})*)?|(?=/[^/]))(?P<path>/.*)?",
    re.IGNORECASE | re.DOTALL,
)


def split_url(url: str) -> tuple[str, str | None, str, PurePosixPath]:
    """The scheme, user, hosts and path of SCHEME://[USER@][HOST[:PORT][,HOST[:PORT]]]/PATH."""
    parts = _URL.fullmatch(url.strip())
    if not parts:
        raise CabcastError(
            f"{url} is neither a local path nor an HDFS URL. Write it as "
            "webhdfs://HOST:9870/PATH, or as hdfs:///PATH for the default cluster."
        )
    path = posixpath.normpath("/" + (parts["path"] or "").lstrip("/"))
    return parts["scheme"].lower(), parts["user"], parts["hosts"] or "", PurePosixPath(path)


@dataclass(frozen=True)
class HdfsLocation(Location):
    path: PurePosixPath
    address: str  # The host and port of each NameNode's WebHDFS, with commas between.
    user: str | None = None
    is_tls: bool = False
    is_local = False

    @classmethod
    def parse(cls, url: str) -> Self:
        scheme, user, hosts, path = split_url(url)
        address, is_tls = find_webhdfs(scheme, hosts)
        return cls(path, address, user, is_tls)

    def __str__(self) -> str:
        user = f"{self.user}@" if self.user else ""
        return f"{'swebhdfs' if self.is_tls else 'webhdfs'}://{user}{self.address}{self.path}"

    def exists(self) -> bool:
        return self._find() is not None

    def is_folder(self) -> bool:
        status = self._find()
        return status is not None and status["type"] == "DIRECTORY"

    def size(self) -> int:
        return self._client.describe(self.path)["length"]

    def modified(self) -> float:
        return self._client.describe(self.path)["modificationTime"] / 1000

    def children(self) -> list[Self]:
        try:
            names = sorted(entry["pathSuffix"] for entry in self._client.list_folder(self.path))
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [self / name for name in names if name]  # A file lists itself, with no name.

    def read_bytes(self) -> bytes:
        return self._client.read(self.path)

    def open(self) -> BinaryIO:
        status = self._client.describe(self.path)
        if status["length"] <= _SMALL_FILE_BYTES:
            return io.BytesIO(self.read_bytes())
        return io.BufferedReader(HdfsReader(self._client, self.path, status))

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        # Kept until it is sent, so that it can be sent again if its DataNode dies.
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            file = cast(BinaryIO, spool)
            yield file
            self._fill(file)

    def replace(self, target: Self) -> None:
        if self.name.startswith(PARTIAL_PREFIX):
            with fence(self._client, self.path) as source:
                self._move(source, target.path)
        else:
            # A reader may be looking for this file, and would not find it inside the claim.
            check_claim(self._client, self.path)
            self._move(self.path, target.path)

    def remove(self) -> None:
        with suppress(FileNotFoundError), fence(self._client, self.path) as path:
            self._client.delete(path)

    def locked(self) -> AbstractContextManager[None]:
        return hold_lock(self._client, self._claims.path)

    def is_locked(self) -> bool:
        return bool(self._claims.children())

    def count_bytes_by_host(self, start: int, stop: int) -> Counter[str]:
        """How much of this range of the file each DataNode holds."""
        held = Counter[str]()
        for block in self._client.locate_blocks(self.path, start, stop):
            first, size = block["startOffset"], block["block"]["numBytes"]
            overlap = min(stop, first + size) - max(start, first)
            held.update({node["hostName"]: overlap for node in block["locations"]})
        return held

    def asks_for_kerberos(self) -> bool:
        return self._client.asks_for_kerberos()

    def make_private_folder(self, name: str) -> Self:
        """A folder in the user's home on this cluster, which no other user can look into."""
        path = self._client.find_home() / name
        self._client.make_folder(path)
        self._client.set_permissions(path, 0o700)
        return replace(self, path=path)

    @property
    def _client(self) -> Client:
        return _connect(self.address, self.is_tls, self.user, granted.get(self.address))

    @property
    def _claims(self) -> Self:
        # A name of its own, because a store that is copied from a disk brings its lock file.
        return self.parent / f"{self.name}.claims"

    def _fill(self, source: BinaryIO) -> None:
        self._client.upload(self.path, source)

    def _move(self, source: PurePosixPath, target: PurePosixPath) -> None:
        try:
            self._client.rename(source, target)
        except FileNotFoundError:
            self._client.make_folder(target.parent)
            self._client.rename(source, target)

    def _find(self) -> Status | None:
        try:
            return self._client.describe(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None


@functools.cache
def _connect(address: str, is_tls: bool, user: str | None, _granted: Access | None) -> Client:
    """One client for each cluster and user, and a new one when other access is granted."""
    return Client(Session(address, is_tls, user))
