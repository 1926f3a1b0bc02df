"""Detects a store or an inbox that is not shared with a worker on another machine.

The scheduler leaves a mark in an empty store or inbox. So a worker that finds nothing at all is
looking at a folder of its own.
"""

import logging
import os
import socket

from cabcast.core.errors import CabcastError
from cabcast.filesystem import Location, is_url, locate

log = logging.getLogger(__name__)

_MARK = ".cabcast"
_DEFAULTS = {"CABCAST_STORE": "cabcast-store", "CABCAST_INBOX": "cabcast-inbox"}


def mark_folders() -> None:
    for setting, default in _DEFAULTS.items():
        name = os.environ.get(setting) or default
        try:
            if not is_url(name):
                mark(locate(name))
        except OSError as error:
            log.warning("The scheduler cannot write to %s: %s", setting, error)


def mark(folder: Location) -> None:
    if not folder.children():
        (folder / _MARK).write_bytes(b"")


def require_shared(folder: Location, name: str) -> None:
    if folder.is_local and not folder.children():
        raise CabcastError(
            f"The worker {socket.gethostname()} sees no {name} at {folder}. The store and the "
            "inbox must be shared by all of Airflow's machines: mount them at the same path on "
            "each, or put them on HDFS."
        )
