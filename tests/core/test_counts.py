"""Dense or sparse, the sums are those of a count row by row."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cabcast.core.clock import span_month
from cabcast.core.counts import Counts
from cabcast.core.trips import NO_TIME, MonthGrid, Trips


@given(st.lists(st.tuples(st.integers(-900, 900) | st.integers(0, 10**10), st.integers(0, 2**55))))
def test_cells_add_up_exactly(rows):
    times, pickups = np.array(rows[:100], np.int64).reshape(-1, 2).T
    expected = Counter()
    for row, (time, value) in enumerate(rows[:100]):
        expected[time // 300 * 300, row % 2] += value
    sums = Counts(("a", "b"), np.arange(len(times)) % 2, times, pickups).sum_by(300)
    cells = zip(sums.times.tolist(), sums.zone_codes.tolist(), strict=True)
    assert list(zip(cells, sums.pickups.tolist(), strict=True)) == sorted(expected.items())


@given(st.lists(st.tuples(st.sampled_from([3, 30_000]), st.permutations("abc")), max_size=4))
def test_a_months_grid_takes_batches_of_any_size_and_new_zones(batches):
    random, grid, expected = np.random.default_rng(0), MonthGrid("2024-02"), Counter()
    for width, (size, zones) in enumerate(batches, 1):
        zones, times = tuple(zones[:width]), random.integers(*span_month("2024-02"), size)
        codes, blanks = random.integers(len(zones), size=size), np.full(size, NO_TIME)
        grid.add(Trips(zones, codes, times, blanks, np.full(size, -1), np.ones(size)))
        expected.update(zip((times // 300 * 300).tolist(), np.take(zones, codes), strict=True))
    sums = grid.finish().measures
    cells = zip(sums.times.tolist(), (sums.zones[code] for code in sums.zone_codes), strict=True)
    assert list(zip(cells, sums.pickups.tolist(), strict=True)) == sorted(expected.items())
    assert np.array_equal(sums.revenue_mills, 1000 * sums.pickups)
