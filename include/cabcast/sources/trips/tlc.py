"""What a file's name and columns say about its service and its month."""

import re
from collections.abc import Sequence

from cabcast.tables.text import find_column

TLC_SERVICES = ("yellow", "green", "fhv", "fhvhv")
TLC_TIMEZONE = "America/New_York"
DEFAULT_SERVICE = "fleet"

_SERVICE = re.compile(rf"(?:\w+_)?({'|'.join(TLC_SERVICES)})_tripdata|(\w[\w-]*?)_tripdata")
# A browser or a file manager may have added "(1)" or "copy".
_MONTH = re.compile(
    r"\w[\w-]*_tripdata_(\d{4}-(?:0[1-9]|1[0-2]))(?: ?\(\d+\)|(?: -)? copy(?: \d+)?)*"
    r"(?:\.(?:csv|tsv|txt|parquet|pq|snappy|gz|bz2|zst))*"
)
_IDENTIFYING_COLUMNS = (
    ("yellow", ["tpep_pickup_datetime"]),
    ("green", ["lpep_pickup_datetime"]),
    ("fhvhv", ["hvfhs_license_num"]),
    ("fhv", ["dispatching_base_num"]),
    ("green", ["mta_tax", "ehail_fee"]),
    ("green", ["mta_tax", "trip_type"]),
    ("yellow", ["mta_tax", "pickup_datetime"]),
    ("yellow", ["mta_tax", "trip_pickup_datetime"]),
)


def tell_service(file_name: str, columns: Sequence[str]) -> str:
    if named := _SERVICE.match(file_name.lower()):
        return named[1] or named[2]
    for service, identifying in _IDENTIFYING_COLUMNS:
        if all(find_column(columns, column) for column in identifying):
            return service
    return DEFAULT_SERVICE


def tell_month(file_name: str) -> str | None:
    """The month, such as "2021-01", of a file that is named the way TLC names them."""
    named = _MONTH.fullmatch(file_name.lower())
    return named[1] if named else None
