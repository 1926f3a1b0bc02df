"""Compiled loops over the bytes of a CSV block. Loading them takes about half a second.

`ends` is rows × fields, flattened, after a -1: field `n` lies between `ends[n]` and `ends[n + 1]`.
Each reader fills `values` for one column, and gives False at the first cell of another form.
The loops share one file, since numba's cache misses changes to another. Words are little-endian.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numba
import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from cabcast.core.clock import DAY_SECONDS

STRIDE = 64  # the bytes that `_match` compares at once

# numba makes a float of a signed and an unsigned number, and tests signed indexes for negatives.
_u = np.uint64
_EACH_BYTE = 0x0101_0101_0101_0101
_ZEROS, _HIGH_BITS, _OVER_NINE = (_u(byte * _EACH_BYTE) for byte in (ord("0"), 0x80, 0x80 - 10))
_POINTS = _u(ord(".") * _EACH_BYTE) ^ _ZEROS
BLANK = np.iinfo(np.int64).min
_LINE_FEED, _RETURN, _MINUS, _SPACE, _T = b"\n\r- T"
_DATE, _CLOCK = np.frombuffer(b"00-00-0000:00:00", np.uint64)
_MARKS = _u(0x0000_FF00_00FF_0000)  # the bytes of those that are no digits
_MONTH_STARTS = np.arange("1900-01", "2100-02", dtype="M8[M]").astype("M8[D]").view(np.int64)
_POWERS_OF_TEN = 10.0 ** np.arange(9)
_LEAST_NUMBERS = np.array([0, 0, *10 ** np.arange(1, 8)])  # by the number of digits
# The loops allocate nothing, and counting references to their arrays would double their time.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # This user has no folder in which to keep the compiled code.
        return numba.njit(function, **_OPTIONS)


def _point_at(context: Any, builder: Any, text: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(text)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


@intrinsic
def _match(_: Any, text: Any, at: Any, byte: Any) -> Any:
    """A bit for each of the STRIDE bytes from `at` on, set where it is `byte`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector, bits = ir.VectorType(ir.IntType(8), STRIDE), ir.IntType(STRIDE)
        found = builder.load(_point_at(context, builder, text, arguments, vector), align=1)
        first = builder.insert_element(vector(None), arguments[2], bits(0))
        each = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), STRIDE)(None))
        return builder.bitcast(builder.icmp_unsigned("==", found, each), bits)

    return numba.uint64(text, numba.intp, numba.uint8), generate


@intrinsic
def _count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _load(_: Any, text: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_point_at(context, builder, text, arguments, ir.IntType(64)), align=1)

    return numba.uint64(text, numba.intp), generate


@numba.njit(inline="always")
def _has_over_nine(word: Any) -> Any:
    return ((word + _OVER_NINE) | word) & _HIGH_BITS


@numba.njit(inline="always")
def _read_digits(text: np.ndarray, stop: int, length: int) -> Any:
    """The value of each of the last bytes before `stop`, after as many zeros as make eight."""
    word = _load(text, stop - 8) if stop >= 8 else _load(text, 0) << _u(64 - 8 * stop)
    return (word ^ _ZEROS) & ~_u(0) << _u(64 - 8 * length)


@numba.njit(inline="always")
def _join_digits(word: Any) -> int:
    """Neighbours join: into numbers of two digits, then of four, then of eight."""
    word = word * _u(10 << 8 | 1) >> _u(8) & _u(0x00FF_00FF_00FF_00FF)
    word = word * _u(100 << 16 | 1) >> _u(16) & _u(0x0000_FFFF_0000_FFFF)
    return int(np.int64(word * _u(10_000 << 32 | 1) >> _u(32)))


@_compile
def find_ends(text: np.ndarray, separator: int, width: int, ends: np.ndarray) -> int:
    """The number of rows; 0 if one has a stray return, or other than `width` fields."""
    ends[0] = -1
    fields = rows = returns = _u(0)
    for start in range(0, len(text), STRIDE):
        at = min(start, len(text) - STRIDE)  # The last stride overlaps the one before.
        seen = _u(start - at)
        line_feeds = _match(text, at, _LINE_FEED) >> seen
        found = line_feeds | _match(text, at, separator) >> seen
        returns += _count_bits(_match(text, at, _RETURN) >> seen)
        rows += _count_bits(line_feeds)
        written, fields = fields, fields + _count_bits(found)
        # Writing too many, which the next stride overwrites, is quicker than testing for each.
        while written < fields:
            for _ in range(16):
                written += _u(1)
                ends[written] = start + trailing_zeros(found)
                found &= found - _u(1)
    if fields != rows * _u(width):
        return 0
    for row in range(1, np.int64(rows) + 1):
        end = ends[_u(row * width)]
        if text[_u(end)] != _LINE_FEED:
            return 0
        returns -= _u(text[_u(end - 1)] == _RETURN)
    return 0 if returns else int(np.int64(rows))


@numba.njit(inline="always")
def _find_cell(
    text: np.ndarray, ends: np.ndarray, row: int, place: int, width: int
) -> tuple[int, int]:
    field, is_last = row * width + place, place == width - 1
    start, stop = ends[_u(field)] + 1, ends[_u(field + 1)]
    return start, stop - (is_last and stop > start and text[_u(stop - 1)] == _RETURN)


@numba.njit(inline="always")
def _read_pairs(word: Any) -> tuple[Any, Any, Any]:
    """The three numbers of 19-01-31 or of 08:05:00."""
    pairs = np.int64(word * _u(10) + (word >> _u(8)))
    return pairs & 0xFF, pairs >> 24 & 0xFF, pairs >> 48 & 0xFF


@numba.njit(inline="always")
def _read_date(text: np.ndarray, start: int) -> int:
    """The seconds at its midnight, from 2019-01-31 and the mark that follows. Or else BLANK."""
    century, date = _read_digits(text, start + 2, 2), _load(text, start + 2) ^ _DATE
    year, month, day = _read_pairs(date)
    months = ((_join_digits(century) - 19) * 100 + year) * 12 + month - 1
    if _has_over_nine(century) | _has_over_nine(date) | date & _MARKS:
        return BLANK
    if not (1 <= month <= 12 and 0 <= months < len(_MONTH_STARTS) - 1):
        return BLANK
    days = _MONTH_STARTS[months] + day - 1
    is_date = _MONTH_STARTS[months] <= days < _MONTH_STARTS[months + 1]
    return days * DAY_SECONDS if is_date and text[start + 10] in (_SPACE, _T) else BLANK


@_compile
def read_times(
    text: np.ndarray, ends: np.ndarray, place: int, width: int, values: np.ndarray
) -> bool:
    """Seconds since 1970, from 2019-01-31 08:05:00."""
    last_day, midnight = (_u(0), _u(0)), BLANK
    for row in range(len(values)):
        start, stop = _find_cell(text, ends, row, place, width)
        if stop - start != 19:
            if stop > start:
                return False
            values[row] = BLANK
            continue
        day = _load(text, start), _load(text, start + 3)
        if day != last_day or midnight == BLANK:
            last_day, midnight = day, _read_date(text, start)
            if midnight == BLANK:
                return False
        clock = _load(text, start + 11) ^ _CLOCK
        hour, minute, second = _read_pairs(clock)
        if (_has_over_nine(clock) | clock & _MARKS) or (hour > 23) | (max(minute, second) > 59):
            return False
        values[row] = midnight + hour * 3600 + minute * 60 + second
    return True


@_compile
def read_integers(
    text: np.ndarray, ends: np.ndarray, place: int, width: int, values: np.ndarray
) -> bool:
    """Up to eight digits. With no leading zero, the number gives its text back."""
    for row in range(len(values)):
        start, stop = _find_cell(text, ends, row, place, width)
        if start == stop:
            values[row] = BLANK
            continue
        if stop - start > 8:
            return False
        digits = _read_digits(text, stop, stop - start)
        values[row] = number = _join_digits(digits)
        if _has_over_nine(digits) or number < _LEAST_NUMBERS[_u(stop - start)]:
            return False
    return True


@_compile
def read_decimals(
    text: np.ndarray, ends: np.ndarray, place: int, width: int, values: np.ndarray
) -> bool:
    """Such as -12.5, with up to eight characters after the sign. A blank is NaN."""
    for row in range(len(values)):
        start, stop = _find_cell(text, ends, row, place, width)
        if start == stop:
            values[row] = np.nan
            continue
        is_negative = text[_u(start)] == _MINUS
        length = stop - start - is_negative
        if not 0 < length <= 8:
            return False
        digits = _read_digits(text, stop, length)
        # With no branch, which would be hard to predict, the whole part closes over the point.
        point = (_has_over_nine(digits) >> _u(7)) * _u(0xFF)
        whole, has_point = (point & -point) - _u(1), _u(point > 0)
        if _count_bits(point) > 8 or (digits ^ _POINTS) & point or length == has_point:
            return False
        fraction = ~(whole | point)
        number = _join_digits((digits & whole) << _u(8) * has_point | digits & fraction)
        # Both numbers are exact, so the division rounds as a parser does.
        value = number / _POWERS_OF_TEN[_count_bits(fraction) >> _u(3)]
        values[row] = -value if is_negative else value
    return True


@_compile
def copy_texts(
    text: np.ndarray,
    ends: np.ndarray,
    place: int,
    width: int,
    offsets: np.ndarray,
    characters: np.ndarray,
) -> None:
    """Fills the two buffers of an Arrow array of strings."""
    offsets[0] = length = 0
    for row in range(len(offsets) - 1):
        start, stop = _find_cell(text, ends, row, place, width)
        for at in range(stop - start):
            characters[_u(length + at)] = text[_u(start + at)]
        length += stop - start
        offsets[row + 1] = length


_READERS = {
    pa.timestamp("s"): (read_times, np.int64),
    pa.int64(): (read_integers, np.int64),
    pa.float64(): (read_decimals, np.float64),
}


def split_plain_rows(
    block: bytearray,
    separator: str,
    width: int,
    wanted: Sequence[int],
    types: Mapping[int, pa.DataType],
) -> list[pa.Array] | None:
    """The columns of a block with no quotes, or None if an odd row needs pyarrow's parser.

    That parser copies every field, while this reads only the wanted ones, in place. A column has
    its type in `types` if all its cells are plainly of that type, and else it is text.
    """
    if not block.endswith(b"\n") or width < 2 or len(block) < STRIDE:
        return None
    text = np.frombuffer(block, np.uint8)
    ends = np.empty(len(text) + STRIDE, np.int32)
    rows = find_ends(text, ord(separator), width, ends)
    if not rows:
        return None
    return [_read_column((text, ends, place, width), rows, types.get(place)) for place in wanted]


def _read_column(
    cells: tuple[np.ndarray, np.ndarray, int, int], rows: int, kind: pa.DataType | None
) -> pa.Array:
    if kind:
        read, dtype = _READERS[kind]
        if read(*cells, values := np.empty(rows, dtype)):
            is_filled = ~np.isnan(values) if dtype is np.float64 else values != BLANK
            return _wrap(kind, is_filled, values)
    offsets, characters = np.empty(rows + 1, np.int32), np.empty_like(cells[0])
    copy_texts(*cells, offsets, characters)
    return _wrap(pa.string(), np.diff(offsets) > 0, offsets, characters[: offsets[-1]].copy())


def _wrap(kind: pa.DataType, is_filled: np.ndarray, *buffers: np.ndarray) -> pa.Array:
    validity = pa.py_buffer(np.packbits(is_filled, bitorder="little"))
    return pa.Array.from_buffers(kind, len(is_filled), [validity, *map(pa.py_buffer, buffers)])
