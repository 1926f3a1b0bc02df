"""Tells the separator and the header from a CSV file's first lines."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from statistics import median_low

from cabcast.core.limits import MAX_LINE_BYTES
from cabcast.tables.text import is_blank

csv.field_size_limit(max(csv.field_size_limit(), 8 * MAX_LINE_BYTES))

SEPARATORS = "\t;|,"  # the comma last, since it also turns up inside numbers and names
MAX_TITLE_ROWS = 40
_VALUE = re.compile(r"[-+−($€£]*[.,]?\d[-+\d\s.,:/eETZ%)]*([AP]M)?|.*\d:\d\d.*|\d+\W\w{3,9}\W+\d+")
_DATE = re.compile(r"\d+[-/. ]\w+[-/. ]\d+|(19|20)\d{6}$")


@dataclass(frozen=True)
class Row:
    cells: list[str]
    end: int  # in bytes

    @cached_property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @cached_property
    def values(self) -> list[bool]:
        """Which cells hold a number or a date."""
        return [_VALUE.fullmatch(cell[:60]) is not None for cell in self.cells]


def split_lines(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    ends = list(accumulate(len(line.encode(errors="surrogateescape")) for line in lines))
    rows = ([cell.encode(errors="replace").decode().strip() for cell in cells] for cells in reader)
    return [Row(cells, ends[reader.line_num - 1]) for cells in rows]


def choose_separator(lines: list[str]) -> str:
    """The first that splits most rows and a header above them."""
    present = [separator for separator in SEPARATORS if any(separator in line for line in lines)]
    if not present:
        return ","
    headed, headless = [], []
    for separator in present:
        rows = split_lines(lines, separator)
        if median_low([len(row.cells) for row in _take_body(rows)] or [0]) < 2:
            continue
        header = find_header(rows)
        if header is not None and len(rows[header].cells) > 1:
            headed.append((separator, header, rows))
        elif len(rows[0].cells) > 1:
            headless.append(separator)
    for separator, header, _ in headed:
        # A mark inside the values can make a header of a row that another separator reads as data.
        if not any(
            above < header < len(rows) and any(rows[header].values) for _, above, rows in headed
        ):
            return separator
    if headless:
        return headless[0]
    # Either each row is shorter than the header, or there is one column, which may hold commas.
    return next((mark for mark in present if mark in lines[0] and len(lines) > 1), ";")


def _take_body(rows: list[Row]) -> list[Row]:
    """The rows that are surely below any title."""
    filled = [row for row in rows if row.filled]
    return filled[min(len(filled) // 2, MAX_TITLE_ROWS) :]


def find_full_rows(rows: list[Row]) -> list[int]:
    """The early rows that could be the header: it may leave one name out, as pandas does."""
    usual = median_low([row.filled for row in _take_body(rows)] or [0])
    full = [
        place
        for place, row in enumerate(rows[:MAX_TITLE_ROWS])
        if row.filled and row.filled + (not row.cells[0]) >= usual
    ]
    return full or [next((place for place, row in enumerate(rows) if row.filled), 0)]


def find_header(rows: list[Row]) -> int | None:
    """The fullest row of words above the values. None if the table starts with its values."""
    full = find_full_rows(rows)
    body = _take_body(rows)
    if not any(any(row.values) for row in body[:10]):
        return full[0] if body else None
    last_values = max(place for place, row in enumerate(rows) if any(row.values))
    wordy = [place for place in full if place < last_values and not any(rows[place].values)]
    if not wordy:
        first = rows[full[0]]
        is_like_the_rest = any(first.values == row.values for row in body[:10])
        has_dates_across = _count_dates(first) > 1 + _count_dates(body[-1])
        return None if is_like_the_rest and not has_dates_across else full[0]
    header = wordy[0]
    for place in wordy[1:]:
        row, above = rows[place], rows[header]
        is_second_table = not rows[place - 1].filled and row.cells != above.cells
        is_unlike = row.filled != above.filled or any(rows[place + 1].values[:1])
        if row.filled > above.filled or (is_second_table and is_unlike):
            header = place
    return header


def _count_dates(row: Row) -> int:
    return sum(_DATE.match(cell) is not None for cell in row.cells)


def is_units_row(rows: list[Row]) -> bool:
    """Whether the first row has only short words, where the rows below have values."""
    if len(rows) < 3 or any(re.search(r"\d\d", cell) or len(cell) > 24 for cell in rows[0].cells):
        return False
    has_unit = any(
        is_value and (cell == "-" or not is_blank(cell))
        for cell, is_value in zip(rows[0].cells, rows[1].values, strict=False)
    )
    return has_unit and not any(rows[0].values) and all(sum(row.values) > 1 for row in rows[1:3])
