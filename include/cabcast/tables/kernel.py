"""Compiled loops over the bytes of a CSV block. Loading them takes about half a second.

`ends` is rows × fields, flattened, after a -1: field `n` lies between `ends[n]` and `ends[n + 1]`.
Each reader fills `values` for one column, and gives False at the first cell of another form.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from cabcast.core.clock import DAY_SECONDS
from cabcast.tables.words import (
    STRIDE,
    count_bits,
    count_digits,
    has_over_nine,
    match,
    read_digits,
    read_word,
    u,
)

BLANK = np.iinfo(np.int64).min
_LINE_FEED, _RETURN, _ZERO, _POINT, _MINUS, _SPACE, _T = b"\n\r0.- T"
_DATE, _CLOCK = np.frombuffer(b"00-00-0000:00:00", np.uint64)
_MARKS = u(0x0000_FF00_00FF_0000)  # the bytes of those that are no digits
_MONTH_STARTS = np.arange("1900-01", "2100-02", dtype="M8[M]").astype("M8[D]").view(np.int64)
_EXACT_DIGITS = 15  # so many fit a float, and one division then rounds as a parser would
_POWERS_OF_TEN = 10.0 ** np.arange(_EXACT_DIGITS + 1)
# The loops allocate nothing, and counting references to their arrays would double their time.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # This user has no folder in which to keep the compiled code.
        return numba.njit(function, **_OPTIONS)


@_compile
def find_ends(text: np.ndarray, separator: int, width: int, ends: np.ndarray) -> int:
    """The number of rows; 0 if one has a stray return, or other than `width` fields."""
    ends[0] = -1
    fields = rows = returns = u(0)
    for start in range(0, len(text), STRIDE):
        at = min(start, len(text) - STRIDE)  # The last stride overlaps the one before.
        seen = u(start - at)
        line_feeds = match(text, at, _LINE_FEED) >> seen
        found = line_feeds | match(text, at, separator) >> seen
        returns += count_bits(match(text, at, _RETURN) >> seen)
        rows += count_bits(line_feeds)
        written, fields = fields, fields + count_bits(found)
        # Writing too many, which the next stride overwrites, is quicker than testing for each.
        while written < fields:
            for _ in range(16):
                written += u(1)
                ends[written] = start + trailing_zeros(found)
                found &= found - u(1)
    if fields != rows * u(width):
        return 0
    for row in range(1, np.int64(rows) + 1):
        end = ends[u(row * width)]
        if text[u(end)] != _LINE_FEED:
            return 0
        returns -= u(text[u(end - 1)] == _RETURN)
    return 0 if returns else int(np.int64(rows))


@numba.njit(inline="always")
def _find_cell(text: np.ndarray, ends: np.ndarray, field: int) -> tuple[int, int]:
    start, stop = ends[u(field)] + 1, ends[u(field + 1)]
    return start, stop - (stop > start and text[u(stop - 1)] == _RETURN)


@numba.njit(inline="always")
def _read_pairs(word: Any) -> tuple[Any, Any, Any]:
    """The three numbers of 19-01-31 or of 08:05:00."""
    pairs = np.int64(word * u(10) + (word >> u(8)))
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
        if stop - start != 19 or text[u(start + 10)] not in (_SPACE, _T):
            return False
        date, clock = read_word(text, start + 2) ^ _DATE, read_word(text, start + 11) ^ _CLOCK
        year, month, day = _read_pairs(date)
        hour, minute, second = _read_pairs(clock)
        months = u(((read_digits(text, start, start + 2) - 19) * 100 + year) * 12 + month - 1)
        is_odd = (has_over_nine(date) | has_over_nine(clock) | (date | clock) & _MARKS) > 0
        is_odd |= (month < 1) | (month > 12) | (day < 1) | (months >= u(len(_MONTH_STARTS) - 1))
        if is_odd | (hour > 23) | (minute > 59) | (second > 59):
            return False
        days = _MONTH_STARTS[months] + day - 1
        if days >= _MONTH_STARTS[months + u(1)]:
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
        number = read_digits(text, start, stop)
        is_padded = (text[u(start)] == _ZERO) & (stop - start > 1)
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
        is_negative = text[u(start)] == _MINUS
        start += is_negative
        point = start + count_digits(read_word(text, start))
        decimals = max(stop - point - 1, 0)
        fraction = read_digits(text, stop - decimals, stop)
        is_odd = (fraction < 0) | ((point < stop) & (text[u(point)] != _POINT))
        if is_odd or not 0 < point - start + decimals <= _EXACT_DIGITS:
            return False
        scale = _POWERS_OF_TEN[u(decimals)]
        value = (read_digits(text, start, point) * scale + fraction) / scale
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
            characters[u(length + at)] = text[u(start + at)]
        length += stop - start
        offsets[row + 1] = length
