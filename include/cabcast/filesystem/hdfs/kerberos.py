"""The driver's Kerberos login, from a ticket or a keytab, through the system's GSSAPI library."""

import base64
import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cabcast.filesystem.hdfs.access import Access
from cabcast.filesystem.hdfs.errors import HdfsError

if TYPE_CHECKING:
    from gssapi import Credentials

HOW_TO_LOG_IN = "Run `kinit`, or name a keytab in KRB5_CLIENT_KTNAME, which never needs renewing."
_SPNEGO = "1.3.6.1.5.5.2"
_environment_lock = threading.Lock()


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
        return HdfsError(f"Your Kerberos ticket has expired. {HOW_TO_LOG_IN}")
    return HdfsError(f"HDFS asks for a Kerberos ticket, and got none: {cause}. {HOW_TO_LOG_IN}")
