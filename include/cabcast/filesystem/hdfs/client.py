"""fsspec's WebHDFS, with time-outs, an atomic rename, and errors that say what to do."""

import errno
import io
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlsplit

import requests
import urllib3
from fsspec.implementations.webhdfs import WebHDFS
from fsspec.spec import AbstractBufferedFile

from cabcast.core.errors import OutageError

CONNECT_SECONDS = 5
ANSWER_SECONDS = 20
_GIVE_UP_SECONDS = 5
_BYTES = {"Content-Type": "application/octet-stream"}

# Patterns of "exception: message". A DataNode wraps some exceptions in others.
_ERROR_NUMBERS = {
    r"FileNotFoundException": errno.ENOENT,
    r"ParentNotDirectoryException|AccessControlException: .*is not a directory": errno.ENOTDIR,
    r"AccessControlException": errno.EACCES,
    r"IOException: rename destination directory is not empty": errno.ENOTEMPTY,
    r"IOException: Source .* must both be directories": errno.EISDIR,
    r".*QuotaExceededException": errno.EDQUOT,
    r"IOException: .*(could only be written to 0 of|No space left on device)": errno.ENOSPC,
}


class HdfsError(OutageError):
    """HDFS is down, or refuses for a reason that a local disk does not have."""


class _Session(requests.Session):
    """Every request has a time-out, and every failure is raised, a DataNode's included."""

    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False  # A web proxy does not lead to the cluster.
        self.headers["Accept-Encoding"] = "identity"
        self._silent_until = 0.0

    def request(self, method: str, url: str, **options: Any) -> requests.Response:  # type: ignore[override]
        with self.expecting_answer(url):
            timeout = CONNECT_SECONDS, ANSWER_SECONDS
            response = super().request(method, url, timeout=timeout, **options)
            if not response.ok or response.headers.get("Content-Type", "").startswith("text/"):
                raise _explain(response)
            return response

    @contextmanager
    def expecting_answer(self, url: str) -> Iterator[None]:
        # The clean-up that follows one time-out must not wait through several more.
        if time.monotonic() < self._silent_until:
            raise _report_down(url)
        try:
            yield
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if isinstance(error, requests.Timeout | urllib3.exceptions.ReadTimeoutError):
                self._silent_until = time.monotonic() + _GIVE_UP_SECONDS
            raise _report_down(getattr(getattr(error, "request", None), "url", url)) from error


class Client(WebHDFS):
    cachable = False

    def _connect(self) -> None:
        self.session = _Session()

    def download(self, path: str, start: int = 0) -> requests.Response:
        """A response whose body has yet to be read."""
        query = {**self.pars, "op": "OPEN", "offset": start}
        return self.session.request("GET", self.url + quote(path), params=query, stream=True)

    def receive(self, response: requests.Response, length: int | None = None) -> bytes:
        with self.session.expecting_answer(response.url):
            return response.raw.read(length)

    def upload(self, path: str, content: io.BytesIO, append: bool) -> None:
        operation, method = ("APPEND", "POST") if append else ("CREATE", "PUT")
        redirect = self._call(operation, method, path, redirect=False, overwrite="true")
        content.seek(0)
        self.session.request(method, redirect.headers["Location"], data=content, headers=_BYTES)

    def rename(self, path: str, target: str) -> None:
        """Atomically, over any file at `target`, whose folder must exist."""
        self._call("RENAME", "PUT", path, destination=target, renameoptions="OVERWRITE")

    def touch(self, path: str) -> None:
        self._call("SETTIMES", "PUT", path, modificationtime=time.time_ns() // 1_000_000)


class HdfsReader(AbstractBufferedFile):
    """Reads on from one response until a seek, where fsspec's reader asks anew for each block."""

    _response: requests.Response | None = None
    _position = -1

    def _fetch_range(self, start: int, end: int) -> bytes:
        if start >= self.size:
            return b""
        if self._response is None or start != self._position:
            self._hang_up()
            self._response = self.fs.download(self.path, start)
        self._position = -1  # Unknown, if the next line fails.
        content = self.fs.receive(self._response, min(end, self.size) - start)
        self._position = start + len(content)
        return content

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _hang_up(self) -> None:
        if self._response is not None:
            self._response.close()
            self._response = None


class HdfsWriter(AbstractBufferedFile):
    """Sends a small file in one piece, where fsspec's writer creates it empty and appends."""

    def _upload_chunk(self, final: bool = False) -> None:
        if self.buffer.tell() or not self.offset:
            self.fs.upload(self.path, self.buffer, append=self.offset > 0)


def _report_down(url: str) -> HdfsError:
    return HdfsError(
        f"HDFS is down or out of reach: {urlsplit(url).netloc} does not answer. Start it "
        "(`make hadoop-up` starts the one-node cluster), or check the host and port."
    )


def _explain(response: requests.Response) -> Exception:
    address = urlsplit(response.url).netloc
    if response.status_code == requests.codes.unauthorized:
        return HdfsError(f"HDFS at {address} asks for a login. cabcast does not support Kerberos.")
    try:
        failure = response.json()["RemoteException"]
        kind, message = failure["exception"], str(failure["message"]).partition("\n")[0]
    except (ValueError, KeyError, TypeError):
        return HdfsError(
            f"{address} does not answer as WebHDFS does (status {response.status_code}). "
            "Give the NameNode's HTTP port, usually 9870."
        )
    for pattern, number in _ERROR_NUMBERS.items():
        if re.match(pattern, f"{kind}: {message}"):
            return OSError(number, f"HDFS at {address}: {message}")
    return HdfsError(f"HDFS at {address} refused the request ({kind}): {message}")
