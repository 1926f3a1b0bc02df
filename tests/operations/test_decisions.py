import math

import pytest

from cabcast.operations.decisions import judge


@pytest.mark.parametrize(
    ("mae", "naive_mae", "comparison", "is_promoted", "reason"),
    [
        (50, 10, None, True, "first model"),
        (10, 10, (10, 10), True, "no worse than seasonal naive"),
        (10.01, 10, (10, 20), False, "worse than seasonal naive's 10"),
        (9, 10, (102, 100), True, "102 against the current model's 100"),
        (9, 10, (102.1, 100), False, "over 2% worse"),
        (math.nan, 10, (1, 1), False, "nan"),
    ],
)
def test_the_rule(mae, naive_mae, comparison, is_promoted, reason):
    verdict = judge({"mae": mae, "naive_mae": naive_mae, "mape_pct": 5}, comparison)
    assert verdict.is_promoted == is_promoted
    assert reason in verdict.reason
