from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cabcast.analytics.alerts.unusual import find_latest_episodes, list_silences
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
    assert not episodes["is_open"].any()  # A whole day has been calm since.


def test_a_short_or_blank_history_has_none(history):
    assert find_latest_episodes(history.until(history.days[0])).empty
    assert find_latest_episodes(replace(history, daily=history.daily * np.nan)).empty


def change(history, hourly):
    return replace(history, hourly=hourly, daily=hourly.sum(axis=1))


def test_only_an_episode_that_has_not_calmed_is_open(history):
    history.hourly[39, 20:, 0] = 900
    episodes = find_latest_episodes(history).set_index("zone")
    assert episodes.loc[["a", "b"], "is_open"].tolist() == [True, False]
    assert episodes.loc["a", "start"] == pd.Timestamp("2024-02-09 20:00")


def test_an_episode_from_before_the_days_peaks_within_them(history):
    history.hourly[25, 22:, 0], history.hourly[26, :2, 0] = 3000, 0
    episode = find_latest_episodes(history).set_index("zone").loc["a"]
    assert episode["start"] == pd.Timestamp("2024-01-26 22:00")
    assert (episode["peak"].day, episode["value"]) == (27, 0)


@pytest.mark.parametrize("rate", [0.2, 300])
@pytest.mark.parametrize("is_hourly", [True, False])
def test_a_zone_that_fell_silent_is_listed_once_from_its_first_zero(history, rate, is_hourly):
    hourly = np.random.default_rng(0).poisson(rate, (40, 24, 3)).astype(float)
    hourly[23, 23, 1], hourly[24:, :, 1], hourly[36] = 1, 0, np.nan
    history = change(history, hourly)
    episodes = find_latest_episodes(history if is_hourly else replace(history, hourly=None))
    [silence] = episodes[episodes["zone"] == "b"].to_dict("records")
    assert episodes["is_silent"].sum() == 1
    assert (silence["start"], silence["is_open"]) == (pd.Timestamp("2024-01-25"), True)
    assert silence["baseline"] == pytest.approx(rate * (1 if is_hourly else 24), rel=0.2)


def test_a_zone_that_is_often_empty_is_not_silent(history):
    hourly = np.zeros((40, 24, 3))
    hourly[::14, 20, 0] = 400  # a fortnightly event
    hourly[2, 3, 1] = 1
    assert not find_latest_episodes(change(history, hourly))["is_silent"].any()


def test_a_zone_with_one_early_pickup_has_not_fallen_silent():
    counts = np.zeros((1000, 2))
    counts[3, 0], counts[:100, 1] = 1, 1
    assert list_silences(np.arange(1000), counts)["lane"].tolist() == [1]
