"""Reads a large file on from one response, until a seek or until its DataNode dies."""

import errno
import io
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import requests

from cabcast.filesystem.hdfs.client import DATANODE_TRIES, Client, Status, receive
from cabcast.filesystem.hdfs.errors import HdfsError, UnreachableError


class HdfsReader(io.RawIOBase):
    """Reads by inode, so that a file that is replaced meanwhile cannot give parts of two versions.

    A Router sends every inode to its default name service, where the number may be another file's.
    There it reads by name, and fails if the name has passed to another file.
    """

    def __init__(self, client: Client, path: PurePosixPath, status: Status) -> None:
        self._client, self._path = client, path
        self._size, self._file_id = status["length"], status["fileId"]
        self._inode = _find_inode(client, status)
        self._position = 0
        self._response: requests.Response | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position != self._position:
            self._hang_up()
            self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        content = self._read(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._read(self._size), b""))

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _read(self, most: int) -> bytes:
        length = min(most, self._size - self._position)
        if length <= 0:
            return b""
        for _ in range(DATANODE_TRIES):
            if self._response is None:
                self._response = self._client.download(self._inode or self._path, self._position)
                self._check_not_replaced()
            try:
                content = receive(self._response, length)
            except UnreachableError:
                content = b""
            if content:
                self._position += len(content)
                if self._position == self._size:  # A DataNode looks up later blocks by name again.
                    self._check_not_replaced()
                return content
            self._hang_up()
        raise HdfsError(f"HDFS keeps breaking off a file at byte {self._position}. Try again.")

    def _check_not_replaced(self) -> None:
        if not self._inode and self._client.describe(self._path)["fileId"] != self._file_id:
            self._hang_up()
            raise OSError(errno.ENOENT, f"{self._path} was replaced while it was being read")

    def _hang_up(self) -> None:
        if self._response is not None:
            self._response.close()
            self._response = None


def _find_inode(client: Client, status: Status) -> PurePosixPath | None:
    """The file's path by its inode number, if that leads to the same file."""
    inode = PurePosixPath("/.reserved/.inodes", str(status["fileId"]))
    with suppress(OSError, HdfsError):
        found = client.describe(inode)
        if all(found[field] == status[field] for field in ("length", "modificationTime")):
            return inode
    return None
