"""Between Arrow and numpy, without the import of pandas that pyarrow's own conversions cost."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabcast.files.columns import text_to_arrow


def to_numpy(array: pa.Array, dtype: type, blank: float = 0) -> np.ndarray:
    """The values of an array whose items are laid out as `dtype`, with `blank` for each null."""
    if array.null_count == len(array):
        return np.full(len(array), blank, dtype)
    values: np.ndarray = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))
    values = values[array.offset :]
    return np.where(to_mask(array.is_valid()), values, dtype(blank)) if array.null_count else values


def to_mask(array: pa.Array) -> np.ndarray:
    """A boolean array's values, with False for each null."""
    return to_numpy(array.cast(pa.uint8()), np.uint8).view(bool)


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
        column = text_to_arrow(["" if cell is None else str(cell) for cell in column.to_pylist()])
    elif "string" in str(column.type) or "binary" in str(column.type) or column.type == pa.null():
        column = column.cast(pa.string(), safe=False)
    if isinstance(column, pa.Array):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def factorize(array: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Each row's code, and the text of each code. A null is ""."""
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    distinct = encoded.dictionary.cast(pa.string()).view(pa.binary()).to_pylist()
    texts = [value.decode(errors="replace") if value else "" for value in distinct]
    return to_numpy(encoded.indices, np.int32), texts
