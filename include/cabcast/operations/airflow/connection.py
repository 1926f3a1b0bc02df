"""The store and the inbox as Airflow's tasks reach it."""

import os
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cabcast.core.errors import OutageError
from cabcast.filesystem import Location, is_url, locate

if TYPE_CHECKING:
    from cabcast.store import Store

IS_ON_HDFS = is_url(os.environ.get("CABCAST_STORE", ""))


def open_store() -> "Store":
    from cabcast.store import Store

    return Store(_reach(os.environ["CABCAST_STORE"])) if IS_ON_HDFS else Store()


def open_inbox() -> Location:
    return _reach(os.environ.get("CABCAST_INBOX") or "cabcast-inbox")


def _reach(url: str) -> Location:
    """On HDFS, the hook picks the active NameNode among those of `webhdfs_default`."""
    if not is_url(url):
        return locate(url)
    from airflow.providers.apache.hdfs.hooks.webhdfs import AirflowWebHDFSHookException, WebHDFSHook

    try:
        namenode = urlsplit(WebHDFSHook().get_conn().url).netloc
    except AirflowWebHDFSHookException as error:
        raise OutageError("No NameNode of the connection webhdfs_default answers.") from error
    parts = urlsplit(url, allow_fragments=False)
    user = f"{parts.username}@" if parts.username else ""
    return locate(parts._replace(scheme="webhdfs", netloc=user + namenode).geturl())
