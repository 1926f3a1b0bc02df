from dataclasses import replace

import numpy as np
import pytest

from cabcast.core.history import Event
from cabcast.reporting.usual import average_usual, compare_with_usual
from tests.support.histories import simulate_history


@pytest.mark.parametrize(
    ("forecast", "usual", "percent", "direction"),
    [
        (20_400, 20_000, 2, 0),
        (19_000, 20_000, -5, -1),
        (76, 80, -5, 0),
        (60, 80, -25, -1),
        (402, 0, np.nan, 1),
        (0, 0, np.nan, 0),
    ],
)
def test_a_difference_counts_if_it_is_neither_small_nor_chance(forecast, usual, percent, direction):
    found = compare_with_usual(forecast, usual)
    np.testing.assert_equal((found.percent, found.direction), (percent, direction))


def test_the_usual_mean_keeps_busy_days_and_leaves_out_events_and_unknown_days():
    history = simulate_history(days=49, sizes=(0, 0, 0))
    history.daily[::7] = np.transpose(
        [[2, 0, 1, 0, 0, 2, 0], [0, 0, 400, 1, 0, np.nan, 1], [9, 35, 36, 35, 58, 61, 57]]
    )
    match = Event("Match", *history.days[[14, 14]].tolist(), zone="2")
    usual = average_usual(
        replace(history, events=(match,)), history.days[-1:] + np.timedelta64(1, "D")
    )
    assert usual.tolist() == [[0.5], [0.5], [47]]
