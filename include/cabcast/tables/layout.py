"""Finds a file's columns, and where its rows start."""

import io
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice, takewhile
from typing import BinaryIO, Self
from urllib.parse import unquote

import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_COLUMNS, MAX_LINE_BYTES
from cabcast.filesystem import Location, locate
from cabcast.tables import archives, heading, json_lines, opening
from cabcast.tables.options import DATE_PARTS, ReadOptions
from cabcast.tables.parquet import list_utc_columns, open_parquet, read_schema
from cabcast.tables.text import find_column, require_column

_SAMPLE_ROWS = 120
_BEFORE_JSON = re.compile(rb'\s*(?:(?:#|//|```).*\n\s*)*(?=\{\s*["}])')
_DATED = re.compile(r"(?i)date|.time|time.|(?:\b|_)(?:ds|dt|ts|at)\b")
_FOLDER = re.compile(r"(\w[^=]*)=([^=]*)")
_NULL = "__HIVE_DEFAULT_PARTITION__"
# As Spark, Dask, Hive, Trino, DuckDB and pyarrow name them.
_PART = re.compile(r"(?i)part[-.]")
_PART_IN_PARTITION = re.compile(r"(?i)\d+_\d+|data_\d|[0-9a-f]{8}-?[0-9a-f]{4}|\d+\.parquet")


@dataclass(frozen=True)
class Layout:
    """All that a task needs to read any part of a file. The defaults are for Parquet."""

    url: str
    name: str  # for messages
    format: str
    columns: tuple[str, ...] = ()
    separator: str = ""
    line_end: str = "\n"
    first_byte: int = 0  # of the first row
    row_width: int = 0  # the usual number of fields, counting trailing separators
    has_quoted_line_ends: bool = False
    preamble: tuple[tuple[str, ...], ...] = ()  # the rows above the header
    units: tuple[str, ...] = ()  # from a row of units below the header
    options: ReadOptions = field(default_factory=ReadOptions)
    members: tuple[str, ...] = ()  # a zip's tables. The other fields describe the first.
    frame: pa.RecordBatch | None = None  # in place of a file. No task is ever given one.
    fields: tuple[json_lines.Field, ...] = ()  # one for each column of JSON lines
    in_utc: tuple[str, ...] = ()  # columns whose times are in UTC, with no mark of it
    # These add columns at the end: the folders' values, then a date from a year, month and day.
    partitions: dict[str, str] = field(default_factory=dict, hash=False)
    date_parts: tuple[str, ...] = ()

    @property
    def stored(self) -> Self:
        """With only the columns that are in the file."""
        width = len(self.columns) - len(self.partitions) - bool(self.date_parts)
        return replace(self, columns=self.columns[:width], partitions={}, date_parts=())

    @property
    def is_seekable(self) -> bool:
        """Whether a place in the text is the same place in the file."""
        return self.format == opening.PLAIN and not self.options.encoding

    def list_others(self, taken: Collection[str]) -> tuple[str, ...]:
        """The columns that are not `taken`, by themselves or as parts of a date."""
        parts = self.date_parts if self.date_parts and self.columns[-1] in taken else ()
        return tuple(name for name in self.columns if name not in taken and name not in parts)

    def explain_malformed(self, rows: str, example: str) -> CabcastError:
        """`rows` says how many, such as "some" or "3 of 40"."""
        fault, remedy = "are not whole JSON objects", "Export it again"
        if not self.fields:
            fault = "do not have the header's fields"
            remedy = "Put quotes round values that hold the separator, or export it again"
        return CabcastError(f"{self.name}: {rows} rows {fault}, such as {example!r}. {remedy}.")

    def open_text(self) -> AbstractContextManager[BinaryIO]:
        file = locate(self.url)
        return opening.open_text(file, self.format, self.name, self.options, *self.members[:1])


def find_layout(file: Location, name: str, options: ReadOptions) -> Layout:
    layout = Layout(str(file), name, opening.detect_format(file))
    if layout.format == opening.PARQUET:
        with open_parquet(file, name) as parquet:
            columns = name_columns(read_schema(parquet).names, name)
            layout = replace(layout, columns=columns, in_utc=list_utc_columns(parquet))
    else:
        members = archives.list_tables(file, name) if layout.format == opening.ZIP else []
        layout = _read_layout(replace(layout, options=options, members=tuple(members)))
    found = read_partitions(file).items()
    partitions = {key: value for key, value in found if not find_column(layout.columns, key)}
    layout = replace(layout, columns=(*layout.columns, *partitions), partitions=partitions)
    return add_date(layout, options)


def add_date(layout: Layout, options: ReadOptions) -> Layout:
    """A year, a month and a day make a date, if they are named or the table has no other."""
    is_named = not options.named.keys().isdisjoint(DATE_PARTS)
    parts = [options.named.get(role, role) for role in DATE_PARTS]
    is_evident = all(find_column(layout.columns, part) for part in parts)
    if not is_named and (not is_evident or any(map(_DATED.search, layout.columns))):
        return layout
    found = tuple(require_column(layout.columns, part, layout.name) for part in parts)
    columns = name_columns((*layout.columns, "date"), layout.name)
    return replace(layout, columns=columns, date_parts=found)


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
    """Completes a layout that so far says only how to open the file."""
    name = opened.name
    with opened.open_text() as stream:
        sample = stream.read(2 * MAX_LINE_BYTES)
    mark = len(BOM_UTF8) if sample.startswith(BOM_UTF8) else 0
    opening.refuse_other_content(sample[mark:], name)
    if found := _BEFORE_JSON.match(sample, mark):
        if json_lines.decode_row(sample[found.end() :].splitlines()[0]) is None:
            raise opening.explain_json(name)
        opened = replace(opened, first_byte=found.end())
        return _read_fields(opened, locate(opened.url).modified(), hash(sample))
    is_old_mac = sample.count(b"\r", 0, 1 << 16) > 4 * sample.count(b"\n", 0, 1 << 16)
    text = io.TextIOWrapper(io.BytesIO(sample[mark:]), "utf-8", "surrogateescape", newline="")
    lines = list(islice(text, _SAMPLE_ROWS))
    if max(map(len, lines)) > MAX_LINE_BYTES:
        raise explain_long_line(name)
    opened = replace(opened, first_byte=mark, line_end="\r" if is_old_mac else "\n")
    return read_header(lines, name, opened)


@lru_cache(64)  # A table is opened several times, and this reads all of it.
def _read_fields(opened: Layout, *_version: object) -> Layout:
    """JSON lines have no header, and any row may bring a new field."""
    with opened.open_text() as stream:
        stream.read(opened.first_byte)
        blocks = iter(lambda: stream.read(MAX_LINE_BYTES) + stream.readline(MAX_LINE_BYTES), b"")
        fields = json_lines.find_fields(blocks)
    columns = name_columns([each.name for each in fields], opened.name)
    return replace(opened, columns=columns, fields=fields)


def read_header(lines: list[str], name: str, opened: Layout | None = None) -> Layout:
    """The layout that a CSV table's first lines show."""
    opened = opened or Layout("", name, opening.PLAIN)
    separator = "," if opened.format == opening.WORKBOOK else heading.choose_separator(lines)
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
    return replace(
        opened,
        columns=name_columns(names, name),
        separator=separator,
        first_byte=opened.first_byte + (rows[body - 1].end if body else 0),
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


def is_partition(folder: Location) -> bool:
    """Whether Spark or Hive keeps a column's value in its name, as in zone=Port."""
    return _FOLDER.fullmatch(folder.name) is not None


def is_part(file: Location) -> bool:
    """Whether a program has named it as one piece of a table."""
    is_numbered = is_partition(file.parent) and _PART_IN_PARTITION.match(file.name)
    return bool(is_numbered or _PART.match(file.name))


def read_partitions(file: Location) -> dict[str, str]:
    """The values in the names of the folders right above it, outermost first. A null is ""."""
    folders = takewhile(bool, map(_FOLDER.fullmatch, reversed(file.path.parent.parts)))
    pairs = [(unquote(found[1]), unquote(found[2])) for found in folders if found]
    return {name: "" if value == _NULL else value for name, value in reversed(pairs)}
