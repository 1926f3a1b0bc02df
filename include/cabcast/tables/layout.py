"""Finds a file's columns, and where its rows start, from its first lines."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_low

from cabcast.errors import CabcastError
from cabcast.files import Location
from cabcast.limits import MAX_COLUMNS, MAX_LINE_BYTES
from cabcast.tables import opening
from cabcast.tables.parquet import open_parquet

csv.field_size_limit(max(csv.field_size_limit(), 8 * MAX_LINE_BYTES))

_SEPARATORS = "\t;|,"  # the comma last, since it also turns up inside numbers and names
_SAMPLE_ROWS = 120
_MAX_TITLE_ROWS = 40
_VALUE = re.compile(r"[-+−($€£]*[.,]?\d[-+\d\s.,:/eETZ%)]*([AP]M)?|.*\d:\d\d.*|\d+\W\w{3,9}\W+\d+")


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


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    end: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def values(self) -> list[bool]:
        """Which cells hold a number or a date."""
        return [_VALUE.fullmatch(cell[:60]) is not None for cell in self.cells]


def find_layout(file: Location, name: str) -> Layout:
    file_format = opening.detect_format(file)
    if file_format == opening.PARQUET:
        with open_parquet(file, name) as parquet:
            columns = name_columns(parquet.schema_arrow.names, name)
        return Layout(str(file), name, file_format, columns)

    with opening.open_text(file, file_format, name) as stream:
        sample = stream.read(2 * MAX_LINE_BYTES)
    mark = len(BOM_UTF8) if sample.startswith(BOM_UTF8) else 0
    opening.refuse_other_content(sample[mark:], name)
    line_end = (
        "\r" if sample.count(b"\r", 0, 1 << 16) > 4 * sample.count(b"\n", 0, 1 << 16) else "\n"
    )
    lines = list(islice(_split_lines(sample[mark:]), _SAMPLE_ROWS))
    if max(map(len, lines)) > MAX_LINE_BYTES:
        raise explain_long_line(name)

    separator = _choose_separator(lines)
    rows = _split_rows(lines, separator)
    header = _find_header(rows)
    if header is None:
        first = _find_full_rows(rows)[0]
        names, above, body = [""] * len(rows[first].cells), rows[:first], first
    else:
        names, above, body = list(rows[header].cells), rows[:header], header + 1
        body += _is_units_row(rows[body:])
        while not names[-1] and not any(any(row.cells[len(names) - 1 :]) for row in rows[body:]):
            names.pop()
    widths = Counter(len(row.cells) for row in rows[body:] if row.filled)
    return Layout(
        url=str(file),
        name=name,
        format=file_format,
        columns=name_columns(names, name),
        separator=separator,
        line_end=line_end,
        first_byte=mark + (rows[body - 1].end if body else 0),
        row_width=max(len(names), max(widths, key=widths.__getitem__, default=0)),
        has_quoted_line_ends=len(rows) < len(lines),
        preamble=tuple(tuple(row.cells) for row in above if row.filled),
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


def _split_lines(sample: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(sample), "utf-8", "surrogateescape", newline="")


def _split_rows(lines: list[str], separator: str) -> list[_Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    ends = [0]
    for line in lines:
        ends.append(ends[-1] + len(line.encode(errors="surrogateescape")))
    return [
        _Row(
            [cell.encode(errors="replace").decode().strip() for cell in cells],
            ends[reader.line_num],
        )
        for cells in reader
    ]


def _choose_separator(lines: list[str]) -> str:
    """The first that splits most rows and a header above them."""
    present = [separator for separator in _SEPARATORS if any(separator in line for line in lines)]
    if len(present) <= 1 and all(present[0] in line for line in lines[:1] if present):
        return present[0] if present else ","
    splitting = []
    for separator in present:
        rows = _split_rows(lines, separator)
        if median_low([len(row.cells) for row in _take_body(rows)] or [0]) > 1:
            header = _find_header(rows)
            if header is not None and len(rows[header].cells) > 1:
                return separator
            if len(rows[0].cells) > 1:
                splitting.append(separator)
    # With none, there is one column, and a comma in it is part of a value.
    return splitting[0] if splitting else ";"


def _take_body(rows: list[_Row]) -> list[_Row]:
    """The rows that are surely below any title."""
    filled = [row for row in rows if row.filled]
    return filled[min(len(filled) // 2, _MAX_TITLE_ROWS) :]


def _find_full_rows(rows: list[_Row]) -> list[int]:
    """The early rows that could be the header: it may leave one name out, as pandas does."""
    usual = median_low([row.filled for row in _take_body(rows)] or [0])
    full = [
        place
        for place, row in enumerate(rows[:_MAX_TITLE_ROWS])
        if row.filled and row.filled + (not row.cells[0]) >= usual
    ]
    return full or [next((place for place, row in enumerate(rows) if row.filled), 0)]


def _find_header(rows: list[_Row]) -> int | None:
    full = _find_full_rows(rows)
    body = _take_body(rows)
    if not any(any(row.values) for row in body[:10]):
        return full[0] if body else None
    wordy = [place for place in full if not any(rows[place].values)]
    # A footer has no values below it.
    wordy = [place for place in wordy if any(any(row.values) for row in rows[place + 1 :])]
    if not wordy:
        first = rows[full[0]].values
        return None if any(first == row.values for row in body[:10]) else full[0]
    header = wordy[0]
    for place in wordy[1:]:
        if rows[place].filled > rows[header].filled or not rows[place - 1].filled:
            header = place
    return header


def _is_units_row(rows: list[_Row]) -> bool:
    """Whether the first row has only short words, where the rows below have values."""
    if len(rows) < 3 or any(re.search(r"\d\d", cell) or len(cell) > 24 for cell in rows[0].cells):
        return False
    return not any(rows[0].values) and all(sum(row.values) > 1 for row in rows[1:3])
