"""Compiled loops over the bytes of a CSV block. Loading them takes about half a second.

`ends` is rows × fields, flattened, after a -1: field `n` lies between `ends[n]` and `ends[n + 1]`.
Each reader fills `values` for one column, and gives False at the first cell of another form.
They share one file, since numba's cache notices no change to another. A word's first byte is its
lowest.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from cabcast.core.clock import DAY_SECONDS

STRIDE = 64  # the bytes that `_match` compares at once

# numba makes a float of a signed and an unsigned number, and tests signed indexes for negatives.
_u = np.uint64
_EACH_BYTE = 0x0101_0101_0101_0101
_ZEROS, _HIGH_BITS, _OVER_NINE = (_u(byte * _EACH_BYTE) for byte in (ord("0"), 0x80, 0x80 - 10))
BLANK = np.iinfo(np.int64).min
_LINE_FEED, _RETURN, _ZERO, _POINT, _MINUS, _SPACE, _T = b"\n\r0.- T"
_DATE, _CLOCK = np.frombuffer(b"00-00-0000:00:00", np.uint64)
_MARKS = _u(0x0000_FF00_00FF_0000)  # the bytes of those that are no digits
_MONTH_STARTS = np.arange("1900-01", "2100-02", dtype="M8[M]").astype("M8[D]").view(np.int64)
_EXACT_DIGITS = 15  # so many fit a float, and one division then rounds as a parser would
_POWERS_OF_TEN = 10 ** np.arange(_EXACT_DIGITS + 1)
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
def _read_word(text: np.ndarray, at: int) -> Any:
    """The eight bytes from `at` on. Those past the end of the text are zero."""
    within = min(at, len(text) - 8)
    return _load(text, within) >> _u(8 * (at - within))


@numba.njit(inline="always")
def _has_over_nine(word: Any) -> Any:
    return ((word + _OVER_NINE) | word) & _HIGH_BITS


@numba.njit(inline="always")
def _count_digits(word: Any) -> Any:
    """How many of its first bytes are digits."""
    others = _has_over_nine(word ^ _ZEROS)
    return np.int64(_count_bits(~others & (others - _u(1))) >> _u(3))


@numba.njit(inline="always")
def _read_digits(text: np.ndarray, start: int, stop: int) -> int:
    """The number that up to 18 digits make, or -1 if one is no digit."""
    number = 0
    while True:  # Once even for no digits, since a branch on the length is hard to predict.
        length = min(stop - start, 8)
        half = _u(32 - 4 * length)  # A shift by all 64 bits is undefined.
        word = (_read_word(text, start) ^ _ZEROS) << half << half
        if _has_over_nine(word):
            return -1
        # Neighbours join: into numbers of two digits, then of four, then of eight.
        word = (word * _u(10) + (word >> _u(8))) & _u(0x00FF_00FF_00FF_00FF)
        word = (word * _u(100) + (word >> _u(16))) & _u(0x0000_FFFF_0000_FFFF)
        word = (word * _u(10_000) + (word >> _u(32))) & _u(0xFFFF_FFFF)
        number = number * _POWERS_OF_TEN[_u(length)] + np.int64(word)
        start += 8
        if start >= stop:
            return number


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
def _find_cell(text: np.ndarray, ends: np.ndarray, field: int) -> tuple[int, int]:
    start, stop = ends[_u(field)] + 1, ends[_u(field + 1)]
    return start, stop - (stop > start and text[_u(stop - 1)] == _RETURN)


@numba.njit(inline="always")
def _read_pairs(word: Any) -> tuple[Any, Any, Any]:
    """The three numbers of 19-01-31 or of 08:05:00."""
    pairs = np.int64(word * _u(10) + (word >> _u(8)))
    return pairs & 0xFF, pairs >> 24 & 0xFF, pairs >> 48 & 0xFF


@_compile
def read_times(
    text: np.ndarray, ends: np.ndarray, place: int, width: int, values: np.ndarray
) -> bool:
    """Seconds since 1970, from 2019-01-31 08:05:00."""
    for row in range(len(values)):
        start, stop = _find_cell(text, ends, row * width + place)
        if start == stop:
            values[row] = BLANK
            continue
        if stop - start != 19 or text[_u(start + 10)] not in (_SPACE, _T):
            return False
        date, clock = _read_word(text, start + 2) ^ _DATE, _read_word(text, start + 11) ^ _CLOCK
        year, month, day = _read_pairs(date)
        hour, minute, second = _read_pairs(clock)
        months = _u(((_read_digits(text, start, start + 2) - 19) * 100 + year) * 12 + month - 1)
        is_odd = (_has_over_nine(date) | _has_over_nine(clock) | (date | clock) & _MARKS) > 0
        is_odd |= (month < 1) | (month > 12) | (day < 1) | (months >= _u(len(_MONTH_STARTS) - 1))
        if is_odd | (hour > 23) | (minute > 59) | (second > 59):
            return False
        days = _MONTH_STARTS[months] + day - 1
        if days >= _MONTH_STARTS[months + _u(1)]:
            return False
        values[row] = days * DAY_SECONDS + hour * 3600 + minute * 60 + second
    return True


@_compile
def read_integers(
    text: np.ndarray, ends: np.ndarray, place: int, width: int, values: np.ndarray
) -> bool:
    """Digits with no leading zero, so that the number gives its text back."""
    for row in range(len(values)):
        start, stop = _find_cell(text, ends, row * width + place)
        number = _read_digits(text, start, stop)
        is_padded = (text[_u(start)] == _ZERO) & (stop - start > 1)
        if is_padded | (number < 0) | (stop - start > 18):
            return False
        values[row] = number if stop > start else BLANK
    return True


@_compile
def read_decimals(
    text: np.ndarray, ends: np.ndarray, place: int, width: int, values: np.ndarray
) -> bool:
    """Such as -12.5, with up to eight digits before the point. A blank is NaN."""
    for row in range(len(values)):
        start, stop = _find_cell(text, ends, row * width + place)
        if start == stop:
            values[row] = np.nan
            continue
        is_negative = text[_u(start)] == _MINUS
        start += is_negative
        point = start + _count_digits(_read_word(text, start))
        decimals = max(stop - point - 1, 0)
        fraction = _read_digits(text, stop - decimals, stop)
        is_odd = (fraction < 0) | ((point < stop) & (text[_u(point)] != _POINT))
        if is_odd or not 0 < point - start + decimals <= _EXACT_DIGITS:
            return False
        scale = _POWERS_OF_TEN[_u(decimals)]
        value = (_read_digits(text, start, point) * scale + fraction) / scale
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
        start, stop = _find_cell(text, ends, row * width + place)
        for at in range(stop - start):
            characters[_u(length + at)] = text[_u(start + at)]
        length += stop - start
        offsets[row + 1] = length
