"""The columns that Spark and Hive keep in folders' names, as in trips/zone=Port/part-0.parquet."""

import re
from itertools import takewhile
from urllib.parse import unquote

from cabcast.filesystem import Location

_FOLDER = re.compile(r"(\w[^=]*)=([^=]*)")
_NULL = "__HIVE_DEFAULT_PARTITION__"
# As Spark, Dask, Hive, Trino, DuckDB and pyarrow name them.
_PART = re.compile(r"(?i)part[-.]")
_PART_IN_PARTITION = re.compile(r"(?i)\d+_\d+|data_\d|[0-9a-f]{8}-?[0-9a-f]{4}|\d+\.parquet")


def is_partition(folder: Location) -> bool:
    return _FOLDER.fullmatch(folder.name) is not None


def is_part(file: Location) -> bool:
    """Whether a program has named it as one piece of a table."""
    is_numbered = is_partition(file.parent) and _PART_IN_PARTITION.match(file.name)
    return bool(is_numbered or _PART.match(file.name))


def read_partitions(file: Location) -> dict[str, str]:
    """From the folders right above it, outermost first. A null is ""."""
    folders = takewhile(bool, map(_FOLDER.fullmatch, reversed(file.path.parent.parts)))
    pairs = [(unquote(found[1]), unquote(found[2])) for found in folders if found]
    return {name: "" if value == _NULL else value for name, value in reversed(pairs)}
