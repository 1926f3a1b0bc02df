"""Cuts CSV or JSON lines into blocks of whole rows."""

import re
import sys
from collections.abc import Generator, Iterator
from typing import BinaryIO

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_LINE_BYTES
from cabcast.filesystem import locate
from cabcast.tables.layout import Layout, explain_long_line

BLOCK_BYTES = 4 << 20


class SplitInsideQuotesError(Exception):
    """A byte range ends at a line end inside quotes, so the file must be read in one piece."""


def read_blocks(layout: Layout, part: range | None) -> Iterator[bytearray]:
    """The rows that start in a range of bytes, or all. Only a file's last may lack its line end."""
    size = stop = locate(layout.url).size()
    with layout.open_text() as stream:
        if layout.is_seekable:
            part = part or range(layout.first_byte, size)
            start, stop = (_find_line(stream, layout, at, size) for at in (part.start, part.stop))
            stream.seek(start)
            rest = yield from _cut_blocks(stream, stop - start, layout)
        else:
            stream.read(layout.first_byte)
            rest = yield from _cut_blocks(stream, sys.maxsize, layout)
    if rest and stop < size:
        raise SplitInsideQuotesError
    if not layout.fields and _find_open_quote(rest, layout) < len(rest):
        raise CabcastError(
            f"{layout.name} ends in the middle of a row: a quote is never closed, in "
            f"{rest[:60].decode(errors='replace')!r}. Close it, or copy the file again."
        )
    if rest:
        yield rest


def _cut_blocks(
    stream: BinaryIO, length: int, layout: Layout
) -> Generator[bytearray, None, bytearray]:
    """Yields the whole rows in the next `length` bytes, and returns what is left."""
    rest = bytearray()
    while length > 0:
        block = bytearray(len(rest) + min(length, BLOCK_BYTES))
        block[: len(rest)] = rest
        added = stream.readinto(memoryview(block)[len(rest) :])  # type: ignore[attr-defined]
        if not added:
            break
        length -= added
        del block[len(rest) + added :]
        end = _find_last_row_end(block, layout)
        rest = block[end:]
        if len(rest) > MAX_LINE_BYTES or _has_long_line(block, layout):
            raise explain_long_line(layout.name)
        if end:
            del block[end:]
            yield block
    return rest


def _find_line(stream: BinaryIO, layout: Layout, position: int, size: int) -> int:
    """Where the first line at or after a position starts."""
    if position <= layout.first_byte or position >= size:
        return min(max(position, layout.first_byte), size)
    stream.seek(position - 1)
    for skipped in range(0, MAX_LINE_BYTES + 1, 1 << 14):
        chunk = stream.read(1 << 14)
        found = chunk.find(layout.line_end.encode())
        if found >= 0 or not chunk:
            return position + skipped + found if chunk else size
    raise explain_long_line(layout.name)


def _has_long_line(text: bytearray, layout: Layout) -> bool:
    start = 0
    while len(text) - start > MAX_LINE_BYTES:
        end = text.rfind(layout.line_end.encode(), start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            return True
        start = end + 1
    return False


def _find_last_row_end(text: bytearray, layout: Layout) -> int:
    line_end = layout.line_end.encode()
    end = text.rfind(line_end) + 1
    if (
        layout.fields  # JSON escapes its line ends
        or b'"' not in text
        or np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord('"')) % 2 == 0
    ):
        return end
    while (quote := _find_open_quote(text[:end], layout)) < end:
        end = text.rfind(line_end, 0, quote) + 1
    return end


def _find_open_quote(text: bytearray, layout: Layout) -> int:
    """Where a quoted field starts and never ends, or else the text's length."""
    inside_field = rb'(?<=[^%s\r\n])"' % re.escape(layout.separator.encode())
    closed = re.match(rb'(?:[^"]++|%s|"(?:[^"]++|"")*+")*+' % inside_field, text)
    return closed.end() if closed else 0
