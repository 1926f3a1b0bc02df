"""Writes tables as CSV, Parquet, Excel or JSON. Text is never left to run as a formula."""

import datetime as dt
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from cabcast.core.blocks import split_blocks
from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate

if TYPE_CHECKING:
    from xlsxwriter import Workbook

_FORMULA_START = r"^([=+\-@\t\r])"
_NUMBER = r"^[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?$"
_NEEDS_QUOTES = r'[",\r\n]'
_DATE_COLUMN = "date"
_JSON_ROWS = 10_000  # held as objects at a time
_MAX_ROWS = 1_048_575  # under the header
_MAX_CHARACTERS = 32_767
_WIDTHS = (11, 40)  # of a column, in characters
_ROWS_MEASURED = 200
_REMEDY = "Write it as .csv or .parquet."


def write_table(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    """Write a table, given in one or more pieces, in the format that the name asks for."""
    writers = {".parquet": _write_parquet, ".xlsx": _write_workbook, ".json": _write_json}
    write = writers.get(path.suffix.lower(), write_csv)
    with locate(path).publishing() as file:
        write(pieces, file)


def write_csv(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    for number, piece in enumerate(pieces):
        table = convert_to_arrow(piece)
        if number == 0:
            names = [_to_cells(pa.chunked_array([[name]])) for name in table.column_names]
            _write_rows(pa.table(names, table.column_names), file)
        if len(table):  # pyarrow 21 cannot combine the chunks of an empty text column.
            _write_rows(pa.table(list(map(_to_cells, table.columns)), table.column_names), file)


def _write_rows(table: pa.Table, file: BinaryIO) -> None:
    # Arrow quotes either all text or none, and plain ids and names read better bare.
    texts = [c.chunk(0).dictionary for c in table.columns if pa.types.is_dictionary(c.type)]
    quoted = any(pc.any(pc.match_substring_regex(text, _NEEDS_QUOTES)).as_py() for text in texts)
    style = "needed" if quoted else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=style)
    for rows in split_blocks(len(table), table.num_columns):
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(table[rows], sink, options)
        file.write(sink.getvalue())


def _to_cells(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Text comes as a dictionary, so that each distinct one is looked at once."""
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = column.dictionary_encode()
    if pa.types.is_dictionary(column.type):
        array = column.combine_chunks()
        text = array.dictionary.cast(pa.string())
        escaped = pc.replace_substring_regex(text, _FORMULA_START, r"'\1")
        text = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, escaped)
        return pa.DictionaryArray.from_arrays(array.indices, text)
    if pa.types.is_timestamp(column.type):
        seconds = column.cast(pa.timestamp("s", column.type.tz), safe=False)
        is_exact = pc.all(pc.equal(seconds.cast(column.type), column)).as_py()
        return seconds if is_exact else column
    return column


def _write_parquet(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    tables = map(convert_to_arrow, pieces)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _write_workbook(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    with create_workbook(file) as workbook:
        add_table(workbook, "Table", map(convert_to_arrow, pieces))


def _write_json(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    """A list with an object for each row, on a line of its own. A blank is null."""
    encode = msgspec.json.Encoder(enc_hook=lambda time: time.isoformat()).encode  # pandas' own
    batches = (
        batch for piece in pieces for batch in convert_to_arrow(piece).to_batches(_JSON_ROWS)
    )
    file.write(b"[")
    for number, row in enumerate(row for batch in batches for row in batch.to_pylist()):
        file.write((b",\n" if number else b"\n") + encode(row))
    file.write(b"\n]\n")


def convert_to_arrow(frame: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    # pandas has no type for whole days.
    days = frame.get(_DATE_COLUMN)
    if (
        days is not None
        and days.dtype.kind == "M"
        and pd.DatetimeIndex(days.dropna().unique()).is_normalized
    ):
        place = table.column_names.index(_DATE_COLUMN)
        return table.set_column(place, _DATE_COLUMN, table[place].cast(pa.date32()))
    return table


def create_workbook(file: BinaryIO) -> "Workbook":
    """Each sheet must be written from the top down."""
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    return Workbook(file, options)


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    if len(text) > _MAX_CHARACTERS:
        raise CabcastError(f"A workbook's cell holds {_MAX_CHARACTERS:,} characters. {_REMEDY}")
    if text.startswith("<r>"):  # XlsxWriter would pass it on as its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)


def add_table(workbook: "Workbook", name: str, tables: Iterable[pa.Table]) -> None:
    """A sheet with a header that stays in view."""
    sheet, bold = workbook.add_worksheet(name), workbook.add_format({"bold": True})
    styles = {
        dt.date: workbook.add_format({"num_format": "yyyy-mm-dd"}),
        dt.datetime: workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    sheet.freeze_panes(1, 0)
    written = 0
    for number, table in enumerate(tables):
        if written + len(table) > _MAX_ROWS:
            raise CabcastError(f"A sheet holds {_MAX_ROWS:,} rows, and this has more. {_REMEDY}")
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
    sheet: Any, row: int, column: int, cell: Any, styles: dict[type[dt.date], Any]
) -> None:
    if isinstance(cell, dt.date):
        style = styles[dt.datetime if isinstance(cell, dt.datetime) else dt.date]
        sheet.write_datetime(row, column, cell, style)
    elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
        sheet.write(row, column, cell)
    elif cell is not None:  # also a number with more digits than a spreadsheet keeps
        write_text(sheet, row, column, str(cell))
