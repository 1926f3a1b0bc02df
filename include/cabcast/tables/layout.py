"""Finds a file's columns, and where its rows start, from its first lines."""

import io
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import BinaryIO

import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_COLUMNS, MAX_LINE_BYTES
from cabcast.filesystem import Location, locate
from cabcast.tables import archives, heading, opening
from cabcast.tables.options import ReadOptions
from cabcast.tables.parquet import open_parquet

_SAMPLE_ROWS = 120


@dataclass(frozen=True)
class Layout:
    """All that a task needs to read any part of a file. The defaults are for Parquet."""

    url: str
    name: str  # for messages
    format: str
    columns: tuple[str, ...]
    separator: str = ""
    line_end: str = "\n"
    first_byte: int = 0  # of the first row
    row_width: int = 0  # most rows' number of fields, which trailing separators add to
    has_quoted_line_ends: bool = False
    preamble: tuple[tuple[str, ...], ...] = ()  # the rows above the header
    units: tuple[str, ...] = ()  # the row of them below the header
    options: ReadOptions = field(default_factory=ReadOptions)
    members: tuple[str, ...] = ()  # a zip's tables. The other fields describe the first.
    frame: pa.RecordBatch | None = None  # in place of a file. No task is ever given one.

    @property
    def is_seekable(self) -> bool:
        """Whether a place in the text is the same place in the file."""
        return self.format == opening.PLAIN and not self.options.encoding

    def open_text(self) -> AbstractContextManager[BinaryIO]:
        file = locate(self.url)
        return opening.open_text(file, self.format, self.name, self.options, *self.members[:1])


def find_layout(file: Location, name: str, options: ReadOptions) -> Layout:
    file_format = opening.detect_format(file)
    if file_format == opening.PARQUET:
        with open_parquet(file, name) as parquet:
            columns = name_columns(parquet.schema_arrow.names, name)
        return Layout(str(file), name, file_format, columns)
    members = archives.list_tables(file, name) if file_format == opening.ZIP else []
    return _read_layout(
        Layout(str(file), name, file_format, (), options=options, members=tuple(members))
    )


def iterate_members(layout: Layout) -> Iterator[Layout]:
    """The layout itself and, in a zip, that of each further table."""
    yield layout
    for member in layout.members[1:]:
        found = _read_layout(replace(layout, name=f"{layout.name}/{member}", members=(member,)))
        if set(found.columns) != set(layout.columns):
            raise CabcastError(
                f"{found.name} has other columns than {layout.members[0]}, so they are not one "
                "table. Unpack the zip, and give one file."
            )
        yield found


def _read_layout(opened: Layout) -> Layout:
    """What the first lines add to a layout that says only how to open them."""
    name = opened.name
    with opened.open_text() as stream:
        sample = stream.read(2 * MAX_LINE_BYTES)
    mark = len(BOM_UTF8) if sample.startswith(BOM_UTF8) else 0
    opening.refuse_other_content(sample[mark:], name)
    line_end = (
        "\r" if sample.count(b"\r", 0, 1 << 16) > 4 * sample.count(b"\n", 0, 1 << 16) else "\n"
    )
    lines = list(islice(_decode_lines(sample[mark:]), _SAMPLE_ROWS))
    if max(map(len, lines)) > MAX_LINE_BYTES:
        raise explain_long_line(name)
    layout = read_header(lines, name, "," if opened.format == opening.WORKBOOK else None)
    return replace(
        layout,
        url=opened.url,
        format=opened.format,
        options=opened.options,
        members=opened.members,
        line_end=line_end,
        first_byte=mark + layout.first_byte,
    )


def read_header(lines: list[str], name: str, separator: str | None = None) -> Layout:
    """The layout that a CSV table's first lines show."""
    separator = separator or heading.choose_separator(lines)
    rows = heading.split_lines(lines, separator)
    header = heading.find_header(rows)
    units: list[str] = []
    if header is None:
        first = heading.find_full_rows(rows)[0]
        names, above, body = [""] * len(rows[first].cells), rows[:first], first
    else:
        names, above, body = list(rows[header].cells), rows[:header], header + 1
        if heading.is_units_row(rows[body:]):
            units, body = rows[body].cells, body + 1
        while not names[-1] and not any(any(row.cells[len(names) - 1 :]) for row in rows[body:]):
            names.pop()
    widths = Counter(len(row.cells) for row in rows[body:] if row.filled)
    return Layout(
        url="",
        name=name,
        format=opening.PLAIN,
        columns=name_columns(names, name),
        separator=separator,
        first_byte=rows[body - 1].end if body else 0,
        row_width=max(len(names), max(widths, key=widths.__getitem__, default=0)),
        has_quoted_line_ends=len(rows) < len(lines),
        preamble=tuple(tuple(row.cells) for row in above if row.filled),
        units=tuple(units),
    )


def explain_long_line(name: str) -> CabcastError:
    return CabcastError(
        f"{name} has a row of over {MAX_LINE_BYTES >> 20} MB, which is the limit. "
        "Check that it is a CSV file, and that each opening quote is closed."
    )


def name_columns(names: Sequence[str], name: str) -> tuple[str, ...]:
    """The names, with a blank or repeated one made distinct by its position."""
    if len(names) > MAX_COLUMNS:
        raise CabcastError(
            f"{name} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave out those that are not needed."
        )
    distinct: dict[str, None] = {}
    for position, column in enumerate(names, 1):
        column = column.strip() or f"column{position}"
        while column in distinct:
            column += f"_{position}"
        distinct[column] = None
    return tuple(distinct)


def _decode_lines(sample: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(sample), "utf-8", "surrogateescape", newline="")
