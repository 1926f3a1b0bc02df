"""The store as Airflow's tasks reach it."""

import os
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cabcast.core.errors import OutageError
from cabcast.filesystem import is_url

if TYPE_CHECKING:
    from cabcast.store import Store

IS_ON_HDFS = is_url(os.environ.get("CABCAST_STORE", ""))


def open_store() -> "Store":
    """On HDFS, the hook picks the active NameNode among those of `webhdfs_default`."""
    from cabcast.store import Store

    if not IS_ON_HDFS:
        return Store()
    from airflow.providers.apache.hdfs.hooks.webhdfs import AirflowWebHDFSHookException, WebHDFSHook

    try:
        namenode = urlsplit(WebHDFSHook().get_conn().url).netloc
    except AirflowWebHDFSHookException as error:
        raise OutageError("No NameNode of the connection webhdfs_default answers.") from error
    store = urlsplit(os.environ["CABCAST_STORE"], allow_fragments=False)
    user = f"{store.username}@" if store.username else ""
    return Store(store._replace(scheme="webhdfs", netloc=user + namenode).geturl())
