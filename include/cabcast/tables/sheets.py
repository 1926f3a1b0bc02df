"""Excel workbooks on their way out, in which text stays text."""

import datetime as dt
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from cabcast.core.errors import CabcastError

_MOST_ROWS = 1_048_575  # under the header
_MOST_CHARACTERS = 32_767
_WIDTHS = (11, 40)  # of a column, in characters
_ROWS_MEASURED = 200
_WAY_OUT = "Write it as .csv or .parquet."


def create_workbook(file: BinaryIO) -> Workbook:
    """Each sheet must be written from the top down."""
    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    return Workbook(file, options)


def write_text(sheet: Worksheet, row: int, column: int, text: str, style: Format = None) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise CabcastError(f"A workbook's cell holds {_MOST_CHARACTERS:,} characters. {_WAY_OUT}")
    if text.startswith("<r>"):  # XlsxWriter would pass it on as its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)


def add_table(workbook: Workbook, name: str, tables: Iterable[pa.Table]) -> None:
    """A sheet with a header that stays in view."""
    sheet, bold = workbook.add_worksheet(name), workbook.add_format({"bold": True})
    styles = {
        dt.date: workbook.add_format({"num_format": "yyyy-mm-dd"}),
        dt.datetime: workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    sheet.freeze_panes(1, 0)
    written = 0
    for number, table in enumerate(tables):
        if written + len(table) > _MOST_ROWS:
            raise CabcastError(f"A sheet holds {_MOST_ROWS:,} rows, and this has more. {_WAY_OUT}")
        columns = [column.to_pylist() for column in table.columns]
        for place, heading in enumerate(table.column_names if number == 0 else ()):
            longest = max(len(str(cell)) for cell in [heading, *columns[place][:_ROWS_MEASURED]])
            sheet.set_column(place, place, min(max(longest + 2, _WIDTHS[0]), _WIDTHS[1]))
            write_text(sheet, 0, place, heading, bold)
        for row, cells in enumerate(zip(*columns, strict=True), written + 1):
            for place, cell in enumerate(cells):
                _write_cell(sheet, row, place, cell, styles)
        written += len(table)


def _write_cell(
    sheet: Worksheet, row: int, column: int, cell: Any, styles: dict[type[dt.date], Format]
) -> None:
    if isinstance(cell, dt.date):
        style = styles[dt.datetime if isinstance(cell, dt.datetime) else dt.date]
        sheet.write_datetime(row, column, cell, style)
    elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
        sheet.write(row, column, cell)
    elif cell is not None:  # also a number with more digits than a spreadsheet keeps
        write_text(sheet, row, column, str(cell))
