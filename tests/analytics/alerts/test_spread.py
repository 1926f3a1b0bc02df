import numpy as np
import pytest

import cabcast
from cabcast.analytics.alerts.spread import Tails
from tests.support.series import simulate_counts

YES, NO = np.array([True]), np.array([False])


def feed(tails, errors, settled=YES):
    for error in errors:
        tails.learn(np.array([error], float), YES, settled)
    return tails.estimate()[:, 0]


def test_each_side_reaches_past_its_own_three_largest_peaks():
    assert feed(Tails(1), [3, -1, 5, 2, np.nan, 4]) == pytest.approx([4, 1.3 * 4], rel=1e-3)


def test_a_burst_is_one_peak_that_counts_when_it_is_over():
    tails = Tails(1)
    before = feed(tails, [3, 3, 3])
    assert feed(tails, [5, 6, 5, 5], settled=NO) == pytest.approx(before, rel=1e-2)
    assert feed(tails, [0])[1] == pytest.approx(1.3 * (3 + 3 + 6) / 3, rel=1e-2)


def test_a_wild_peak_counts_little_and_fades():
    tails = Tails(1)
    assert feed(tails, [3, 3, 1e9])[1] == pytest.approx(1.3 * (3 + 3 + 1.5 * 4) / 3, rel=1e-2)
    assert feed(tails, [0] * 3000)[1] == 4


def test_a_bursty_series_alerts_only_on_a_burst_beyond_its_habit():
    series = simulate_counts(days=40, mean=30)
    bursts = np.arange(60, len(series), 67)
    series.loc[bursts, "value"] += 80
    series.loc[1900, "value"] += 600
    alerts = np.flatnonzero(cabcast.alerts(series).table["alert"])
    assert bursts[0] in alerts
    assert alerts[alerts > 1000].tolist() == [1900]
