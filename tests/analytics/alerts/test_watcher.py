import datetime as dt

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError, Watcher
from tests.support.series import scale_span, simulate_counts


def test_one_at_a_time_with_a_restart_equals_the_whole_file(tmp_path):
    series = scale_span(simulate_counts(days=9), "2024-01-13 12:00", "2024-01-13 18:00", 0)
    watcher, verdicts, sizes = Watcher(holidays="US"), [], set()
    for number, row in enumerate(series.itertuples(index=False)):
        if number in (1, 268, 400):  # 268 is inside the episode.
            watcher.save(tmp_path / "state")
            sizes.add((tmp_path / "state").stat().st_size)
            watcher = Watcher.load(tmp_path / "state")
        verdicts.append(watcher.observe(*row))
    whole = cabcast.alerts(series, holidays="US").table
    pd.testing.assert_frame_equal(pd.DataFrame(verdicts), whole, check_exact=True)
    assert whole["alert"][264] == 1
    assert len(sizes) == 1


@pytest.mark.parametrize(
    "time",
    ["2024-03-01T08:30+02:00", dt.datetime(2024, 3, 1, 8, 30), np.datetime64("2024-03-01T08:30")],
)
def test_times_are_taken_as_written(time):
    assert Watcher().observe(time, 3).time == np.datetime64("2024-03-01T08:30")


@pytest.mark.parametrize("row", [("03/04/2024", 1), ("2024-03-04", "many"), (1_700_000_000, 1)])
def test_what_is_no_observation_is_refused(row):
    with pytest.raises(CabcastError, match="not an observation"):
        Watcher().observe(*row)


def test_blanks_teach_nothing():
    watcher = Watcher()
    for row in [("2024-03-01", 4), (None, 99), ("2024-03-02", None), ("2024-03-03", np.inf)]:
        watcher.observe(*row)
    assert watcher.observe("2024-03-04", 4).baseline == 4


@pytest.mark.parametrize("length", [0, 5, 3000])
def test_a_damaged_state_is_named(tmp_path, length):
    path = tmp_path / "state"
    Watcher().save(path)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(CabcastError, match="state is damaged"):
        Watcher.load(path)
