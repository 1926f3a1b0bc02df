"""The DuckDB in which a change joins its rows. Past its memory limit, it spills to disk."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from cabcast.core.errors import OutageError
from cabcast.engine.local import count_cores
from cabcast.filesystem.scratch import open_process_folder

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEMORY_LIMIT = "900MB"
_BATCH_ROWS, _FEW_ROWS = 1 << 17, 1 << 19
_MAX_THREADS = 4  # each needs its share of that memory


class Database:
    """Queries hold only numbers and names of our own. Users' text is passed as a parameter."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, itertools.count()

    def name_file(self) -> Path:
        """A new path in the scratch folder."""
        return self._folder / f"table-{next(self._numbers)}"

    def run(self, query: str, **parameters: object) -> list[tuple[Any, ...]]:
        with self._naming_outage():
            return self._connection.execute(query, parameters).fetchall()

    def stream(self, query: str) -> Iterator[pa.RecordBatch]:
        with self._naming_outage():
            yield from self._connection.sql(query).to_arrow_reader(_BATCH_ROWS)

    def read_row(self, query: str) -> tuple[Any, ...]:
        return self.run(query)[0]

    def count(self, query: str) -> int:
        return self.read_row(f"SELECT count(*) FROM ({query})")[0]

    def define(self, view: str, query: str, rows: float = math.inf) -> None:
        """A view of few `rows` is kept as a table, which spares each query reading its files."""
        if rows < _FEW_ROWS:
            self.fill(table := f"kept_{view}", query)
            query = f"FROM {table}"
        self.run(f"CREATE OR REPLACE TEMP VIEW {view} AS {query}")

    def fill(self, table: str, query: str, **parameters: object) -> int:
        """Returns its number of rows."""
        return self.run(f"CREATE OR REPLACE TEMP TABLE {table} AS {query}", **parameters)[0][0]

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    @contextmanager
    def _naming_outage(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise OutageError(
                f"The load could not work in {self._folder.parent}, which may be full. Nothing "
                f"stored was harmed: make room, or set TMPDIR to another folder. {error}"
            ) from error

    @cached_property
    def _connection(self) -> "DuckDBPyConnection":
        """Made on first use, since a TLC month needs no query. Its tables end with it."""
        connection = _start_duckdb(os.getpid()).cursor()
        # With a large buffer, the threads work on while Python writes what they have made.
        return connection.execute(
            "SET enable_progress_bar = false; SET streaming_buffer_size = '64MB'"
        )


@cache
def _start_duckdb(process_id: int) -> "DuckDBPyConnection":
    """One for each process, since starting it takes as long as a small load's queries."""
    import duckdb

    settings: dict[str, Any] = {
        "memory_limit": MEMORY_LIMIT,
        "threads": min(count_cores(), _MAX_THREADS),
        "temp_directory": str(open_process_folder(process_id) / "duckdb"),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        "enable_external_file_cache": False,
    }
    return duckdb.connect(config=settings)


def quote(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def scan(files: Iterable[Path]) -> str:
    return f"read_parquet([{', '.join(map(quote, files))}], hive_partitioning = false)"


def list_numbers(numbers: Iterable[int]) -> str:
    """For SQL's IN."""
    return f"({', '.join(map(str, numbers)) or 'NULL'})"
