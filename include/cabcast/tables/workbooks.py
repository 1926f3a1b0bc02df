"""A sheet of an Excel or OpenDocument workbook, as CSV text that reads like any other."""

import csv
import datetime as dt
import functools
import io
import logging
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.parsers import expat
from xml.parsers.expat import ExpatError

import python_calamine as calamine

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_TABLE_BYTES
from cabcast.core.wording import option
from cabcast.tables.options import COMMA
from cabcast.tables.text import find_column, list_columns

log = logging.getLogger(__name__)

_HALF_SECOND = dt.timedelta(milliseconds=500)
# A time of 24:00 or later is a moment at the start of Excel's calendar, of 1900 or of 1904.
_DAYS_ZERO = (dt.datetime(1899, 12, 31), dt.datetime(1904, 1, 1))
CellRange = tuple[tuple[int, int], tuple[int, int]]  # its first and last row and column

_DURATION = re.compile(r"(-?)P(?:(\d{1,5})D)?T(\d{1,6})H(\d\d?)M(\d\d?(?:\.\d+)?)S")


@functools.lru_cache(1)  # A table is opened several times, and a workbook is slow to parse.
def convert_sheet(content: bytes, name: str, sheet: str | None, decimal: str | None) -> bytes:
    """The sheet of that name or number, or else the only one that holds a table."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        chosen = _find_sheet(book, name, sheet) if sheet else _choose_sheet(book, name)
        merged = _list_merged(chosen, content)
    except calamine.PasswordError:
        raise CabcastError(f"{name} has a password. Save a copy without one.") from None
    except (calamine.CalamineError, ExpatError) as error:
        raise CabcastError(
            f"{name} cannot be read as a workbook ({error}). Delete any stray cells far from the "
            "table and save it again, or save the sheet as CSV UTF-8."
        ) from error
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in _fill_merged(chosen, merged):
        writer.writerow([_write_cell(cell, decimal) for cell in row])
        if text.tell() > MAX_TABLE_BYTES:
            raise CabcastError(
                f"{name} holds over {MAX_TABLE_BYTES >> 20} MB of text, which is the limit for a "
                "workbook. Save the sheet as CSV UTF-8."
            )
    return text.getvalue().encode()


def _find_sheet(book: calamine.CalamineWorkbook, name: str, sheet: str) -> calamine.CalamineSheet:
    numbered = {str(number): each for number, each in enumerate(book.sheet_names, 1)}
    if found := find_column(book.sheet_names, sheet) or numbered.get(sheet):
        return _load_sheet(book, found)
    raise CabcastError(f"{name} has no sheet {sheet!r}. It has: {list_columns(book.sheet_names)}.")


def _choose_sheet(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    """The only sheet with a table. Hidden sheets, charts and single columns do not count."""
    sheets = [
        _load_sheet(book, each.name)
        for each in book.sheets_metadata
        if each.visible == calamine.SheetVisibleEnum.Visible
        and each.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if not tables:
        raise CabcastError(f"{name} is empty. Export or download it again.")
    if len(tables) > 1:
        raise CabcastError(
            f"{name} has several sheets: {list_columns([sheet.name for sheet in tables])}. Name "
            f"one with {option('sheet')}."
        )
    if len(book.sheet_names) > 1:
        log.info(f"%s: read the sheet %r. {option('sheet')} names another.", name, tables[0].name)
    return tables[0]


def _load_sheet(book: calamine.CalamineWorkbook, sheet: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(sheet, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # in OpenDocument
        return book.get_sheet_by_name(sheet, load_merged_cells=False)


def _list_merged(sheet: calamine.CalamineSheet, content: bytes) -> list[CellRange]:
    try:
        return sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        return _list_merged_in_ods(content, sheet.name)


def _fill_merged(sheet: calamine.CalamineSheet, merged: list[CellRange]) -> Iterator[list[Any]]:
    """The rows. A cell that is merged downwards, as a date often is, fills each of its rows."""
    _, left = sheet.start or (0, 0)
    continued: dict[int, list[int]] = {}
    for (top, column), (bottom, _) in merged:
        if 0 <= column - left < sheet.width:
            for number in range(top + 1, min(bottom, sheet.total_height) + 1):
                continued.setdefault(number, []).append(column - left)
    above: list[Any] = []
    rows: Iterator[Any] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows):
        for place in continued.get(number, ()):
            row[place] = above[place]
        above = row
        yield row


def _write_cell(cell: Any, decimal: str | None) -> str:
    if isinstance(cell, str):
        if (duration := _read_duration(cell)) is None:
            return cell
        cell = duration
    if isinstance(cell, float):
        # Excel keeps 15 digits, and the rest is the noise of its sums.
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else f"{cell:.15g}"
        return text.replace(".", ",") if decimal == COMMA else text
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(_DAYS_ZERO[0], cell)
    for zero in _DAYS_ZERO:
        if isinstance(cell, dt.date) and 0 <= cell.toordinal() - zero.toordinal() <= 1:
            cell = dt.datetime.fromisoformat(cell.isoformat()) - zero
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, dt.datetime):
        return (cell + _HALF_SECOND).isoformat(" ", "seconds")
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def _read_duration(text: str) -> dt.timedelta | None:
    """An OpenDocument time of 24 hours or more comes as text, such as PT25H30M00S."""
    if not (found := _DURATION.fullmatch(text)):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    duration = dt.timedelta(days, seconds, hours=hours, minutes=minutes)
    return -duration if found[1] else duration


def _list_merged_in_ods(workbook: bytes, sheet: str) -> list[CellRange]:
    """An OpenDocument sheet's cells that span several rows, which calamine does not report."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        content = archive.read("content.xml")
    merged: list[CellRange] = []
    is_chosen, row, next_row, column = False, 0, 0, 0

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal is_chosen, row, next_row, column
        if tag == "table:table":
            is_chosen, next_row = attributes.get("table:name") == sheet, 0
        elif tag == "table:table-row":
            row, column = next_row, 0
            next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif is_chosen and tag in ("table:table-cell", "table:covered-table-cell"):
            if (rows := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                merged.append(((row, column), (row + rows - 1, column)))
            column += int(attributes.get("table:number-columns-repeated", 1))

    if b"number-rows-spanned" in content:
        parser = expat.ParserCreate()
        parser.StartElementHandler = enter
        parser.Parse(content, True)
    return merged
