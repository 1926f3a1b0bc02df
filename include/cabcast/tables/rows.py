"""Splits a block of CSV rows into columns."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from cabcast.core.errors import CabcastError
from cabcast.tables.arrow import is_text, open_bytes, simplify, to_numpy, view_text
from cabcast.tables.layout import Layout

_NOTE = re.compile(r"\s*(#|```|\(?\d+ (rows?|records?)\b|[^\W\d]+[:.]? [^\W\d]|[^\W\d]+: )")


@dataclass(frozen=True)
class RowBatch:
    """Some columns of consecutive rows, and the text of the rows that did not fit the header."""

    columns: list[pa.Array]
    malformed: list[str] = field(default_factory=list)
    short_rows: int = 0  # those that were filled with blanks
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
    spare = range(width, layout.row_width)
    places = [*wanted, *spare]
    columns = None
    if types is not None and b'"' not in block:
        from cabcast.tables.plain import split_plain_rows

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
    table = arrow_csv.read_csv(
        open_bytes(block),
        arrow_csv.ReadOptions(
            column_names=list(map(str, range(width))), use_threads=False, block_size=len(block) + 1
        ),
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
