import numpy as np
import pandas as pd
import pytest

from benchmarks.nab import Tally, tally_alerts
from benchmarks.nab_families import DEFAULT, TAXI, hold_out, tally_files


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


def test_a_family_has_no_say_in_its_own_setting():
    points = {"a/1.csv": [9, 0], "b/1.csv": [0, 1], "c/1.csv": [0, 1]}
    tallies = pd.DataFrame(points).T.map(Tally)
    assert hold_out(tallies) == {"a": (1, Tally(0)), "b": (0, Tally(0)), "c": (0, Tally(0))}


@pytest.mark.slow
def test_the_defaults_scores(data):
    tallies = tally_files([data / "series", data / "series/nab"], [DEFAULT], "combined")[0]
    assert tallies[TAXI].score >= 88
    assert sum(tallies, Tally()).score >= 75
