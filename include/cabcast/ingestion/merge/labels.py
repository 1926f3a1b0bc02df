"""A log's ids and vehicles, which from the map on are only hashes.

Stores hold these hashes, so the way that they are made must never change.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from cabcast.store.facts import mask
from cabcast.tables.arrow import factorize, is_text, to_numpy, view_text
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.options import POINT
from cabcast.tables.text import is_blank

_LONGEST_BLANK = 4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ROWS_AT_EACH_END = 8


def spell(column: pa.Array) -> pa.Array:
    """The same text for 7 in Parquet, and for 7.0 and 007 in CSV."""
    if pa.types.is_floating(column.type):
        numbers = parse_numbers(column, POINT)
        is_whole = (numbers % 1 == 0) & (np.abs(numbers) < 2**63)
        column = pa.array(np.where(is_whole, numbers, 0).astype(np.int64), mask=~is_whole)
    if not is_text(column):
        return column.cast(pa.string())
    text = pc.ascii_trim(column, ' \t\r"')
    # A regular expression is slow, so only a cell that could be such a number meets one.
    is_number = pc.equal(pc.ascii_ltrim(text, "0123456789.,"), "")
    if not is_number.true_count:
        return text
    is_bare = pc.and_not(pc.ascii_is_decimal(text), pc.starts_with(text, "0"))
    is_padded = pc.and_not(is_number, is_bare)
    plain = pc.replace_substring_regex(text.filter(is_padded), r"^0*(\d+)(?:[.,]0+)?$", r"\1")
    return pc.replace_with_mask(text, is_padded, plain) if len(plain) else text


def fold_case(texts: pa.Array) -> pa.Array:
    if view_text(texts)[1].max(initial=0) < 128:
        return pc.ascii_lower(texts)
    codes, distinct = factorize(texts)
    return pa.array(map(str.casefold, distinct), pa.string()).take(codes)


def hash_texts(texts: pa.Array) -> pa.Array:
    """A hash of the exact bytes, or null for a blank. Texts of one length are hashed together."""
    edges, characters = view_text(texts.fill_null(""))
    lengths = np.diff(edges)
    hashes = np.zeros(len(texts), np.uint64)
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        rows = np.flatnonzero(lengths == length)
        padded = np.zeros((len(rows), -(-length // 8) * 8), np.uint8)
        padded[:, :length] = sliding_window_view(characters, length)[edges[rows]]
        mixed = np.zeros(len(rows), np.uint64)
        for word in (np.uint64(length), *padded.view("<u8").T):
            mixed += word
            mixed *= _MULTIPLIER
            mixed ^= mixed >> np.uint64(29)
        hashes[rows] = mixed
    short = np.flatnonzero(lengths <= _LONGEST_BLANK)
    codes, distinct = factorize(texts.take(short))
    hashes[short[np.array([*map(is_blank, distinct)], bool)[codes]]] = 0
    return mask(hashes, hashes == 0)


def find_highest_number(ids: pa.Array) -> float:
    """Of those that the first and last ids end in. Infinite if one ends in none."""
    ends = pa.concat_arrays([ids[:_ROWS_AT_EACH_END], ids[-_ROWS_AT_EACH_END:]]).drop_null()
    digits = pc.struct_field(pc.extract_regex(ends, r"(?P<number>\d{1,18})$"), 0)
    return float(to_numpy(digits.cast(pa.float64()), np.inf).max(initial=0))
