"""For the kernel: looking at many bytes of text in one step. The first byte is a word's lowest."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

STRIDE = 64  # the bytes that `match` compares at once

# numba makes a float of a signed and an unsigned number, and tests signed indexes for negatives.
u = np.uint64
_EACH_BYTE = 0x0101_0101_0101_0101
_ZEROS, _HIGH_BITS, _OVER_NINE = (u(byte * _EACH_BYTE) for byte in (ord("0"), 0x80, 0x80 - 10))
_POWERS_OF_TEN = 10 ** np.arange(9, dtype=np.int64)


def _point_at(context: Any, builder: Any, text: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(text)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


@intrinsic
def match(_: Any, text: Any, at: Any, byte: Any) -> Any:
    """A bit for each of the STRIDE bytes from `at` on, set where it is `byte`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector, bits = ir.VectorType(ir.IntType(8), STRIDE), ir.IntType(STRIDE)
        found = builder.load(_point_at(context, builder, text, arguments, vector), align=1)
        first = builder.insert_element(vector(None), arguments[2], bits(0))
        each = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), STRIDE)(None))
        return builder.bitcast(builder.icmp_unsigned("==", found, each), bits)

    return numba.uint64(text, numba.intp, numba.uint8), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _load(_: Any, text: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_point_at(context, builder, text, arguments, ir.IntType(64)), align=1)

    return numba.uint64(text, numba.intp), generate


@numba.njit(inline="always")
def read_word(text: np.ndarray, at: int) -> Any:
    """The eight bytes from `at` on. Those past the end of the text are zero."""
    within = min(at, len(text) - 8)
    return _load(text, within) >> u(8 * (at - within))


@numba.njit(inline="always")
def has_over_nine(word: Any) -> Any:
    return ((word + _OVER_NINE) | word) & _HIGH_BITS


@numba.njit(inline="always")
def count_digits(word: Any) -> Any:
    """How many of its first bytes are digits."""
    others = has_over_nine(word ^ _ZEROS)
    return np.int64(count_bits(~others & (others - u(1))) >> u(3))


@numba.njit(inline="always")
def read_digits(text: np.ndarray, start: int, stop: int) -> int:
    """The number that up to 18 digits make, or -1 if one is no digit."""
    number = 0
    for at in range(start, stop, 8):
        length = min(stop - at, 8)
        word = (read_word(text, at) ^ _ZEROS) << u(64 - 8 * length)
        if has_over_nine(word):
            return -1
        # Neighbours join: into numbers of two digits, then of four, then of eight.
        word = (word * u(10) + (word >> u(8))) & u(0x00FF_00FF_00FF_00FF)
        word = (word * u(100) + (word >> u(16))) & u(0x0000_FFFF_0000_FFFF)
        word = (word * u(10_000) + (word >> u(32))) & u(0xFFFF_FFFF)
        number = number * _POWERS_OF_TEN[u(length)] + np.int64(word)
    return number
