"""A table whose columns are read as numbers, times or text when they are asked for."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_TABLE_BYTES, MAX_TABLE_ROWS
from cabcast.filesystem import Location, locate
from cabcast.tables.arrow import factorize, is_text, simplify
from cabcast.tables.batches import read_batches
from cabcast.tables.date_order import refuse_turned_dates, settle_order
from cabcast.tables.layout import Layout, add_date, find_layout, name_columns
from cabcast.tables.numbers import choose_decimal, parse_numbers
from cabcast.tables.opening import PARQUET
from cabcast.tables.options import ReadOptions
from cabcast.tables.role_finder import RoleFinder
from cabcast.tables.roles import Role
from cabcast.tables.text import TOTALS, is_blank, read_text
from cabcast.tables.times import UNREADABLE, Times, parse_times

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "str | os.PathLike[str] | Location | pd.DataFrame | Table"

FRAME_NAME = "The DataFrame"

_READ_AT_ONCE_BYTES = 16 << 20
_NAME_OF_AN_ID = re.compile(r"(?i:(.*[\W_])?id|index)|.*[a-z](ID|Id)")
# With a leading zero, as in a postcode, or with more digits than any measure has.
_CODE = re.compile(r"0\d{2,}|\d{16,}")
_FEWEST_COUNTED = 20


def read_table(source: TableSource, options: ReadOptions | None = None) -> "Table":
    """Open a file or a DataFrame. Only the header is read at first."""
    if isinstance(source, Table):
        return source
    options = options or ReadOptions()
    if isinstance(source, str | os.PathLike | Location):
        name = source.title if isinstance(source, Location) else os.fspath(source)
        return Table(find_layout(locate(source), name, options), options, {})
    return hold_arrays(convert_frame(source), options)


def hold_arrays(
    arrays: dict[str, pa.Array], options: ReadOptions | None = None, name: str = FRAME_NAME
) -> "Table":
    """A table of arrays that are in memory already. They are typed, as Parquet's are."""
    layout = Layout("", name, PARQUET, tuple(arrays), frame=pa.record_batch(arrays))
    options = options or ReadOptions()
    return Table(add_date(layout, options), options, arrays)


def read_parts(files: Sequence[Location], name: str, options: ReadOptions) -> "Table":
    """The part files of a small table, as one."""
    layouts = [find_layout(file, file.title, options) for file in files if file.size()]
    parts = [
        pa.table(arrays, layout.columns)
        for layout in layouts
        for arrays in _read_strictly(layout, layout.columns)
    ]
    try:
        whole = pa.concat_tables(parts, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        raise CabcastError(f"{name} has parts that are not of one table. Give each.") from None
    arrays = {column: simplify(whole[column]) for column in whole.column_names}
    layout = Layout("", name, PARQUET, tuple(arrays), layouts[0].separator)
    return Table(layout, options, arrays)


def _read_strictly(layout: Layout, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
    """Only a trip log's receipt accounts for malformed rows, so any other table refuses them."""
    for batch in read_batches(layout, columns, optional=True):
        if batch.malformed:
            raise layout.explain_malformed("some", batch.malformed[0])
        yield batch.columns


def as_pandas(given: Any) -> Any:
    """Converts a table with Arrow's stream interface, such as Polars'. Returns all else as is."""
    if hasattr(given, "iloc") or not hasattr(type(given), "__arrow_c_stream__"):
        return given
    try:
        table = pa.table(given)
    except pa.ArrowInvalid:  # a stream of one column's values
        return given
    return table.to_pandas(integer_object_nulls=True)


def convert_frame(frame: Any) -> dict[str, pa.Array]:
    """A DataFrame's columns, and its index if that has a name or holds times."""
    if not hasattr(frame := as_pandas(frame), "iloc") or frame.ndim != 2:
        raise CabcastError(f"A table is a path or a DataFrame, not a {type(frame).__name__}.")
    if any(frame.index.names) or frame.index.dtype.kind == "M":
        names = [name or "time" for name in frame.index.names]
        if not set(names) & set(frame.columns):
            frame = frame.reset_index(names=names)
    arrays = {}
    for place, name in enumerate(name_columns(list(map(str, frame.columns)), FRAME_NAME)):
        column = frame.iloc[:, place]
        try:
            arrays[name] = simplify(pa.array(column, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # values of several types
            arrays[name] = simplify(pa.array(column.astype("string")))
    return arrays


class Table(RoleFinder):
    """Columns are named as in the file, or in any other case, spacing and punctuation.

    `numbers` and `times` refuse a value that is neither blank nor readable, unless `strict` is
    False, which makes it a blank.
    """

    def __init__(self, layout: Layout, options: ReadOptions, arrays: dict[str, pa.Array]) -> None:
        super().__init__(layout.columns, options, layout.name)
        self.layout = layout
        self._arrays = arrays

    def __len__(self) -> int:
        return len(self._read(next(iter(self._arrays), self.columns[0]))) if self.columns else 0

    @property
    def left_out(self) -> tuple[str, ...]:
        """The columns that no role has taken."""
        return self.layout.list_others(self.taken.values())

    def is_named(self, column: str) -> bool:
        """False where the header is blank, as it is above the row numbers that pandas writes."""
        return column != f"column{self.columns.index(column) + 1}" and "Unnamed: " not in column

    def text(self, column: str) -> np.ndarray:
        codes, texts = self.encode(column)
        return np.array(texts, object)[codes]

    def read_optional(self, role: Role) -> np.ndarray:
        """The text of a role's column, with "" for each blank, and throughout if it has none."""
        column = self.find(role)
        codes, texts = self.encode(column) if column else (np.zeros(len(self), np.intp), [""])
        return np.array(["" if is_blank(text) else text for text in texts], object)[codes]

    def encode(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Each row's code, and the text of each code."""
        return read_text(self._read(column), self._describe(column))

    def numbers(self, column: str, *, strict: bool = True) -> np.ndarray:
        numbers = self.parse_cells(column, self._read(column))
        self.check_cells(column, np.isnan(numbers) & strict, "is not a number")
        return numbers

    def parse_cells(self, column: str, cells: pa.Array) -> np.ndarray:
        """Numbers, or else NaN, from cells that were taken from a column and perhaps trimmed."""
        decimal = self.options.decimal or choose_decimal(
            cells, map(self._read, self.columns), self.layout.separator, self._describe(column)
        )
        return parse_numbers(cells, decimal)

    def times(self, column: str, timezone: str | None = None, *, strict: bool = True) -> np.ndarray:
        """datetime64[s], as written. Given a time zone, times with a UTC offset move to it."""
        return self.parse_times(column, strict=strict).to_datetimes(timezone)

    def parse_times(self, column: str, *, strict: bool = False) -> Times:
        array, where = self._read(column), self._describe(column)
        times = parse_times(array, None)
        order = settle_order(times.clues, self.options.date_order, where)
        refuse_turned_dates(times.clues, order, where)
        times = parse_times(array, order) if order else times
        self.check_cells(column, (times.seconds == UNREADABLE) & strict, "is not a date or time")
        return times

    def is_numeric(self, column: str) -> bool:
        """Whether most of the column's values, blanks aside, are numbers."""
        array = self._read(column)
        if pa.types.is_temporal(array.type):
            return False
        is_number = ~np.isnan(self.numbers(column, strict=False))
        return bool(is_number.sum() > len(self.find_filled(column, ~is_number)))

    def find_filled(self, column: str, among: np.ndarray) -> np.ndarray:
        """The rows that are marked in `among` and not blank."""
        rows = np.flatnonzero(among)
        codes, texts = factorize(self._read(column).take(rows))
        return rows[~np.array([is_blank(text) for text in texts], bool)[codes]]

    def read_all(self) -> dict[str, pa.Array]:
        self._load(self.columns)
        return {column: self._arrays[column] for column in self.columns}

    def check_cells(
        self,
        column: str,
        is_faulty: np.ndarray,
        fault: str,
        remedy: str = "Correct it, or leave the cell empty",
    ) -> None:
        """Refuses the table, and quotes the first faulty cell. A blank is never at fault."""
        if is_faulty.any() and len(rows := self.find_filled(column, is_faulty)):
            (value,) = factorize(self._read(column).slice(rows[0], 1))[1]
            others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            where = f"{self._describe(column)}, row {rows[0] + 1:,}"
            raise CabcastError(f"{where}: {value[:60]!r} {fault}{others}. {remedy}.")

    def check_rows(self, is_faulty: np.ndarray, message: str, *values: np.ndarray) -> None:
        """Refuses the table at its first faulty row, whose `values` fill the message's braces."""
        for row in np.flatnonzero(is_faulty):
            message = message.format(*(column[row].item() for column in values))
            raise CabcastError(f"{self.name}, row {row + 1:,}: {message}")

    def _describe(self, column: str) -> str:
        return f"{self.name}, column {self.require(column)!r}"

    def _read(self, column: str) -> pa.Array:
        column = self.require(column)
        if column not in self._arrays:
            is_small = not self.layout.url or locate(self.layout.url).size() < _READ_AT_ONCE_BYTES
            self._load(self.columns if is_small else [column])
        return self._arrays[column]

    def _load(self, columns: Sequence[str]) -> None:
        if all(column in self._arrays for column in columns):
            return
        columns = list(dict.fromkeys([self.columns[0], *columns]))  # the first shows a totals row
        pieces: list[list[pa.Array]] = []
        rows = size = 0
        for piece in _read_strictly(self.layout, columns):
            pieces.append(piece)
            rows += len(piece[0])
            size += sum(array.nbytes for array in piece)
            if rows > MAX_TABLE_ROWS or size > MAX_TABLE_BYTES:
                raise CabcastError(
                    f"{self.name} is too large to hold in memory: the limit is "
                    f"{MAX_TABLE_ROWS:,} rows and {MAX_TABLE_BYTES >> 20} MB. Give a part of it."
                )
        if not rows:
            raise CabcastError(f"{self.name} has a header but no rows. Export it again.")
        arrays = [pa.concat_arrays(parts) for parts in zip(*pieces, strict=True)]
        if rows > 1 and is_text(arrays[0]):
            rows -= bool(TOTALS.fullmatch(factorize(arrays[0].slice(rows - 1))[1][0].strip()))
        self._arrays |= {name: array[:rows] for name, array in zip(columns, arrays, strict=True)}


def holds_ids(table: Table, column: str) -> bool:
    """Whether a column of numbers holds identifiers, by its name or by how they are written."""
    if _NAME_OF_AN_ID.fullmatch(column):
        return True
    has_fractions = (table.numbers(column, strict=False) % 1 > 0).any()
    return not has_fractions and any(map(_CODE.fullmatch, set(table.text(column))))


def counts_rows(numbers: np.ndarray) -> bool:
    """Whether these are row numbers: consecutive, in any order, and too many for chance."""
    return len(numbers) >= _FEWEST_COUNTED and bool((np.diff(np.sort(numbers)) == 1).all())
