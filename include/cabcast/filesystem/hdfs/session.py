"""Requests to a cluster: each goes to the active NameNode, as a user who is logged in."""

import functools
import posixpath
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, urlsplit

import requests
import urllib3

from cabcast.filesystem.hdfs import errors
from cabcast.filesystem.hdfs.access import find_access, negotiate, read_job_token
from cabcast.filesystem.hdfs.errors import HdfsError, LoginError, StandbyError, UnreachableError
from cabcast.filesystem.hdfs.site import name_user

CONNECT_SECONDS = 5
ANSWER_SECONDS = 20
FAILOVER_SECONDS = 120
_POLL_SECONDS = 0.5
_GIVE_UP_SECONDS = 5


class Session:
    """Under Kerberos it logs in once, for a delegation token, and again when that runs out.

    Without a token of its own, each read and write would make the NameNode issue and keep one.
    """

    def __init__(self, address: str, is_tls: bool, user: str | None) -> None:
        self.address = address
        self._namenodes = address.split(",")
        self._scheme = "https" if is_tls else "http"
        self._user = user
        self._token: str | None = None
        self._outage: tuple[float, HdfsError] | None = None
        self._http = requests.Session()
        self._http.trust_env = False  # A web proxy does not lead to the cluster.
        self._http.headers["Accept-Encoding"] = "identity"
        if is_tls:
            self._trust()

    @property
    def can_fail_over(self) -> bool:
        return len(self._namenodes) > 1

    @property
    def is_logged_in(self) -> bool:
        return self._token is not None

    def call(self, method: str, path: PurePosixPath, **query: Any) -> requests.Response:
        """The active NameNode's reply. While only standbys answer, it waits for a failover."""
        started = time.monotonic()
        # The clean-up that follows one long wait must not sit through several more.
        if self._outage and started < self._outage[0]:
            raise self._outage[1]
        while True:
            standby = None
            for namenode in self._namenodes:
                try:
                    response = self._ask(namenode, method, str(path), query)
                except StandbyError as error:
                    standby = error
                except UnreachableError:
                    pass
                else:
                    self._namenodes = sorted(self._namenodes, key=namenode.__ne__)
                    return response
            waited = time.monotonic() - started
            if not (standby and self.can_fail_over) or waited > FAILOVER_SECONDS:
                failure = standby or UnreachableError(self.address)
                if waited > min(CONNECT_SECONDS, ANSWER_SECONDS):
                    self._outage = time.monotonic() + _GIVE_UP_SECONDS, failure
                raise failure
            time.sleep(_POLL_SECONDS)

    def send(self, method: str, url: str, seconds: float, **options: Any) -> requests.Response:
        """One request. Every reply is read, but for a file's content; every failure is raised."""
        with expecting_answer(url):
            timeout = CONNECT_SECONDS, seconds
            response = self._http.request(
                method, url, timeout=timeout, allow_redirects=False, stream=True, **options
            )
            kind = response.headers.get("Content-Type", "")
            if not response.ok or kind.startswith("text/"):
                raise errors.explain_refusal(response)
            if response.status_code != requests.codes.ok or "octet-stream" not in kind:
                _ = response.content
            return response

    def _ask(self, namenode: str, method: str, path: str, query: dict) -> requests.Response:
        url = f"{self._scheme}://{namenode}/webhdfs/v1{quote(path)}"
        try:
            return self.send(method, url, ANSWER_SECONDS, params=query | self._identify())
        except LoginError:
            self._token = read_job_token(self.address) or self._fetch_token(url)
            return self.send(method, url, ANSWER_SECONDS, params=query | self._identify())

    def _identify(self) -> dict[str, str]:
        if self._token:
            return {"delegation": self._token}
        return {"user.name": self._user or name_user()}

    def _fetch_token(self, url: str) -> str:
        login = negotiate(urlsplit(url).hostname or "", find_access(self.address))
        ask = functools.partial(self.send, "GET", url, ANSWER_SECONDS)
        reply = ask(params={"op": "GETDELEGATIONTOKEN"}, headers={"Authorization": login})
        token = reply.json()["Token"]["urlString"]
        if self._user:
            home = ask(params={"op": "GETHOMEDIRECTORY", "delegation": token}).json()["Path"]
            if (holder := posixpath.basename(home)) != self._user:
                raise HdfsError(
                    f"The URL or the connection names the user {self._user}, but Kerberos has "
                    f"logged in {holder}. Log in as {self._user}, or name no user."
                )
        return token

    def _trust(self) -> None:
        access = find_access(self.address)
        for file in filter(None, (access.ca, access.certificate, access.key)):
            if not Path(file).is_file():
                raise HdfsError(f"TLS to {self.address} needs {file}, and there is no such file.")
        self._http.verify = access.ca or False
        if access.certificate:
            self._http.cert = access.certificate, access.key or access.certificate


@contextmanager
def expecting_answer(url: str) -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise errors.explain_silence(error, url) from None
