"""Hashes of rows, and finding the equal ones among millions."""

import numpy as np

ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it scatters numbers, and joins no two
_BLOCK_ROWS = 1 << 15  # they fit the processor's cache


def mix(*columns: np.ndarray) -> np.ndarray:
    """A hash of each row."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for start in range(0, len(mixed), _BLOCK_ROWS):
        block = mixed[start : start + _BLOCK_ROWS]
        for column in columns:
            block += column[start : start + _BLOCK_ROWS].astype(np.uint64, copy=False)
            block *= ODD
            block ^= block >> np.uint64(29)
    return mixed


def group_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order that puts equal keys together, the earlier first, and where each key starts."""
    # numpy sorts numbers many times faster than it sorts their places. So each hash carries its
    # place in its last bits, and a second sort mends the few that those bits would have ordered.
    places = np.uint64((1 << len(keys).bit_length()) - 1)
    marked = keys * ODD
    marked &= ~places
    marked |= np.arange(len(keys), dtype=np.uint64)
    marked.sort()
    marked &= places
    order = marked.view(np.int64)
    hashes = keys.take(order)
    hashes *= ODD
    if len(faults := np.flatnonzero(hashes[1:] < hashes[:-1])):
        marks = np.unique(hashes[faults] & ~places)
        # A search needs no order among the hashes of one mark.
        ranges = hashes.searchsorted(marks), hashes.searchsorted(marks | places, "right")
        rows = np.concatenate([*map(np.arange, *ranges)])
        mended = rows[hashes[rows].argsort(kind="stable")]
        order[rows], hashes[rows] = order[mended], hashes[mended]
    is_first = np.ones(len(keys), bool)
    np.not_equal(hashes[1:], hashes[:-1], out=is_first[1:])
    return order, is_first


def count_repeats(keys: np.ndarray) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
