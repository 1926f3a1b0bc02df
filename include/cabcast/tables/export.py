"""Tables as the CSV, Parquet, Excel and JSON files that users take away."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from cabcast.core.blocks import split_blocks
from cabcast.filesystem import locate

_FORMULA_START = r"^([=+\-@\t\r])"
_NUMBER = r"^[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?$"
_NEEDS_QUOTES = r'[",\r\n]'
_DATE_COLUMN = "date"
_JSON_ROWS = 10_000  # held as objects at a time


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
            names = [_spell(pa.chunked_array([[name]])) for name in table.column_names]
            _write_rows(pa.table(names, table.column_names), file)
        if len(table):  # pyarrow 21 cannot combine the chunks of an empty text column.
            _write_rows(pa.table(list(map(_spell, table.columns)), table.column_names), file)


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


def _spell(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Text comes as a dictionary, so that each distinct one is looked at once."""
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = column.dictionary_encode()
    if pa.types.is_dictionary(column.type):
        array = column.combine_chunks()
        return pa.DictionaryArray.from_arrays(
            array.indices, _disarm(array.dictionary.cast(pa.string()))
        )
    if pa.types.is_timestamp(column.type):
        seconds = column.cast(pa.timestamp("s", column.type.tz), safe=False)
        is_exact = pc.all(pc.equal(seconds.cast(column.type), column)).as_py()
        return seconds if is_exact else column
    return column


def _disarm(text: pa.Array) -> pa.Array:
    marked = pc.replace_substring_regex(text, _FORMULA_START, r"'\1")
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, marked)


def _write_parquet(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    tables = map(convert_to_arrow, pieces)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _write_workbook(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    from cabcast.tables.sheets import add_table, create_workbook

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
