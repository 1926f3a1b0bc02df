"""Columns between numpy, Arrow and Parquet.

pyarrow's own conversions import pandas, which takes longer than counting a month of trips.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_TIME_TYPES = {
    np.dtype("datetime64[D]"): (pa.date32(), np.int32),
    np.dtype("datetime64[s]"): (pa.timestamp("s"), np.int64),
    np.dtype("datetime64[ms]"): (pa.timestamp("ms"), np.int64),
    np.dtype("datetime64[us]"): (pa.timestamp("us"), np.int64),
}


def to_arrow(values: np.ndarray) -> pa.Array:
    """Numbers, flags, dates or times as an Arrow array. NaN becomes null."""
    if values.dtype == bool:
        return to_arrow(values.view(np.uint8)).cast(pa.bool_())
    arrow_type, raw_type = _TIME_TYPES.get(values.dtype) or (
        pa.from_numpy_dtype(values.dtype),
        values.dtype,
    )
    present = None
    if values.dtype.kind == "f":
        present = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    raw = pa.py_buffer(np.ascontiguousarray(values.astype(raw_type, copy=False)))
    return pa.Array.from_buffers(arrow_type, len(values), [present, raw])


def text_to_arrow(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def codes_to_arrow(codes: np.ndarray, texts: Sequence[str]) -> pa.Array:
    """A text column given as places in `texts`."""
    return pa.DictionaryArray.from_arrays(to_arrow(codes.astype(np.int32)), text_to_arrow(texts))


def to_numpy(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The reverse of `to_arrow`. Only a column of floats may hold nulls."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(bool)
    for dtype, (arrow_type, raw_type) in _TIME_TYPES.items():
        if array.type == arrow_type:
            return to_numpy(array.view(pa.from_numpy_dtype(raw_type))).astype(dtype)
    if array.null_count:
        array = array.fill_null(to_arrow(np.zeros(1))[0].cast(array.type))
        return np.where(to_numpy(column.is_null()), np.nan, to_numpy(array))
    return np.from_dlpack(array)


def to_codes(column: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """The reverse of `codes_to_arrow`."""
    array = column.combine_chunks()
    return to_numpy(array.indices), array.dictionary.to_pylist()


def pack_table(columns: Mapping[str, pa.Array]) -> bytes:
    """Parquet. Null marks and statistics, which double the work, are kept to where they serve."""
    fields = [pa.field(name, array.type, array.null_count > 0) for name, array in columns.items()]
    table, sink = pa.table(dict(columns), pa.schema(fields)), pa.BufferOutputStream()
    times = [field.name for field in fields if pa.types.is_temporal(field.type)]
    pq.write_table(table, sink, compression="zstd", compression_level=1, write_statistics=times)
    return sink.getvalue().to_pybytes()


def unpack_table(content: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(columns)
