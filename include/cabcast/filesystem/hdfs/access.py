"""Whom this process trusts on a cluster, and where its Kerberos keys are.

A location's URL travels to the tasks and into the store, so none of this is in it.
"""

import os
import ssl
from dataclasses import dataclass

import requests

from cabcast.filesystem.hdfs.site import find_site_folder, is_default_cluster

CA_VARIABLE = "CABCAST_HADOOP_CA"
NO_CA = "none"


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
