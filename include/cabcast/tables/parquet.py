"""Parquet: users' files, a few row groups and columns at a time, and the store's tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.filesystem import Location
from cabcast.tables.arrow import flatten, open_bytes, simplify
from cabcast.tables.opening import PARQUET, naming_damage

_BATCH_ROWS = 1 << 17


@contextmanager
def open_parquet(file: Location, name: str) -> Iterator[pq.ParquetFile]:
    with file.open() as stream, naming_damage(name, PARQUET):
        # In nanoseconds, a stray year like 3019 would wrap round to a plausible one.
        yield pq.ParquetFile(
            stream, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 20
        )


def read_schema(parquet: pq.ParquetFile) -> pa.Schema:
    schema = parquet.schema_arrow
    is_nested = any(map(pa.types.is_struct, schema.types))
    return flatten(schema.empty_table()).schema if is_nested else schema


def list_utc_columns(parquet: pq.ParquetFile) -> tuple[str, ...]:
    """An INT96 time has no mark of its clock. Spark and Hive write it in UTC, and others as is."""
    footer = parquet.metadata
    is_spark = any(key.startswith(b"org.apache.spark.") for key in footer.metadata or ())
    if not (is_spark or (footer.created_by or "").startswith("parquet-mr")):
        return ()
    return tuple(column.path for column in parquet.schema if column.physical_type == "INT96")


def read_row_groups(
    file: Location, name: str, wanted: Sequence[int], groups: range | None
) -> Iterator[list[pa.Array]]:
    with open_parquet(file, name) as parquet:
        every, in_utc = read_schema(parquet).names, list_utc_columns(parquet)
        names = [every[place] for place in wanted]
        for batch in parquet.iter_batches(_BATCH_ROWS, groups, names, use_threads=False):
            table = flatten(pa.Table.from_batches([batch]))
            columns = (simplify(table.column(table.column_names.index(each))) for each in names)
            yield [
                column.view(pa.timestamp("us", "UTC")) if each in in_utc else column
                for each, column in zip(names, columns, strict=True)
            ]


def pack_table(columns: Mapping[str, pa.Array | pa.ChunkedArray]) -> bytes:
    fields = [pa.field(name, array.type, array.null_count > 0) for name, array in columns.items()]
    table, sink = pa.table(dict(columns), pa.schema(fields)), pa.BufferOutputStream()
    with open_writer(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def open_writer(target: Path | pa.NativeFile, schema: pa.Schema) -> pq.ParquetWriter:
    """Each column in the encoding that is quickest to write for its type."""

    def choose(*tests: Callable[[pa.DataType], bool]) -> list[str]:
        return [field.name for field in schema if any(test(field.type) for test in tests)]

    texts = choose(pa.types.is_dictionary, pa.types.is_string)
    steps = choose(pa.types.is_signed_integer, pa.types.is_timestamp)
    hashes = choose(pa.types.is_uint64)
    return pq.ParquetWriter(
        target,
        schema,
        compression={name: "none" if name in hashes else "zstd" for name in schema.names},
        write_statistics=[name for name in schema.names if name not in texts + hashes],
        use_dictionary=texts + choose(pa.types.is_floating),
        column_encoding=dict.fromkeys(steps, "DELTA_BINARY_PACKED"),
    )


def unpack_table(content: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(open_bytes(content)).read(columns)


def encode_dictionary(codes: np.ndarray, texts: Sequence[str]) -> pa.Array:
    """A text column, given as places in `texts`."""
    indices = codes.astype(np.int32, copy=False)
    return pa.DictionaryArray.from_arrays(indices, pa.array(texts, pa.string()), safe=False)
