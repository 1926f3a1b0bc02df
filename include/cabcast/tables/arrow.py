"""Arrow arrays as the readers need them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def to_numpy(array: pa.Array, blank: float | None = None) -> np.ndarray:
    """With `blank` for each null. Without one, a null among numbers is NaN."""
    filled = array if blank is None or not array.null_count else array.fill_null(blank)
    return filled.to_numpy(zero_copy_only=False)


def open_bytes(content: bytes | bytearray) -> pa.BufferReader:
    """A copy in Arrow's own memory, for readers that use Arrow's threads.

    Such a thread may let go of its input after the call has returned. To free Python's memory it
    would need the GIL, and a thread that asks for that while Python exits aborts the process.
    """
    copy = pa.allocate_buffer(len(content))
    memoryview(copy).cast("B")[:] = content
    return pa.BufferReader(copy)


def view_text(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each string starts and the last one ends, and the bytes that those places refer to."""
    _, offsets, characters = array.buffers()
    starts = np.frombuffer(offsets, np.int32, array.offset + len(array) + 1)[array.offset :]
    return starts, np.frombuffer(characters or b"\0", np.uint8)


def is_text(array: pa.Array) -> bool:
    return pa.types.is_string(array.type)


def simplify(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, with every kind of text (categories, bytes, lists, only nulls) as strings."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        column = pa.array(
            ["" if cell is None else str(cell) for cell in column.to_pylist()], pa.string()
        )
    elif "string" in str(column.type) or "binary" in str(column.type) or column.type == pa.null():
        column = column.cast(pa.string(), safe=False)
    if isinstance(column, pa.Array):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def flatten(table: pa.Table) -> pa.Table:
    """With a column for each nested field, named by dots."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def factorize(array: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Each row's code, and the text of each code. A null is ""."""
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    spelt = encoded.dictionary.cast(pa.string())
    if pa.types.is_decimal(array.type):  # whose scale would spell 0 as 0E-10, and 1.5 as 1.50
        spelt = pc.replace_substring_regex(spelt, r"^(0)E.*|\.0*$|(\.\d*[1-9])0+$", r"\1\2")
    distinct = spelt.view(pa.binary()).to_pylist()
    texts = [value.decode(errors="replace") if value else "" for value in distinct]
    return to_numpy(encoded.indices), texts
