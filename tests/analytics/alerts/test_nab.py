import numpy as np
import pytest

from benchmarks.nab import tally_alerts


@pytest.mark.parametrize(
    ("rows", "score"),
    [
        ([], 0),
        ([400], 100),
        ([10, 400, 450], 100),  # the first is in the unscored start; the last is a repeat
        ([450], 92.99),  # tanh(1.25) / tanh(2.5) = 0.8598
        ([300, 400], 94.5),
        ([400, 598], 94.57),  # one window's length late: 0.11 × tanh(2.5)
        ([900], -5.5),
    ],
)
def test_scores_worked_out_by_hand(rows, score):
    alerts = np.isin(np.arange(1000), rows)
    assert tally_alerts(alerts, [(400, 499)]).score == pytest.approx(score, abs=0.01)
