from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cabcast.analytics.alerts.unusual import find_latest_episodes
from cabcast.core.history import History


@pytest.fixture
def history():
    hourly = np.random.default_rng(0).integers(270, 330, (40, 24, 3)).astype(float)
    hourly[10, 9, 0] = 900  # too long ago
    hourly[35, 9:12, 1] = [100, 0, 100]
    hourly[38, :, 2] = 900
    hourly[36] = np.nan
    days = np.datetime64("2024-01-01") + np.arange(40)
    return History("fleet", ("a", "b", "c"), days, hourly.sum(axis=1), hourly)


def test_the_latest_episodes_by_zone(history):
    episodes = find_latest_episodes(history)
    assert episodes["zone"].tolist() == ["c", "b"]
    drop = episodes.iloc[1]
    hours = pd.date_range("2024-02-05 09:00", periods=3, freq="h").tolist()
    assert drop[["start", "peak", "end"]].tolist() == hours
    assert drop["value"] == 0 < drop["lo"] < drop["baseline"] < drop["hi"]


def test_a_history_without_hours_is_judged_by_the_day(history):
    episodes = find_latest_episodes(replace(history, hourly=None), days=3)
    assert episodes[["zone", "value"]].to_numpy().tolist() == [["c", 24 * 900]]


def test_a_short_or_blank_history_has_none(history):
    assert find_latest_episodes(history.until(history.days[0])).empty
    assert find_latest_episodes(replace(history, daily=history.daily * np.nan)).empty
