"""Reads Parquet files, a few row groups and columns at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pyarrow as pa

from cabcast.files import Location
from cabcast.tables.arrow import simplify
from cabcast.tables.opening import PARQUET, naming_damage

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_BATCH_ROWS = 1 << 17


@contextmanager
def open_parquet(file: Location, name: str) -> Iterator["ParquetFile"]:
    from pyarrow.parquet import ParquetFile

    with file.open() as stream, naming_damage(name, PARQUET):
        # In nanoseconds, a stray year like 3019 would wrap round to a plausible one.
        yield ParquetFile(
            stream, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 20
        )


def read_row_groups(
    file: Location, name: str, wanted: Sequence[int], groups: range | None
) -> Iterator[list[pa.Array]]:
    with open_parquet(file, name) as parquet:
        names = [parquet.schema_arrow.names[place] for place in wanted]
        for batch in parquet.iter_batches(_BATCH_ROWS, groups, names, use_threads=False):
            yield [simplify(batch.column(batch.schema.names.index(column))) for column in names]
