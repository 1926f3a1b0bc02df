"""The DuckDB in which a change joins its rows. Past its memory limit, it spills to disk."""

import itertools
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cabcast.core.errors import OutageError
from cabcast.engine.local import count_cores

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEMORY_LIMIT = "900MB"
_MOST_THREADS = 4  # each needs its share of that memory


class Database:
    """Queries hold only numbers and names of our own. Users' text is passed as a parameter."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, itertools.count()

    def name_file(self) -> Path:
        """A new path in the scratch folder."""
        return self._folder / f"table-{next(self._numbers)}"

    def run(self, query: str, **parameters: object) -> list[tuple[Any, ...]]:
        import duckdb

        try:
            return self._connection.execute(query, parameters).fetchall()
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise OutageError(
                f"The load could not work in {self._folder.parent}, which may be full. Nothing "
                f"stored was harmed: make room, or set TMPDIR to another folder. {error}"
            ) from error

    def read_row(self, query: str) -> tuple[Any, ...]:
        return self.run(query)[0]

    def count(self, query: str) -> int:
        return self.read_row(f"SELECT count(*) FROM ({query})")[0]

    def define(self, view: str, query: str) -> None:
        self.run(f"CREATE OR REPLACE VIEW {view} AS {query}")

    def fill(self, table: str, query: str, **parameters: object) -> int:
        """Gives its number of rows."""
        return self.run(f"CREATE OR REPLACE TABLE {table} AS {query}", **parameters)[0][0]

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    @cached_property
    def _connection(self) -> "DuckDBPyConnection":
        """Made on first use, since a TLC month needs no query."""
        import duckdb

        settings: dict[str, Any] = {
            "memory_limit": MEMORY_LIMIT,
            "threads": min(count_cores(), _MOST_THREADS),
            "temp_directory": str(self._folder / "spilled"),
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        connection = duckdb.connect(config=settings)
        connection.execute("SET enable_progress_bar = false")
        return connection


def quote(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def scan(files: Iterable[Path]) -> str:
    return f"read_parquet([{', '.join(map(quote, files))}], hive_partitioning = false)"


def list_numbers(numbers: Iterable[int]) -> str:
    """For SQL's IN."""
    return f"({', '.join(map(str, numbers)) or 'NULL'})"
