"""A log's ids and vehicles, which from the map on are only hashes. Zero stands for none."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from cabcast.core.hashing import mix
from cabcast.core.limits import MAX_KEYED_ROWS
from cabcast.tables.arrow import factorize, is_text, to_numpy, view_text
from cabcast.tables.numbers import parse_numbers
from cabcast.tables.options import POINT
from cabcast.tables.text import is_blank

_LONGEST_BLANK = 4
_FIRST_ROWS = 16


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
    is_bare = pc.and_not(pc.ascii_is_decimal(text), pc.starts_with(text, "0"))
    is_padded = pc.and_not(is_number, is_bare)
    plain = pc.replace_substring_regex(text.filter(is_padded), r"^0*(\d+)(?:[.,]0+)?$", r"\1")
    return pc.replace_with_mask(text, is_padded, plain) if len(plain) else text


def hash_texts(texts: pa.Array) -> np.ndarray:
    """In any letter case. Texts of one length are hashed together, eight bytes at a time."""
    if texts.null_count == len(texts):
        return np.zeros(len(texts), np.uint64)
    if view_text(texts)[1].max() >= 128:
        codes, distinct = factorize(texts)
        texts = pa.array(map(str.casefold, distinct), pa.string()).take(codes)
    edges, characters = view_text(pc.ascii_lower(texts.fill_null("")))
    lengths = np.diff(edges)
    hashes = np.empty(len(texts), np.uint64)
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        rows = np.flatnonzero(lengths == length)
        padded = np.zeros((len(rows), -(-length // 8) * 8), np.uint8)
        padded[:, :length] = sliding_window_view(characters, length)[edges[rows]]
        hashes[rows] = mix(lengths[rows], *padded.view("<u8").T)
    short = np.flatnonzero(lengths <= _LONGEST_BLANK)
    codes, distinct = factorize(texts.take(short))
    hashes[short[np.array([*map(is_blank, distinct)], bool)[codes]]] = 0
    return hashes


def find_highest_number(ids: pa.Array) -> float:
    """Of those that the ids end in. Infinite if one ends in none, or in more than any log has."""
    if pa.types.is_integer(ids.type):
        return float(pc.max(pc.abs(ids)).as_py() or 0)
    for some in (ids.slice(0, _FIRST_ROWS), ids):  # The first few usually settle it.
        digits = pc.extract_regex(some.drop_null(), r"(?P<number>\d{1,18})$")
        highest = to_numpy(pc.struct_field(digits, 0).cast(pa.float64()), np.inf).max(initial=0)
        if highest > 2 * MAX_KEYED_ROWS:
            return np.inf
    return float(highest)
