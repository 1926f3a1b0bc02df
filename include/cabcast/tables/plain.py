"""A short cut for blocks with no quotes and no odd rows, which is nearly all of a TLC month.

A parser copies every field. Here only the separators are found, and only wanted fields are copied.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabcast.files.columns import to_arrow

_LINE_FEED, _RETURN = b"\n\r"


def split_plain_rows(
    block: bytes | bytearray, separator: str, width: int, wanted: Sequence[int]
) -> list[pa.Array] | None:
    """The columns that pyarrow's parser would give, or None if the block needs that parser."""
    if b'"' in block or not block.endswith(b"\n") or width < 2:
        return None
    text = np.frombuffer(block, np.uint8)
    is_end = text == _LINE_FEED
    rows = np.count_nonzero(is_end)
    is_end |= text == ord(separator)
    ends = np.flatnonzero(is_end)
    if len(ends) != rows * width:
        return None
    ends = ends.reshape(rows, width)
    line_ends = ends[:, -1].copy()
    if not (text.take(line_ends) == _LINE_FEED).all():
        return None
    has_return = text.take(line_ends - 1) == _RETURN
    if b"\r" in block and np.count_nonzero(text == _RETURN) != np.count_nonzero(has_return):
        return None

    columns = []
    for place in wanted:
        starts = ends[:, place - 1] + 1 if place else np.append(0, line_ends[:-1] + 1)
        stops = ends[:, place] if place < width - 1 else line_ends - has_return
        columns.append(_copy_fields(block, starts, stops))
    return columns


def _copy_fields(block: bytes | bytearray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    lengths = stops - starts
    shortest, longest = int(lengths.min()), int(lengths.max())
    if not longest:
        return pa.nulls(len(starts), pa.string())
    if shortest == longest:  # as times are
        windows = np.ndarray(len(block) - longest + 1, f"V{longest}", block, strides=(1,))
        offsets = np.arange(0, longest * len(starts) + 1, longest, np.int32)
        return _as_strings(offsets, windows[starts].data)
    # The block itself is an array of strings, in which every second one is a wanted field.
    offsets = np.empty(2 * len(starts), np.int32)
    offsets[0::2], offsets[1::2] = starts, stops
    fields = _as_strings(offsets, block).take(to_arrow(np.arange(0, len(offsets), 2, np.int32)))
    if shortest:
        return fields
    is_filled = pa.py_buffer(np.packbits(lengths > 0, bitorder="little"))
    return pa.Array.from_buffers(pa.string(), len(fields), [is_filled, *fields.buffers()[1:]])


def _as_strings(offsets: np.ndarray, characters: bytes | bytearray | memoryview) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(characters)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)
