"""Reads a large file on from one response, until a seek or until its DataNode dies."""

import io
from pathlib import PurePosixPath
from typing import Any

import requests

from cabcast.filesystem.hdfs.client import DATANODE_TRIES, Client, receive
from cabcast.filesystem.hdfs.errors import HdfsError, UnreachableError


class HdfsReader(io.RawIOBase):
    def __init__(self, client: Client, path: PurePosixPath, size: int) -> None:
        self._client, self._path, self._size = client, path, size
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
                self._response = self._client.download(self._path, self._position)
            try:
                content = receive(self._response, length)
            except UnreachableError:
                content = b""
            if content:
                self._position += len(content)
                return content
            self._hang_up()
        raise HdfsError(f"HDFS keeps breaking off a file at byte {self._position}. Try again.")

    def _hang_up(self) -> None:
        if self._response is not None:
            self._response.close()
            self._response = None
