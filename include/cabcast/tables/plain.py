"""A short cut for blocks with no quotes and no odd rows, which is nearly all of a TLC month.

A parser copies every field. Here only the separators are found, and wanted fields read in place.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cabcast.tables import kernel

_READERS = {
    pa.timestamp("s"): (kernel.read_times, np.int64),
    pa.int64(): (kernel.read_integers, np.int64),
    pa.float64(): (kernel.read_decimals, np.float64),
}


def split_plain_rows(
    block: bytearray,
    separator: str,
    width: int,
    wanted: Sequence[int],
    types: Mapping[int, pa.DataType],
) -> list[pa.Array] | None:
    """The columns that pyarrow's parser would give, or None if the block needs that parser.

    The block has no quotes. A column has its type in `types` if all its cells are plainly of that
    type, and else it is text.
    """
    if not block.endswith(b"\n") or width < 2 or len(block) < kernel.STRIDE:
        return None
    text = np.frombuffer(block, np.uint8)
    ends = np.empty(len(text) + kernel.STRIDE, np.int32)
    rows = kernel.find_ends(text, ord(separator), width, ends)
    if not rows:
        return None
    return [_read_column((text, ends, place, width), rows, types.get(place)) for place in wanted]


def _read_column(
    cells: tuple[np.ndarray, np.ndarray, int, int], rows: int, kind: pa.DataType | None
) -> pa.Array:
    if kind:
        read, dtype = _READERS[kind]
        if read(*cells, values := np.empty(rows, dtype)):
            is_filled = ~np.isnan(values) if dtype is np.float64 else values != kernel.BLANK
            return _wrap(kind, is_filled, values)
    offsets, characters = np.empty(rows + 1, np.int32), np.empty_like(cells[0])
    kernel.copy_texts(*cells, offsets, characters)
    return _wrap(pa.string(), np.diff(offsets) > 0, offsets, characters[: offsets[-1]].copy())


def _wrap(kind: pa.DataType, is_filled: np.ndarray, *buffers: np.ndarray) -> pa.Array:
    validity = pa.py_buffer(np.packbits(is_filled, bitorder="little"))
    return pa.Array.from_buffers(kind, len(is_filled), [validity, *map(pa.py_buffer, buffers)])
