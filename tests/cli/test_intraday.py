"""The next hours through the store: `nowcast`, `validate --lead` and today's hourly forecast."""

import datetime as dt
import io
import shutil

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast.operations.results import KEPT_MODELS, prune
from tests.support.fine_demand import simulate_fine_demand, tabulate_counts
from tests.support.logs import simulate_log

QUICK = {"workers": 1, "rounds": 1}
COLUMNS = ["time", "zone", "forecast", "lo80", "hi80", "lo95", "hi95", "mean", "name"]
# The clock of New York skips 02:00 on the 43rd day, 2022-03-13.
_, DEMAND = simulate_fine_demand(first=dt.date(2022, 1, 30))
TODAY = 40 * 48


def list_networks(store):
    return sorted(file.name for file in store.root.path.glob("models/*/*min"))


@pytest.fixture(scope="module")
def trained_once(tmp_path_factory):
    store = cabcast.Store(tmp_path_factory.mktemp("intraday"))
    cabcast.configure(store, timezone="America/New_York")
    cabcast.ingest(store, tabulate_counts(DEMAND, last=TODAY))
    cabcast.train(store, **QUICK)
    cabcast.forecast(store, every="hour", days=1)
    assert list_networks(store) == []  # Late data does not pay for it unasked.
    cabcast.nowcast(store=store)
    return store.root.path


@pytest.fixture
def store(tmp_path, trained_once):
    return cabcast.Store(shutil.copytree(trained_once, tmp_path / "store"))


def test_a_nowcast_has_four_hours_of_all_zones_and_says_how_stale_it_is(cli, store):
    result = cli("nowcast", "--store", store.root)
    table = pd.read_csv(io.StringIO(result.stdout), parse_dates=["time"])
    assert list(table) == COLUMNS
    assert list(table["time"]) == list(
        pd.date_range("2022-03-11", periods=8, freq="30min").repeat(4)
    )
    assert (np.diff(table[["lo95", "lo80", "forecast", "hi80", "hi95"]]) >= 0).all()
    assert "complete up to 2022-03-11 00:00" in result.stderr
    assert "days ago. It is stale" in result.stderr


def test_each_step_has_a_network_that_is_pruned_with_its_model(store):
    hours = cabcast.nowcast(store=store, every="hour", steps=6)
    assert hours["time"].nunique() == 6
    assert list_networks(store) == ["1.model.30min", "1.model.60min"]
    halves = cabcast.nowcast(store=store, steps=12)
    assert halves["mean"].sum() == pytest.approx(hours["mean"].sum(), rel=0.1)
    for _ in range(KEPT_MODELS):
        cabcast.train(store, **QUICK)
    prune(store, store.choose_service())
    assert list_networks(store) == []


@pytest.mark.parametrize("total", [False, True])
def test_a_busy_morning_lifts_the_next_hours_and_fades(store, total):
    def forecast():
        table = cabcast.forecast(store, start="2022-03-11", every="hour", days=2, total=total)
        return table.groupby("time")[["forecast", "mean"]].sum().to_numpy()

    before, morning = forecast(), tabulate_counts(DEMAND, TODAY, TODAY + 20)
    usual = cabcast.nowcast(store=store, steps=20)["mean"]
    cabcast.ingest(store, morning.assign(pickups=(1.3 * usual).round().astype(int)))
    ratios = forecast() / before
    np.testing.assert_array_equal(ratios[:10], 1)
    assert (ratios[10:14] > 1.05).all()
    assert np.abs(np.diff(ratios[13:], axis=0)).max() < 0.03
    np.testing.assert_allclose(ratios[26:], 1, atol=1e-3)


def test_shifts_and_the_roster_follow_a_busy_morning_too(store):
    day = {"start": "2022-03-11", "days": 1}
    before = cabcast.roster(store, shifts="10-14", trip_minutes=15, **day)
    usual, morning = (
        cabcast.nowcast(store=store, steps=20),
        tabulate_counts(DEMAND, TODAY, TODAY + 20),
    )
    cabcast.ingest(store, morning.assign(pickups=(1.3 * usual["mean"]).round().astype(int)))
    after = cabcast.roster(store, shifts="10-14", trip_minutes=15, **day)
    assert after["cabs"].item() > before["cabs"].item()
    hours = cabcast.forecast(store, every="hour", total=True, **day)["mean"]
    shift = cabcast.forecast(store, shifts="10-14", total=True, **day)["mean"].item()
    assert shift == pytest.approx(hours[10:14].sum(), abs=1e-3)
    assert shift == pytest.approx(after["pickups"].item(), abs=0.1)


def test_too_many_zones_are_refused_a_nowcast_and_keep_their_hourly_forecast(
    cli, store, monkeypatch, caplog
):
    cabcast.ingest(store, tabulate_counts(DEMAND, TODAY, TODAY + 20))
    monkeypatch.setattr("cabcast.forecasting.intraday.registry.MAX_INTRADAY_STEPS", 3 * 48)
    assert len(cabcast.forecast(store, every="hour", days=1)) == 4 * 24
    assert "is left out" in caplog.text
    assert "at most 3 zones" in cli("nowcast", "--store", store.root, fails=True).stderr


def test_a_forecast_from_an_earlier_day_ignores_today(store):
    before = cabcast.forecast(store, start="2022-03-10", days=2, every="hour")
    cabcast.ingest(store, tabulate_counts(DEMAND, TODAY, TODAY + 20))
    assert cabcast.forecast(store, start="2022-03-10", days=2, every="hour").equals(before)


def test_an_hour_that_the_clock_skips_has_no_row(store):
    cabcast.ingest(store, tabulate_counts(DEMAND, TODAY, TODAY + 98))
    assert list(cabcast.nowcast(store=store)["time"].dt.hour.unique()) == [1, 3, 4]
    assert 2 not in set(cabcast.forecast(store, every="hour", days=1)["time"].dt.hour)


def test_validation_gives_each_cell_a_row_for_each_lead(cli, store):
    options = ["--from", "2022-03-07", "--lead", 4, "--lead", 1, "--workers", 1, "--rounds", 1]
    result = cli("validate", *options, "--output", "rows.csv", "--store", store.root)
    scores, rows = pd.read_csv(io.StringIO(result.stdout)), pd.read_csv("rows.csv")
    assert list(rows) == ["lead", "time", "zone", "actual", *COLUMNS[2:]]
    actual = DEMAND.pickups[36 * 48 : TODAY]
    np.testing.assert_array_equal(rows["actual"], np.tile(actual.ravel(), 2))
    errors = (rows["forecast"] - rows["actual"]).abs().groupby(rows["lead"]).mean()
    np.testing.assert_allclose(scores["mae"], errors, atol=1e-3)
    naive = np.abs(actual - DEMAND.pickups[36 * 48 - 4 : TODAY - 4]).mean()
    assert scores["last_value_mae"][1] == pytest.approx(naive, abs=1e-3)
    assert scores["mae"][0] < scores["mae"][1] < scores["day_ahead_mae"][1]


def test_later_demand_changes_no_earlier_row_of_a_validation(store):
    def validate():
        rows = cabcast.validate(store, start="2022-03-07", leads=(1, 4), **QUICK).forecasts
        newest_known = rows["time"] - rows["lead"] * pd.Timedelta("30min")
        return rows.drop(columns="actual"), newest_known < "2022-03-09 10:00"

    before, is_earlier = validate()
    later = tabulate_counts(DEMAND, 38 * 48 + 20, TODAY)
    cabcast.ingest(store, later.assign(pickups=3 * later["pickups"]), replace=True)
    is_same = (validate()[0] == before).all(axis=1)
    assert is_same[is_earlier].all()
    assert is_same[~is_earlier].mean() < 0.05


def test_fresh_trips_get_a_network_at_once_and_unended_ones_are_no_drop(tmp_path):
    store, now = cabcast.Store(tmp_path), pd.Timestamp.now().floor("h") - pd.Timedelta("8min")
    log = simulate_log(now - pd.Timedelta(days=30), now, per_day=4000)
    log["dropoff_time"] = log["pickup_time"] + pd.Timedelta("20min")
    cabcast.ingest(store, log[log["dropoff_time"] < now])
    cabcast.train(store, **QUICK)
    assert list_networks(store) == ["1.model.15min"]
    table = cabcast.nowcast(store=store)
    assert now - pd.Timedelta("40min") < table["time"].min() <= now - pd.Timedelta("20min")
    assert table["mean"].sum() == pytest.approx(4000 / 6, rel=0.1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("nowcast --every 15min", "came in steps of 30 minutes"),
        ("nowcast --every 5min", "15min, 30min, hour"),
        ("nowcast --steps 0", "1 to 48 steps"),
        ("nowcast --output page.html", "--in-zone"),
        ("validate --from 2022-03-07 --lead 49", "1 to 48 steps"),
        ("validate --from 2022-03-07 --lead 1 --every day", "15min, 30min, hour"),
        ("validate --from 2022-03-07 --lead 1 --gap 2", "Leave out"),
        ("validate --from 2024-03-07 --lead 1", "Choose another --from"),
        ("validate --from 2020-03-07 --lead 1", "at least 14 whole days"),
    ],
)
def test_a_mistake_is_named(cli, store, command, cause):
    assert cause in cli(*command.split(), "--store", store.root, fails=True).stderr
