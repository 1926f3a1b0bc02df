"""The operations of WebHDFS. One that a failover or a dead DataNode cuts short is done again."""

import errno
import io
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, BinaryIO, TypeVar
from urllib.parse import urlsplit

import requests

from cabcast.core.errors import CabcastError
from cabcast.filesystem.hdfs.errors import HdfsError, UnreachableError
from cabcast.filesystem.hdfs.session import Session, expecting_answer
from cabcast.filesystem.hdfs.site import read_umask

Result = TypeVar("Result")
Status = dict[str, Any]

_DATANODE_TRIES = 3
# A DataNode may itself be waiting for a failover, or mending its pipeline.
_DATANODE_SECONDS = 150
_PIECE_BYTES = 1 << 20


class Client:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._umask = read_umask()
        self._is_namenode = False

    def describe(self, path: PurePosixPath) -> Status:
        return self._session.call("GET", path, op="GETFILESTATUS").json()["FileStatus"]

    def list_folder(self, path: PurePosixPath) -> list[Status]:
        return self._session.call("GET", path, op="LISTSTATUS").json()["FileStatuses"]["FileStatus"]

    def locate_blocks(self, path: PurePosixPath, start: int, stop: int) -> list[Status]:
        """Not by GETFILEBLOCKLOCATIONS, which older NameNodes lack."""
        query = {"op": "GET_BLOCK_LOCATIONS", "offset": start, "length": stop - start}
        return self._session.call("GET", path, **query).json()["LocatedBlocks"]["locatedBlocks"]

    def find_home(self) -> PurePosixPath:
        reply = self._session.call("GET", PurePosixPath("/"), op="GETHOMEDIRECTORY")
        return PurePosixPath(reply.json()["Path"])

    def asks_for_kerberos(self) -> bool:
        self.find_home()
        return self._session.is_logged_in

    def make_folder(self, path: PurePosixPath) -> None:
        self._change(path, op="MKDIRS", **self._name_permissions(0o777))

    def set_permissions(self, path: PurePosixPath, mode: int) -> None:
        self._change(path, op="SETPERMISSION", permission=f"{mode:o}")

    def touch(self, path: PurePosixPath) -> None:
        self._change(path, op="SETTIMES", modificationtime=time.time_ns() // 1_000_000)

    def delete(self, path: PurePosixPath) -> None:
        self._refuse_gateway(path)
        self._session.call(
            "DELETE", path, op="DELETE", recursive="true"
        )  # False: it was not there.

    def rename(self, path: PurePosixPath, target: PurePosixPath) -> None:
        """Atomically, over any file at `target`, whose folder must exist."""
        inode = self.describe(path)["fileId"] if self._session.can_fail_over else None
        try:
            self._change(path, op="RENAME", destination=str(target), renameoptions="OVERWRITE")
        except FileNotFoundError:
            # A NameNode may have done it and died before its reply, and the next been asked again.
            if inode is None or self.describe(target)["fileId"] != inode:
                raise

    def download(self, path: PurePosixPath, start: int = 0) -> requests.Response:
        """A response whose body has yet to be read."""
        return self._transfer("GET", path, lambda response: response, op="OPEN", offset=start)

    def read(self, path: PurePosixPath) -> bytes:
        return self._transfer("GET", path, _receive, op="OPEN")

    def upload(self, path: PurePosixPath, source: BinaryIO) -> None:
        """In one CREATE: an APPEND needs a spare DataNode, and erasure coding refuses it."""

        def read_pieces() -> Iterator[bytes]:
            source.seek(0)
            return iter(lambda: source.read(_PIECE_BYTES), b"")

        self._refuse_gateway(path)
        query = {"op": "CREATE", "overwrite": "true", **self._name_permissions(0o666)}
        self._transfer("PUT", path, lambda response: None, read_pieces, **query)

    def _change(self, path: PurePosixPath, **query: Any) -> None:
        self._refuse_gateway(path)
        reply = self._session.call("PUT", path, **query)
        if reply.content and not reply.json().get("boolean"):
            raise HdfsError(f"HDFS at {self._session.address} did not do {query['op']} on {path}.")

    def _transfer(
        self,
        method: str,
        path: PurePosixPath,
        finish: Callable[[requests.Response], Result],
        body: Callable[[], Iterator[bytes] | None] = lambda: None,
        **query: Any,
    ) -> Result:
        """Follow the NameNode to a DataNode. It takes minutes to notice a dead one by itself."""
        dead: list[str] = []
        outage = None
        for _ in range(_DATANODE_TRIES):
            query["excludedatanodes"] = ",".join(dead) or None
            try:
                reply = self._session.call(method, path, **query)
            except HdfsError as error:
                raise outage or error from None  # No other DataNode is left.
            url = reply.headers.get("Location", reply.url)
            try:
                if reply.is_redirect:
                    reply = self._session.send(method, url, _DATANODE_SECONDS, data=body())
                return finish(reply)
            except UnreachableError as error:
                outage = error
                with suppress(OSError):
                    dead.append(socket.gethostbyname(urlsplit(url).hostname or ""))
        assert outage
        raise outage

    def _name_permissions(self, mode: int) -> dict[str, str]:
        """As on a disk, a folder's default ACL takes the place of the umask."""
        return {"permission": f"{mode & ~self._umask:o}", "unmaskedpermission": f"{mode:o}"}

    def _refuse_gateway(self, beside: PurePosixPath) -> None:
        """Before the first write, rename a missing file: only HttpFS gives no error for that."""
        if self._is_namenode:
            return
        absent = beside.parent / uuid.uuid4().hex
        query = {"op": "RENAME", "destination": f"{absent}-2", "renameoptions": "OVERWRITE"}
        try:
            self._session.call("PUT", absent, **query)
        except FileNotFoundError:
            self._is_namenode = True
        else:
            raise CabcastError(
                f"{self._session.address} is an HttpFS gateway, which cannot replace a file in one "
                "step, so cabcast writes nothing through it. Give the NameNode's own address, "
                "whose port is usually 9870."
            )


def _receive(response: requests.Response, length: int | None = None) -> bytes:
    with expecting_answer(response.url):
        return response.raw.read(length)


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
            self._disconnect()
            self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        content = self._read(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._read(self._size), b""))

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _read(self, most: int) -> bytes:
        length = min(most, self._size - self._position)
        if length <= 0:
            return b""
        for _ in range(_DATANODE_TRIES):
            if self._response is None:
                self._response = self._client.download(self._inode or self._path, self._position)
                self._check_not_replaced()
            try:
                content = _receive(self._response, length)
            except UnreachableError:
                content = b""
            if content:
                self._position += len(content)
                if self._position == self._size:  # A DataNode looks up later blocks by name again.
                    self._check_not_replaced()
                return content
            self._disconnect()
        raise HdfsError(f"HDFS keeps breaking off a file at byte {self._position}. Try again.")

    def _check_not_replaced(self) -> None:
        if not self._inode and self._client.describe(self._path)["fileId"] != self._file_id:
            self._disconnect()
            raise OSError(errno.ENOENT, f"{self._path} was replaced while it was being read")

    def _disconnect(self) -> None:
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
