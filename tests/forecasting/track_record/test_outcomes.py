"""The rule that says when forecasts have fallen behind seasonal naive."""

import numpy as np
import pytest

from cabcast.forecasting.backtest.scoring import forecast_naively
from cabcast.forecasting.track_record.outcomes import JUDGED_DAYS, is_behind
from tests.support.histories import read_green, read_manhattan
from tests.support.models import PROCESS_ALONE, train_model


@pytest.mark.parametrize(
    ("errors", "expected"),
    [([12] * 12 + [9] * 2, True), ([50] * 11 + [9] * 3, False), ([10.5] * 14, False)],
)
def test_it_takes_both_many_lost_days_and_a_margin(errors, expected):
    assert is_behind(np.array(errors), np.full(JUDGED_DAYS, 10)) is expected


@pytest.mark.slow
@pytest.mark.parametrize(("read", "year"), [(read_manhattan, "2019"), (read_green, "2023")])
def test_a_sound_model_is_behind_in_no_fortnight_of_a_real_year(data, read, year):
    history = read(data)
    days = np.flatnonzero(history.days.astype("datetime64[Y]") == np.datetime64(year))
    origins = days - (days - days[0]) % 7 - 1
    model = train_model(history.until(history.days[origins[0]]), PROCESS_ALONE)
    ours = model.predict(history, origins, days, origins[0]).distribution.median.round()
    errors = [
        np.nansum(np.abs(forecast - history.daily[days]), axis=1)
        for forecast in (ours, forecast_naively(history.daily, origins, days, 7))
    ]
    fortnights = np.lib.stride_tricks.sliding_window_view(errors, JUDGED_DAYS, axis=1)
    assert list(map(is_behind, *fortnights)) == [False] * 352
    assert any(map(is_behind, *fortnights[::-1]))
