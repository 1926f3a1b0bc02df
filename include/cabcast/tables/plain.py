"""A short cut for blocks with no quotes and no odd rows, which is nearly all of a TLC month.

A parser copies every field. Here only the separators are found, and only wanted fields are copied.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

_LINE_FEED, _RETURN = b"\n\r"
_PIECE_BYTES = 1 << 19  # with the places of its separators, it fits the processor's cache


def split_plain_rows(
    block: bytes | bytearray, separator: str, width: int, wanted: Sequence[int]
) -> list[pa.Array] | None:
    """The columns that pyarrow's parser would give, or None if the block needs that parser."""
    if b'"' in block or not block.endswith(b"\n") or width < 2:
        return None
    places = sorted({width - 1, *wanted, *(place - 1 for place in wanted if place)})
    pieces = []
    start = 0
    while start < len(block):
        stop = block.find(b"\n", start + _PIECE_BYTES) + 1 or len(block)
        piece = _find_ends(np.frombuffer(block, np.uint8, stop - start, start), separator, width)
        if piece is None:
            return None
        pieces.append(np.add(piece.T[places], start, dtype=np.int32, casting="unsafe"))
        start = stop
    ends = dict(zip(places, np.concatenate(pieces, axis=1), strict=True))
    if 0 in wanted:
        ends[-1] = np.append(np.int32(-1), ends[width - 1][:-1])
    if b"\r" in block:
        text = np.frombuffer(block, np.uint8)
        has_return = text.take(ends[width - 1] - 1) == _RETURN
        if np.count_nonzero(text == _RETURN) != np.count_nonzero(has_return):
            return None
        ends[width - 1] = ends[width - 1] - has_return
    return [_copy_fields(block, ends[place - 1] + 1, ends[place]) for place in wanted]


def _find_ends(text: np.ndarray, separator: str, width: int) -> np.ndarray | None:
    """Where each field ends, as rows × fields. None unless every row has `width` fields."""
    is_end = text == _LINE_FEED
    rows = np.count_nonzero(is_end)
    is_end |= text == ord(separator)
    (ends,) = is_end.nonzero()
    if len(ends) != rows * width or not (text.take(ends[width - 1 :: width]) == _LINE_FEED).all():
        return None
    return ends.reshape(rows, width)


def _copy_fields(block: bytes | bytearray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    lengths = stops - starts
    shortest, longest = int(lengths.min()), int(lengths.max())
    if not longest:
        return pa.nulls(len(starts), pa.string())
    if shortest == longest:  # as times are
        windows = np.ndarray(len(block) - longest + 1, f"V{longest}", block, strides=(1,))
        offsets = np.arange(0, longest * len(starts) + 1, longest, dtype=np.int32)
        return _as_strings(offsets, windows[starts].data)
    # The block itself is an array of strings, in which every second one is a wanted field.
    offsets = np.empty(2 * len(starts), np.int32)
    offsets[0::2], offsets[1::2] = starts, stops
    fields = _as_strings(offsets, block).take(np.arange(0, len(offsets), 2, dtype=np.int32))
    if shortest:
        return fields
    is_filled = pa.py_buffer(np.packbits(lengths > 0, bitorder="little"))
    return pa.Array.from_buffers(pa.string(), len(fields), [is_filled, *fields.buffers()[1:]])


def _as_strings(offsets: np.ndarray, characters: bytes | bytearray | memoryview) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(characters)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)
