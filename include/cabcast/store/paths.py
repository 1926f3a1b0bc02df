"""Where things lie in a store. docs/store.md describes each."""

from urllib.parse import quote

import xxhash

from cabcast.core.errors import CabcastError

CATALOG = "catalog.json"
CATALOG_COPY = "catalog.copy.json"
LOCK = "write.lock"
PENDING = "pending"
DEFERRED = "deferred"
RAW = "raw"
INCOMING, ACCEPTED = f"{RAW}/incoming", f"{RAW}/trips"  # downloads, before and after their ingest
CHECKPOINTS = "checkpoints"
WEATHER = "weather/weather.parquet"
HOLIDAYS = "holidays/holidays.parquet"
SUMS = ("demand", "measures", "routes", "orders", "blanks")
FACTS, MEASURES, ROUTES, ORDERS, BLANKS = SUMS
RECORDS = "records"
JOURNAL = "loads"

_MAX_FOLDER_NAME = 200


def name_service(name: str) -> str:
    """A service's name as it is stored."""
    service = name.strip().lower()
    if not service or not service.isprintable() or len(_folder(service)) > _MAX_FOLDER_NAME:
        raise CabcastError(f"{name!r} cannot name a service. Use a short name, such as fleet.")
    return service


def of_service(kind: str, service: str, name: str = "") -> str:
    """A file of one service, or with no name its folder."""
    return f"{kind}/{_folder(service)}/{name}".rstrip("/")


def monthly(table: str, service: str, month: str) -> str:
    return of_service(table, service, f"{month}.parquet")


def daily(service: str) -> str:
    return of_service("daily", service, "days.parquet")


def side_table(kind: str, source: str) -> str:
    return f"sources/{kind.replace(' ', '-')}/{xxhash.xxh3_64_hexdigest(source.encode())}.parquet"


def raw_copy(fingerprint: str) -> str:
    """The folder for a user's file that had to be copied to HDFS."""
    return f"{RAW}/copies/{fingerprint}"


def outlines(names_path: str) -> str:
    """The shapes that came with a table of zone names."""
    return names_path.removesuffix(".parquet") + ".geojson"


def hourly(weather_path: str) -> str:
    """The hours that came with a table of weather."""
    return weather_path.removesuffix(".parquet") + "-hourly.parquet"


def list_parts(table_path: str) -> list[str]:
    """A side table, and the files that may come with it."""
    return [table_path, outlines(table_path), hourly(table_path)]


def _folder(service: str) -> str:
    # Hive's spelling: DuckDB and Spark read it as a column, and no name can leave the folder.
    return f"service={quote(service, safe='')}"
