"""Parquet: users' files, a few row groups and columns at a time, and the store's tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cabcast.filesystem import Location
from cabcast.tables.arrow import open_bytes, simplify
from cabcast.tables.opening import PARQUET, naming_damage

_BATCH_ROWS = 1 << 17


@contextmanager
def open_parquet(file: Location, name: str) -> Iterator[pq.ParquetFile]:
    with file.open() as stream, naming_damage(name, PARQUET):
        # In nanoseconds, a stray year like 3019 would wrap round to a plausible one.
        yield pq.ParquetFile(
            stream, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 20
        )


def read_row_groups(
    file: Location, name: str, wanted: Sequence[int], groups: range | None
) -> Iterator[list[pa.Array]]:
    with open_parquet(file, name) as parquet:
        names = [parquet.schema_arrow.names[place] for place in wanted]
        for batch in parquet.iter_batches(_BATCH_ROWS, groups, names, use_threads=False):
            yield [simplify(batch.column(batch.schema.names.index(column))) for column in names]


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
