import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cabcast
from benchmarks.live_accuracy import simulate_alerts
from cabcast.analytics.alerts.bands import METHODS, Bands
from cabcast.analytics.alerts.season import Season
from cabcast.analytics.alerts.two_way import TwoWayNetwork
from tests.support.series import scale_span, simulate_counts

pytestmark = pytest.mark.filterwarnings("error")


def list_alerts(series, since="2024-01-11", **options):
    table = cabcast.alerts(series, **options).table
    return list(map(str, table.loc[(table["alert"] == 1) & (table["time"] >= since), "time"]))


def draw(seconds, values, method="combined"):
    values = np.array(values, float).reshape(len(seconds), -1)
    return Bands(values.shape[1], method).observe_all(seconds, values, np.zeros(len(values), bool))


GAPS = st.sampled_from([0, 1, 300, 300, 300, 3600, 86_400, 10**7])
VALUES = st.one_of(st.integers(0, 9), st.floats(-1e12, 1e12), st.just(np.nan))


@given(st.lists(st.tuples(GAPS, VALUES), min_size=45, max_size=60), st.sampled_from(list(METHODS)))
def test_a_band_depends_on_earlier_rows_only(rows, method):
    gaps, values = np.array(rows).T
    seconds = gaps.cumsum().astype(int)
    whole = draw(seconds, values, method)
    cut = draw(seconds[:40], [*values[:39], 12_345], method)
    np.testing.assert_array_equal(np.array(whole[:3])[:, :40], cut[:3])
    np.testing.assert_array_equal(whole.alert[:39], cut.alert[:39])

    baseline, lo, hi, alert = (column[:, 0] for column in whole)
    settled = np.cumsum(~np.isnan(values)) > 25
    assert np.all((lo <= baseline)[settled] & (baseline <= hi)[settled] & np.isfinite(hi)[settled])
    assert np.all(((values < lo) | (values > hi))[alert])


def test_lanes_do_not_affect_each_other():
    first, second = simulate_counts(days=5), simulate_counts(days=5, mean=2, seed=1)
    seconds = first["time"].to_numpy().view(int)
    holed = second["value"].mask(second.index % 100 < 30)
    together = draw(seconds, np.column_stack([first["value"], holed]))
    for lane, values in enumerate([first["value"], holed]):
        np.testing.assert_allclose(np.array(together)[..., [lane]], draw(seconds, values), 1e-6)


@pytest.mark.parametrize("factor", [0, 0.5, 2, 1000])
def test_a_long_episode_alerts_once_at_its_start(factor):
    series = scale_span(simulate_counts(), "2024-01-18 10:00", "2024-01-18 20:00", factor)
    assert list_alerts(series) == ["2024-01-18 10:00:00"]


def test_a_wild_value_does_not_hide_the_next_episode():
    series = scale_span(simulate_counts(), "2024-01-17 12:00", "2024-01-17 12:00", 10**6)
    series = scale_span(series, "2024-01-19 15:00", "2024-01-19 15:00", 2)
    assert list_alerts(series) == ["2024-01-17 12:00:00", "2024-01-19 15:00:00"]


def test_a_small_zone_that_falls_silent_alerts():
    series = simulate_counts(days=10, every="10min", mean=3)
    [alert] = list_alerts(scale_span(series, "2024-01-17 13:00", "2024-01-17 17:00", 0))
    assert "2024-01-17 13:00" < alert < "2024-01-17 15:00"


def test_a_new_level_becomes_usual():
    series = scale_span(simulate_counts(days=28), "2024-01-18 12:00", "2025", 2)
    table = cabcast.alerts(series).table.tail(96)
    assert (table["value"] / table["baseline"]).median() == pytest.approx(1, abs=0.03)
    assert list_alerts(series) == ["2024-01-18 12:00:00"]


def test_missing_days_raise_no_alert_and_erase_nothing():
    series = simulate_counts(days=70)
    series = series[~series["time"].between("2024-01-17 03:00", "2024-03-14 15:00")]
    series = scale_span(series, "2024-03-15 15:00", "2024-03-15 15:00", 0.3)
    assert list_alerts(series) == ["2024-03-15 15:00:00"]


def test_uneven_and_repeated_times_each_get_a_row():
    fine = simulate_counts(days=10, every="1min")
    series = fine.sample(900, replace=True, random_state=0).sort_values("time", ignore_index=True)
    assert series["time"].duplicated().any()
    series.loc[800, "value"] *= 3
    table = cabcast.alerts(series).table
    assert table["time"].equals(series["time"])
    assert table["alert"][800] == 1
    assert table["alert"][300:].sum() <= 2


@pytest.mark.parametrize("constant", [0, 7, 7.3, -2.5])
def test_a_constant_run_is_quiet_until_it_ends(constant):
    series = simulate_counts(days=4).assign(value=float(constant))
    series.loc[180:, "value"] += 20
    assert np.flatnonzero(cabcast.alerts(series).table["alert"]).tolist() == [180]


def test_a_few_pickups_in_an_empty_zone_are_no_episode():
    series = simulate_counts(days=14).assign(value=0)
    series.loc[[100, 550, 624], "value"] = [1, 3, 12]
    assert list_alerts(series, since="2024") == ["2024-01-21 00:00:00"]


def test_holidays_widen_the_band_only_when_asked():
    series = scale_span(simulate_counts(days=9), "2024-01-15 12:00", "2024-01-15 12:00", 0.55)
    assert list_alerts(series) == ["2024-01-15 12:00:00"]
    assert list_alerts(series, holidays="US") == []  # Martin Luther King Jr. Day
    assert list_alerts(series, holidays="DE") == ["2024-01-15 12:00:00"]


def test_the_season_learns_a_weekday_of_its_own():
    times = pd.date_range("2024-01-01", periods=24 * 7 * 6, freq="h", unit="s")
    values = times.hour.to_numpy() + 100.0 * (times.day_of_week == 2)
    season, expected = Season(1), []
    for seconds, value in zip(times.asi8.tolist(), values, strict=True):
        expected.append(season.expect(seconds)[0])
        season.learn(seconds, np.array([value]), np.array([True]))
    np.testing.assert_allclose(expected[-168:], values[-168:], atol=1)


def test_the_network_recalls_both_ways():
    network, known = TwoWayNetwork(1), np.array([True])

    def feed(values):
        for value in values:
            network.recall()
            network.learn(np.array([value]), known)
        return np.concatenate(network.recall())

    # Long spells, high or low: each block follows its like, and is followed by it.
    feed(np.repeat([2, -2] * 10, 50))
    assert feed([2] * 8) == pytest.approx([2, 0], abs=0.4)
    assert feed([-2] * 8) == pytest.approx([-2, 0], abs=0.4)
    # The same latest block, after a past that never led to it.
    assert feed([4] * 4 + [-2] * 4) == pytest.approx([-2, -6], abs=1)


@pytest.mark.slow
def test_simulated_series_seldom_alert_and_their_faults_are_caught():
    scores = simulate_alerts(weeks=6, runs=10)
    assert scores["False alerts a week"].max() < 0.5
    assert scores["Silent 3 h"].drop("Poisson, 0.1 a row").min() >= 0.9
