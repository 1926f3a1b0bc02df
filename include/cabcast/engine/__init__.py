"""Map and reduce functions, and the two engines that run them."""

import os

from cabcast.core.errors import CabcastError
from cabcast.engine.job import Engine, FileRange, Job, Record
from cabcast.engine.local import LocalEngine
from cabcast.filesystem import Location

__all__ = ["Engine", "FileRange", "Job", "LocalEngine", "Record", "choose_engine"]


def choose_engine(name: str | None, home: Location | None = None) -> Engine:
    """The engine called `name`, else the one in CABCAST_ENGINE, else the local one.

    `home` is the store's root, under which Hadoop keeps a job's files while it runs.
    """
    name = (name or os.environ.get("CABCAST_ENGINE") or "local").lower()
    if name == "local":
        return LocalEngine()
    if name == "hadoop":
        from cabcast.engine.hadoop import HadoopEngine

        return HadoopEngine(home)
    raise CabcastError(f"There is no engine called {name!r}. Use local or hadoop.")
