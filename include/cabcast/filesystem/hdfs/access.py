"""The credentials for a cluster: TLS files, the driver's Kerberos login, and a task's token.

A location's URL travels to the tasks and into the store, so none of this is in it.
"""

import base64
import io
import os
import socket
import ssl
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import requests

from cabcast.filesystem.hdfs.errors import HdfsError
from cabcast.filesystem.hdfs.site import find_site_folder, find_webhdfs, is_default_cluster

if TYPE_CHECKING:
    from gssapi import Credentials

CA_VARIABLE, NO_CA = "CABCAST_HADOOP_CA", "none"

_HOW_TO_LOG_IN = "Run `kinit`, or name a keytab in KRB5_CLIENT_KTNAME, which never needs renewing."
_SPNEGO = "1.3.6.1.5.5.2"
_environment_lock = threading.Lock()
# Hadoop's Credentials, as Writables: a count, then for each token an alias and four fields.
_HEADER, _HDFS_KIND, _HA_PREFIX = b"HDTS\0", b"HDFS_DELEGATION_TOKEN", "ha-hdfs:"


@dataclass(frozen=True)
class Access:
    ca: str | None  # A PEM file. Without one, no certificate is checked.
    keytab: str | None = None  # Without one, the ticket that `kinit` got.
    ticket_cache: str | None = None
    krb5_conf: str | None = None
    certificate: str | None = None  # This client's own, where the cluster asks for one.
    key: str | None = None


# By address. Under Airflow, the provider's connection fills this in.
granted: dict[str, Access] = {}


def find_access(address: str) -> Access:
    return granted.get(address) or read_default_access(address)


def read_default_access(address: str) -> Access:
    """From the Hadoop configuration's folder if this is its cluster, else from the environment."""
    folder = find_site_folder() if is_default_cluster(address) else None

    def find(name: str, variable: str) -> str | None:
        if folder and os.access(folder / name, os.R_OK):
            return str(folder / name)
        return os.environ.get(variable, "").removeprefix("FILE:") or None

    ca = os.environ.get(CA_VARIABLE) or ssl.get_default_verify_paths().cafile
    return Access(
        ca=None if ca == NO_CA else ca or requests.utils.DEFAULT_CA_BUNDLE_PATH,
        keytab=find("client.keytab", "KRB5_CLIENT_KTNAME"),
        krb5_conf=find("krb5.conf", "KRB5_CONFIG"),
    )


def negotiate(host: str, access: Access) -> str:
    """The Authorization header of one request to `host`."""
    with _logged_in(access) as credentials:
        import gssapi

        context = gssapi.SecurityContext(
            name=gssapi.Name(f"HTTP@{host}", gssapi.NameType.hostbased_service),
            creds=credentials,
            mech=gssapi.OID.from_int_seq(_SPNEGO),
        )
        return f"Negotiate {base64.b64encode(context.step() or b'').decode()}"


def name_principal(access: Access) -> str:
    with _logged_in(access) as credentials:
        return str(credentials.name)


@contextmanager
def _logged_in(access: Access) -> Iterator["Credentials"]:
    try:
        import gssapi
    except ImportError:
        raise HdfsError(
            "This cluster asks for Kerberos. Install cabcast's `kerberos` extra, which needs a C "
            "compiler and Kerberos's headers (libkrb5-dev on Debian, krb5-devel on Red Hat)."
        ) from None
    store: dict[bytes | str, bytes | str] | None = None
    if access.keytab:  # It gives a new ticket each time, which stays out of the user's own cache.
        store = {"client_keytab": access.keytab, "ccache": f"MEMORY:{uuid.uuid4().hex}"}
    elif access.ticket_cache:
        store = {"ccache": access.ticket_cache}
    try:
        with _using_configuration(access.krb5_conf):
            yield gssapi.Credentials(usage="initiate", store=store)
    except gssapi.exceptions.GSSError as error:
        raise _explain(str(error), access) from None


@contextmanager
def _using_configuration(file: str | None) -> Iterator[None]:
    """The library finds its krb5.conf only through the environment."""
    with _environment_lock:
        before = os.environ.get("KRB5_CONFIG")
        if file:
            os.environ["KRB5_CONFIG"] = file
        try:
            yield
        finally:
            os.environ.pop("KRB5_CONFIG", None)
            if before is not None:
                os.environ["KRB5_CONFIG"] = before


def _explain(text: str, access: Access) -> HdfsError:
    cause = text.rpartition("): ")[2]
    if access.keytab:
        return HdfsError(f"Kerberos gave no ticket for the keytab {access.keytab}: {cause}.")
    if "expired" in text:
        return HdfsError(f"Your Kerberos ticket has expired. {_HOW_TO_LOG_IN}")
    return HdfsError(f"HDFS asks for a Kerberos ticket, and got none: {cause}. {_HOW_TO_LOG_IN}")


def read_job_token(address: str) -> str | None:
    """The delegation token for this address, if this process is a task on a secured cluster.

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
