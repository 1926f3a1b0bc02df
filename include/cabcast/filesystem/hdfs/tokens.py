"""The HDFS delegation token that YARN gives each task, renews, and cancels when the job ends."""

import base64
import io
import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cabcast.filesystem.hdfs.site import find_webhdfs

# Hadoop's Credentials, as Writables: a count, then for each token an alias and four fields.
_HEADER = b"HDTS\0"
_HDFS_KIND = b"HDFS_DELEGATION_TOKEN"
_HA_PREFIX = "ha-hdfs:"


def read_job_token(address: str) -> str | None:
    """The token for this WebHDFS address, if this process is a task on a secured cluster.

    A job may also hold tokens for other name services. If no service matches, as when a NameNode
    has several addresses, the first token is tried.
    """
    tokens = dict(_read_hdfs_tokens())
    if len(tokens) > 1:
        for service, token in tokens.items():
            if _is_service_of(service, address):
                return token
    return next(iter(tokens.values()), None)


def _read_hdfs_tokens() -> Iterator[tuple[str, str]]:
    """Each token's service, and the token as WebHDFS takes it."""
    file = os.environ.get("HADOOP_TOKEN_FILE_LOCATION")
    content = Path(file).read_bytes() if file else b""
    if not content.startswith(_HEADER):
        return
    stream = io.BytesIO(content)
    stream.seek(len(_HEADER))
    for _ in range(_read_count(stream)):
        _read_field(stream)
        start = stream.tell()
        _identifier, _password, kind, service = (_read_field(stream) for _ in range(4))
        if kind == _HDFS_KIND:
            token = base64.urlsafe_b64encode(content[start : stream.tell()])
            yield service.decode(), token.decode().rstrip("=")


def _is_service_of(service: str, address: str) -> bool:
    """A service is ha-hdfs:NAMESERVICE, or a NameNode's RPC address, by default as IP:PORT."""
    if service.startswith(_HA_PREFIX):
        service, _ = find_webhdfs("hdfs", service.removeprefix(_HA_PREFIX))
    return bool(_resolve_hosts(service) & _resolve_hosts(address))


def _resolve_hosts(addresses: str) -> set[str]:
    hosts = {address.rpartition(":")[0] for address in addresses.split(",")}
    for host in list(hosts):
        with suppress(OSError):
            hosts.add(socket.gethostbyname(host))
    return hosts


def _read_field(stream: io.BytesIO) -> bytes:
    return stream.read(_read_count(stream))


def _read_count(stream: io.BytesIO) -> int:
    """A vint of WritableUtils: one byte up to 127, else a byte that says how many follow."""
    first = int.from_bytes(stream.read(1), signed=True)
    return first if first >= 0 else int.from_bytes(stream.read(-112 - first))
