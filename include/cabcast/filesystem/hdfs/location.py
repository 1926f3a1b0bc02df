"""Locations on HDFS, reached through WebHDFS so that no JVM starts."""

import functools
import io
import posixpath
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, BinaryIO, Self

from cabcast.core.errors import CabcastError
from cabcast.filesystem.hdfs.client import Client, HdfsReader, HdfsWriter
from cabcast.filesystem.hdfs.lock import check_claim, fence, hold_lock
from cabcast.filesystem.hdfs.site import WEBHDFS_PORT, find_webhdfs, name_user
from cabcast.filesystem.location import PARTIAL_PREFIX, Location

_SMALL_FILE_BYTES = 4 << 20
_UPLOAD_BYTES = 64 << 20

# As in Hadoop's own paths, ? # and % are ordinary characters.
_URL = re.compile(
    r"(?P<scheme>(?:web)?hdfs):(?://(?:(?P<user>[^/@:]+)@)?"
    r"(?P<address>(?:[\w.-]+|\[[\da-f:]+\])(?P<port>:\d{1,5})?)?|(?=/[^/]))(?P<path>/.*)?",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class HdfsLocation(Location):
    path: PurePosixPath
    address: str  # The host and port of WebHDFS.
    user: str | None = None

    @classmethod
    def parse(cls, url: str) -> Self:
        """Read webhdfs://[USER@]HOST[:PORT]/PATH, hdfs://[USER@]HOST[:PORT]/PATH or hdfs:///PATH."""
        parts = _URL.fullmatch(url.strip())
        if not parts:
            raise CabcastError(
                f"{url} is neither a local path nor an HDFS URL. Write it as "
                f"webhdfs://HOST:{WEBHDFS_PORT}/PATH, or as hdfs:///PATH for the default cluster."
            )
        address = parts["address"] or ""
        if parts["scheme"].lower() == "hdfs" or not address:
            address = find_webhdfs(address)
        elif not parts["port"]:
            address += f":{WEBHDFS_PORT}"
        path = posixpath.normpath("/" + (parts["path"] or "").lstrip("/"))
        return cls(PurePosixPath(path), address, parts["user"])

    def __str__(self) -> str:
        user = f"{self.user}@" if self.user else ""
        return f"webhdfs://{user}{self.address}{self.path}"

    @property
    def is_local(self) -> bool:
        return False

    def exists(self) -> bool:
        return self._find() is not None

    def is_folder(self) -> bool:
        status = self._find()
        return status is not None and status["type"] == "directory"

    def size(self) -> int:
        return self._client.info(str(self.path))["size"]

    def modified(self) -> float:
        return self._client.info(str(self.path))["modificationTime"] / 1000

    def children(self) -> list[Self]:
        try:
            entries = self._client.ls(str(self.path), detail=True)
        except (FileNotFoundError, NotADirectoryError):
            return []
        # A file lists itself, with no name.
        return [self / entry["pathSuffix"] for entry in entries if entry["pathSuffix"]]

    def read_bytes(self) -> bytes:
        return self._client.receive(self._client.download(str(self.path)))

    def open(self) -> BinaryIO:
        status = self._client.info(str(self.path))
        if status["size"] <= _SMALL_FILE_BYTES:
            return io.BytesIO(self.read_bytes())
        # By its inode: by name, a file that is replaced meanwhile would give parts of each.
        inode = f"/.reserved/.inodes/{status['fileId']}"
        return HdfsReader(self._client, inode, cache_type="none", size=status["size"])

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        file = HdfsWriter(self._client, str(self.path), "wb", _UPLOAD_BYTES)
        try:
            yield file
            file.close()
        finally:
            file.closed = True  # After a failure, nothing more is sent.

    def replace(self, target: Self) -> None:
        if self.name.startswith(PARTIAL_PREFIX):
            with fence(self._client, self.path) as source:
                self._move(source, target.path)
        else:
            # Readers may know this file: on a way through the claim it would have neither name.
            check_claim(self._client, self.path)
            self._move(self.path, target.path)

    def remove(self) -> None:
        with suppress(FileNotFoundError), fence(self._client, self.path) as path:
            self._client.rm(str(path), recursive=True)

    def locked(self) -> AbstractContextManager[None]:
        # A name of its own, because a store that is copied from a disk brings its lock file.
        return hold_lock(self._client, self.path.with_name(f"{self.name}.claims"))

    @property
    def _client(self) -> Client:
        return _connect(self.address, self.user or name_user())

    def _move(self, source: PurePosixPath, target: PurePosixPath) -> None:
        try:
            self._client.rename(str(source), str(target))
        except FileNotFoundError:
            self._client.mkdir(str(target.parent))
            self._client.rename(str(source), str(target))

    def _find(self) -> dict[str, Any] | None:
        try:
            return self._client.info(str(self.path))
        except (FileNotFoundError, NotADirectoryError):
            return None


@functools.cache
def _connect(address: str, user: str) -> Client:
    host, _, port = address.rpartition(":")
    return Client(host, port, user=user)
