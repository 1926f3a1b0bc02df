"""Cuts CSV or JSON lines into blocks of whole rows, and splits a CSV block into columns."""

import csv
import io
import re
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_LINE_BYTES
from cabcast.filesystem import locate
from cabcast.tables.arrow import is_text, open_bytes, simplify, to_numpy, view_text
from cabcast.tables.layout import Layout, explain_long_line

BLOCK_BYTES = 4 << 20
_NOTE = re.compile(r"\s*(#|```|\(?\d+ (rows?|records?)\b|[^\W\d]+[:.]? [^\W\d]|[^\W\d]+: )")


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
    if layout.fields or b'"' not in text:  # JSON escapes its line ends.
        return end
    if np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord('"')) % 2 == 0:
        return end
    while (quote := _find_open_quote(text[:end], layout)) < end:
        end = text.rfind(line_end, 0, quote) + 1
    return end


def _find_open_quote(text: bytearray, layout: Layout) -> int:
    """Where a quoted field starts and never ends, or else the text's length."""
    inside_field = rb'(?<=[^%s\r\n])"' % re.escape(layout.separator.encode())
    closed = re.match(rb'(?:[^"]++|%s|"(?:[^"]++|"")*+")*+' % inside_field, text)
    return closed.end() if closed else 0


@dataclass(frozen=True)
class RowBatch:
    """Some columns of consecutive rows, and the text of the rows that did not fit the header."""

    columns: list[pa.Array]
    malformed: list[str] = field(default_factory=list)
    short_rows: int = 0  # rows that were padded with blanks
    notes: int = 0  # lines of prose, such as a comment or "(60 rows)"


def split_rows(
    block: bytearray,
    layout: Layout,
    wanted: Sequence[int],
    least_fields: int,
    types: Mapping[int, pa.DataType] | None = None,
) -> RowBatch:
    """A row with fewer fields than the header is filled with blanks, if it has `least_fields`."""
    batch = _parse(block, layout, wanted, least_fields, types)
    if not _may_hold_empty_rows(batch.columns):
        return batch
    every = _parse(block, layout, range(len(layout.columns)), least_fields, None).columns
    filled = [to_numpy(pc.match_substring_regex(column, r"\S"), False) for column in every]
    kept = pa.array(np.flatnonzero(np.any(filled, axis=0)))
    return replace(batch, columns=[column.take(kept) for column in batch.columns])


def refuse_cut(ending: bytes, layout: Layout, least_fields: int) -> None:
    """Refuses a file whose last row stops short. With no line end, it must have every field."""
    row = ending.rstrip().rsplit(layout.line_end.encode(), 1)[-1].decode(errors="replace")
    cells = _split_cells(row, layout)
    has_line_end = ending.endswith((b"\n", b"\r"))
    # An odd quote closes a field of several lines, and tabs at the end were stripped as spaces.
    if row.count('"') % 2 or _is_empty(cells) or _is_note(cells):
        return
    fields = len(cells) + ending[len(ending.rstrip()) :].count(layout.separator.encode())
    if fields < (least_fields if has_line_end else len(layout.columns)):
        raise CabcastError(
            f"{layout.name} ends in the middle of a row ({row[-60:]!r}), so it was cut off. "
            "Download or copy it again, or delete that last line to read the rest."
        )


def _parse(
    block: bytearray,
    layout: Layout,
    wanted: Sequence[int],
    least_fields: int,
    types: Mapping[int, pa.DataType] | None,
) -> RowBatch:
    odd_rows: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "skip"

    width = len(layout.columns)
    places = [*wanted, *range(width, layout.row_width)]  # Those past the header must be empty.
    columns = None
    if types is not None and b'"' not in block:
        from cabcast.tables.kernel import split_plain_rows

        columns = split_plain_rows(block, layout.separator, layout.row_width, places, types)
    if columns is None:
        # pyarrow decodes each odd row strictly, and a stray byte must not stop the others.
        text = block if block.isascii() else (block + b"\n").decode(errors="replace").encode()
        columns = _read_csv(text, layout.separator, layout.row_width, places, set_aside)
    columns, spare_columns = columns[: len(wanted)], columns[len(wanted) :]
    overlong = np.zeros(len(columns[0]), bool)
    for column in spare_columns:
        if column.null_count < len(column):
            overlong |= to_numpy(pc.match_substring_regex(column, r"\S"), False)
    if not odd_rows and not overlong.any():
        return RowBatch(columns)

    malformed = [f"a row with more than {width} fields"] * int(overlong.sum())
    mended, mended_numbers = io.StringIO(), []
    short_rows = notes = 0
    writer = csv.writer(mended, quoting=csv.QUOTE_ALL)
    for row in odd_rows:
        cells = _split_cells(row.text, layout)
        if _is_empty(cells):
            continue
        if _is_note(cells):
            notes += 1
        elif len(cells) < least_fields or any(cell.strip() for cell in cells[width:]):
            malformed.append(row.text[:200])
        else:
            writer.writerow((cells + [""] * width)[:width])
            short_rows += len(cells) < width
            mended_numbers.append(row.number - 1)
    if mended_numbers:
        more = _read_csv(mended.getvalue().encode(), ",", width, wanted, None)
        columns = [pa.concat_arrays(pair) for pair in zip(columns, more, strict=True)]
    numbers = np.delete(np.arange(len(overlong) + len(odd_rows)), [r.number - 1 for r in odd_rows])
    order = np.argsort(np.append(numbers, mended_numbers), kind="stable")
    kept = pa.array(order[~np.isin(order, np.flatnonzero(overlong))])
    return RowBatch([column.take(kept) for column in columns], malformed, short_rows, notes)


def _read_csv(
    block: bytes | bytearray, separator: str, width: int, wanted: Sequence[int], on_odd_row: object
) -> list[pa.Array]:
    names = [str(place) for place in wanted]
    every = list(map(str, range(width)))
    table = arrow_csv.read_csv(
        open_bytes(block),
        arrow_csv.ReadOptions(column_names=every, use_threads=False, block_size=len(block) + 1),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=on_odd_row
        ),
        arrow_csv.ConvertOptions(
            include_columns=list(dict.fromkeys(names)),
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return [simplify(table[name]) for name in names]


def _split_cells(row: str, layout: Layout) -> list[str]:
    lines = io.StringIO(row, newline="")
    return next(csv.reader(lines, delimiter=layout.separator, skipinitialspace=True), [])


def _is_empty(cells: list[str]) -> bool:
    return not any(cell.strip("\x1a \t\xa0") for cell in cells)


def _is_note(cells: list[str]) -> bool:
    return len(cells) == 1 and _NOTE.match(cells[0]) is not None


def _may_hold_empty_rows(columns: list[pa.Array]) -> bool:
    short = np.ones(len(columns[0]), bool)
    for column in columns:
        if is_text(column):
            short &= np.diff(view_text(column)[0]) <= 1
        else:
            short &= to_numpy(column.is_null()) if column.null_count else False
        if not short.any():
            return False
    return True
