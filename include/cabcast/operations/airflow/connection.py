"""The store and the inbox as Airflow's tasks, its page and a backfill reach them.

On HDFS, a setting gives the path, and the provider's connection the hosts, the user and TLS.
Airflow's [kerberos] section gives the login. Without a connection, the setting's URL holds.
"""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location, is_url, locate

if TYPE_CHECKING:
    from cabcast.filesystem.hdfs.access import Access
    from cabcast.filesystem.hdfs.location import HdfsLocation
    from cabcast.store import Store

CONNECTION = "webhdfs_default"
_STAND_IN = "Made by cabcast for one task"


def open_store() -> "Store":
    from cabcast.store import Store

    url = os.environ.get("CABCAST_STORE", "")
    return Store(_reach(url, _find_connection()) if is_url(url) else None)


def open_inbox() -> Location:
    url = os.environ.get("CABCAST_INBOX") or "cabcast-inbox"
    if not is_url(url):
        return locate(url)
    connection = _find_connection()
    inbox = _reach(url, connection)
    if _is_task():
        _prepare_hook(inbox, has_connection=connection is not None)
    return inbox


def _is_task() -> bool:
    return hasattr(sys.modules.get("airflow.sdk.execution_time.task_runner"), "SUPERVISOR_COMMS")


def _find_connection() -> Any:
    """Only a task may ask the API server, and only the other processes the database."""
    from airflow.exceptions import AirflowNotFoundException

    try:
        if _is_task():
            from airflow.sdk import BaseHook

            connection: Any = BaseHook.get_connection(CONNECTION)
        else:
            from airflow.models import Connection

            connection = Connection.get_connection_from_secrets(CONNECTION)
    except AirflowNotFoundException:
        return None
    return None if connection.description == _STAND_IN else connection


def _reach(url: str, connection: Any) -> "HdfsLocation":
    from cabcast.filesystem.hdfs import access
    from cabcast.filesystem.hdfs.location import HdfsLocation

    place = HdfsLocation.parse(_redirect(url, connection) if connection else url)
    usual = access.read_default_access(place.address)
    extra = connection.extra_dejson if connection else {}
    access.granted[place.address] = _add_login(_add_tls(usual, extra))
    return place


def _redirect(url: str, connection: Any) -> str:
    from cabcast.filesystem.hdfs.location import split_url

    if not connection.host or connection.schema:
        raise CabcastError(
            f"The connection {CONNECTION} must name the NameNodes as its host, with commas "
            "between, and have no schema: cabcast does not go through a gateway."
        )
    _, user, _, path = split_url(url)
    user = connection.login or user
    port = f":{connection.port}" if connection.port else ""
    hosts = ",".join(host.strip() + port for host in connection.host.split(","))
    scheme = "swebhdfs" if connection.extra_dejson.get("use_ssl") else "webhdfs"
    return f"{scheme}://{f'{user}@' if user else ''}{hosts}{path}"


def _add_tls(access: "Access", extra: dict[str, Any]) -> "Access":
    """The provider checks no certificate unless it is told to. cabcast does unless told not to."""
    verify = str(extra.get("verify", True))
    ca = {"true": access.ca, "false": None}.get(verify.lower(), verify)
    return replace(access, ca=ca, certificate=extra.get("cert"), key=extra.get("key"))


def _add_login(access: "Access") -> "Access":
    from airflow.configuration import conf

    if conf.get("core", "security") != "kerberos":
        return access
    keytab = conf.get("kerberos", "keytab")
    if Path(keytab).is_file():
        return replace(access, keytab=keytab)
    return replace(access, ticket_cache=conf.get("kerberos", "ccache"))


def _prepare_hook(inbox: "HdfsLocation", has_connection: bool) -> None:
    """Let the provider's sensor in as cabcast gets in. Its hook reads only the environment."""
    from cabcast.filesystem.hdfs.access import find_access
    from cabcast.filesystem.hdfs.site import name_user

    access, variables = find_access(inbox.address), dict[str, str | None]()
    if not has_connection:
        hosts, _, ports = zip(*(a.rpartition(":") for a in inbox.address.split(",")), strict=True)
        stand_in = {
            "conn_type": "webhdfs",
            "description": _STAND_IN,
            "host": ",".join(hosts),
            "port": int(ports[0]),
            "login": inbox.user or name_user(),
            "extra": {"use_ssl": inbox.is_tls, "verify": access.ca or False},
        }
        variables[f"AIRFLOW_CONN_{CONNECTION.upper()}"] = json.dumps(stand_in)
    if inbox.asks_for_kerberos():
        variables |= {"AIRFLOW__CORE__SECURITY": "kerberos", "KRB5_CONFIG": access.krb5_conf}
        if access.keytab:
            variables |= {"KRB5_CLIENT_KTNAME": access.keytab, "KRB5CCNAME": "MEMORY:hook"}
    os.environ.update({name: value for name, value in variables.items() if value})
