import numpy as np

from cabcast.analytics.series.series import Series
from cabcast.analytics.svr import regression
from tests.support.series import simulate_counts


def test_a_shortlist_scores_the_same_rows_nearly_as_well(monkeypatch):
    counts = simulate_counts(days=8)
    values = counts["value"].to_numpy(float) + 40 * np.sin(np.arange(len(counts)) / 5)
    series = Series("simulated", "", counts["time"].to_numpy(), values)
    whole = regression.choose_setting(series, 1800)
    monkeypatch.setattr(regression, "LONG_SERIES_ROWS", 100)
    short = regression.choose_setting(series, 1800)
    assert short[1].tolist() == whole[1].tolist()
    errors = [abs(forecasts - values[rows]).mean() for _, rows, forecasts in (whole, short)]
    assert errors[0] <= errors[1] < 1.05 * errors[0]
