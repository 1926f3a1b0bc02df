"""The short cuts give what plain numpy gives."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cabcast.core.columns import concatenate, number_keys, repeat_value
from cabcast.core.counts import Counts
from cabcast.core.hashing import ODD, group_keys
from cabcast.core.packing import PackedRows, join_packed, pack, unpack

int64s = st.integers(-(2**63), 2**63 - 1)


def make_counts(zones, times, pickups):
    codes = np.arange(len(times), dtype=np.int32) % len(zones)
    return Counts(zones, codes, np.array(times, np.int64), pickups)


@given(st.lists(st.integers(0, 20) | st.integers(0, 2**62)))
def test_keys_are_numbered_as_numpy_does(keys):
    keys = np.array(keys, np.int64)
    for ours, theirs in zip(number_keys(keys), np.unique(keys, return_inverse=True), strict=True):
        assert ours.tolist() == theirs.tolist()


@given(st.lists(st.tuples(st.integers(-900, 900) | st.integers(0, 10**10), st.integers(0, 2**55))))
def test_cells_add_up_exactly(rows):
    times, pickups = np.array(rows[:100], np.int64).reshape(-1, 2).T
    expected = Counter()
    for row, (time, value) in enumerate(rows[:100]):
        expected[time // 300 * 300, row % 2] += value
    sums = make_counts(("a", "b"), times, pickups).sum_by(300)
    cells = zip(sums.times.tolist(), sums.zone_codes.tolist(), strict=True)
    assert list(zip(cells, sums.pickups.tolist(), strict=True)) == sorted(expected.items())


@given(st.lists(st.integers(-5, 4), max_size=6) | st.lists(st.booleans(), min_size=5, max_size=5))
def test_selecting_rows_is_indexing(rows):
    rows = np.array(rows, type(rows[0]) if rows else int)
    chosen = make_counts(("a",), range(5), repeat_value(np.int64(7), 5)).select(rows)
    assert chosen.times.tolist() == np.arange(5)[rows].tolist()
    assert chosen.pickups.tolist() == [7] * len(chosen)


def test_a_repeated_value_takes_no_memory_until_another_joins_it():
    ones, twos = (make_counts(("a",), [0, 1], repeat_value(np.int64(n), 2)) for n in (1, 2))
    assert concatenate([ones, ones]).pickups.strides == (0,)
    assert concatenate([ones, twos]).pickups.tolist() == [1, 1, 2, 2]


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**64 - 1)))
def test_equal_keys_come_together_even_if_only_the_last_bits_of_their_hashes_differ(hashes):
    keys = np.array(hashes, np.uint64) * np.uint64(pow(int(ODD), -1, 2**64))
    order, is_first = group_keys(keys)
    groups = [group.tolist() for group in np.split(order, np.flatnonzero(is_first))[1:]]
    assert sorted(groups) == sorted(np.flatnonzero(keys == key).tolist() for key in set(keys))


@given(st.lists(int64s | st.integers(-3, 300)), st.lists(st.floats()), st.lists(st.booleans()))
def test_packing_loses_nothing(integers, floats, flags):
    wide = np.array(integers, np.int64)
    arrays = [
        wide,
        wide.astype(np.int32),
        wide.view(np.uint64),
        np.array(floats),
        np.array(flags, bool),
    ]
    for array, back in zip(arrays, unpack(pack(arrays), list[np.ndarray]), strict=True):
        np.testing.assert_array_equal(back, array, strict=True)


def test_packed_rows_join_under_their_zones_names():
    parts = [make_counts(zones, [0, 1], np.array([1, 2])) for zones in (("b", "c"), ("c", "a"))]
    joined = join_packed([*map(PackedRows.of, parts)], Counts)
    assert [joined.zones[code] for code in joined.zone_codes] == ["b", "c", "c", "a"]
    assert joined.pickups.tolist() == [1, 2, 1, 2]
