import numpy as np
import pandas as pd

from cabcast.forecasting.backtest.scoring import score_groups


def test_the_ten_groups_are_drawn_at_random():
    """The errors grow with time and repeat every tenth row, so any orderly deal would show."""
    places = np.arange(20_000)
    errors = 100 * places / len(places) + 10 * (places % 10)
    rows = pd.DataFrame({"actual": 500.0, "forecast": 500 + errors, "naive": 0.0, "is_busy": True})
    maes = [group["mae"] for group in score_groups(rows, seed=0)]
    assert len(set(maes)) == 10
    np.testing.assert_allclose(maes, errors.mean(), rtol=0.04)
