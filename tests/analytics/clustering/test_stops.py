import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import cabcast
from benchmarks.clustering_accuracy import cut_at_gaps
from cabcast.core.errors import CabcastError


def tap(seconds, line="7", vehicle="A"):
    times = pd.Timestamp("2024-05-01") + pd.to_timedelta(seconds, "s")
    return pd.DataFrame({"line": line, "vehicle": vehicle, "tap_time": times})


def test_taps_seconds_apart_are_one_visit():
    visits = cabcast.stops(tap([900, 100, 104, 104, 400, 130, 405]))
    assert visits["stop"].tolist() == [2, 0, 0, 0, 1, 0, 1]
    assert visits["boardings"].tolist() == [1, 4, 4, 4, 2, 4, 2]


def test_a_late_tap_does_not_chain_two_visits():
    visits = cabcast.stops(tap([0, 2, 4, 6, 8, 62, 120, 122, 124, 126]))
    assert set(visits["stop"][:5]) == {0}
    assert set(visits["stop"][6:]) in ({1}, {2})


def test_lines_vehicles_and_days_are_kept_apart():
    taps = [tap([5]), tap([5], vehicle="B"), tap([5], line="8"), tap([86_399, 86_401])]
    assert cabcast.stops(pd.concat(taps))["stop"].tolist() == [0, 3, 4, 1, 2]


def test_a_tap_that_cannot_be_placed_gets_no_stop(caplog):
    visits = cabcast.stops(pd.concat([tap([5, np.nan, 9]), tap([7], vehicle=None)]))
    assert visits["boardings"].fillna(0).tolist() == [2, 0, 2, 0]
    assert "get no stop: 2" in caplog.text


def test_without_vehicles_a_line_is_one_vehicle(caplog):
    assert cabcast.stops(tap([5, 9, 500]).drop(columns="vehicle"))["stop"].tolist() == [0, 0, 1]
    assert "`vehicle`" in caplog.text


def test_taps_without_a_break_are_cut_into_short_visits():
    visits = cabcast.stops(tap(np.arange(2500)))
    assert visits["stop"].is_monotonic_increasing
    assert 30 <= visits["boardings"].median() <= visits["boardings"].max() <= 121


def test_the_date_and_the_time_may_be_two_columns():
    taps = tap([5, 9, 86_407])
    times = taps.pop("tap_time").dt
    visits = cabcast.stops(taps.assign(date=times.date, time=times.strftime("%H:%M:%S")))
    assert visits["stop"].tolist() == [0, 0, 1]


def test_dates_alone_are_refused():
    with pytest.raises(CabcastError, match="no times of day"):
        cabcast.stops(tap([0, 86_400]))


def test_shenzhens_visits_agree_with_cuts_at_gaps_in_any_order(data):
    file = data / "points" / "shenzhen_bus_taps.csv"
    visits = cabcast.stops(file)
    assert adjusted_rand_score(cut_at_gaps(visits), visits["stop"]) > 0.97
    shuffled = cabcast.stops(pd.read_csv(file).sample(frac=1, random_state=0))
    assert shuffled["stop"].sort_index().equals(visits["stop"])
