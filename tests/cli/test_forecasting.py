"""Training, validating and forecasting, as a user types them."""

import datetime as dt
import io
import shutil
from pathlib import Path

import pandas as pd
import pytest

import cabcast
from tests.support.logs import save, simulate_log

TODAY = dt.date.today()
QUICK = ("--workers", 2, "--rounds", 1)
BANDS = ["lo95", "lo80", "forecast", "hi80", "hi95"]


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def days_ago(days):
    return TODAY - dt.timedelta(days)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    store = tmp_path_factory.mktemp("trained")
    cabcast.ingest(store, simulate_log(days_ago(130), days_ago(60), per_day=300))
    cabcast.train(store, workers=2, rounds=1)
    return store


@pytest.fixture
def store(trained, cli):
    return shutil.copytree(trained, "cabcast-store")


def test_a_forecast_starts_today_and_says_how_far_ahead_that_is(cli, store):
    result = cli("forecast")
    forecast = table(result)
    assert list(forecast) == [
        "date",
        "zone",
        "forecast",
        "lo80",
        "hi80",
        "lo95",
        "hi95",
        "mean",
        "name",
    ]
    assert (forecast["date"].min(), len(forecast)) == (str(TODAY), 7 * 3)
    assert "61 to 67 days ahead" in result.stderr
    assert forecast["forecast"].between(80, 120).all()
    assert (forecast[BANDS].diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)


def test_a_forecast_from_old_data_starts_after_it(cli):
    cli("ingest", save(simulate_log("2020-01-01", "2020-03-01", per_day=30), Path("log.csv")))
    cli("train", *QUICK)
    assert table(cli("forecast", "--days", 1))["date"].unique().tolist() == ["2020-03-01"]


def test_models_are_listed_and_an_earlier_one_can_come_back(cli, store):
    first = cli("forecast").stdout
    cli("train", *QUICK, "--seed", 5, "--until", days_ago(70))
    models = table(cli("models"))
    assert models["current"].tolist() == [False, True]
    assert models["trained_until"].tolist() == [str(days_ago(61)), str(days_ago(70))]
    assert cli("forecast").stdout != first
    cli("models", "--use", 1)
    assert cli("forecast").stdout == first


def test_validation_scores_its_own_output_and_keeps_the_current_model(cli, store):
    models = cli("models").stdout
    result = cli("validate", "--from", days_ago(74), "--horizon", 3, *QUICK, "-o", "out.csv")
    rows = pd.read_csv("out.csv")
    assert list(rows)[:5] == ["horizon", "date", "zone", "actual", "forecast"]
    assert len(rows) == 14 * 3
    mae = (rows["actual"] - rows["forecast"]).abs().mean()
    assert table(result)["mae"].item() == pytest.approx(mae, abs=0.05)
    assert cli("models").stdout == models


@pytest.mark.parametrize(("scores", "rows"), [("groups", 10), ("rounds", 2)])
def test_validation_gives_the_papers_scores(cli, store, scores, rows):
    options = "--horizon", 7, "--model", "network", "--workers", 1, "--rounds", 2
    shown = table(cli("validate", "--from", days_ago(74), "--scores", scores, *options))
    assert shown[scores[:-1]].tolist() == list(range(1, rows + 1))
    assert shown["mae"].between(1, 20).all()
    assert 1 < shown["mape_pct"].mean() < 20


def test_zones_are_picked_by_id_or_name_and_get_quantiles(cli, store):
    first, second, _ = table(cli("forecast", "--days", 1))["zone"]
    cli("ingest", save(pd.DataFrame({"zone": [first], "name": ["Old Quay"]}), Path("names.csv")))
    options = "--in-zone", "old quay", "--in-zone", second, "--quantile", 0.9
    forecast = table(cli("forecast", "--days", 1, *options))
    assert forecast["name"].tolist() == ["Old Quay", str(second)]
    assert forecast["q90"].tolist() == forecast["hi80"].tolist()
    assert "no zone 'moon'" in cli("forecast", "--in-zone", "moon", fails=True).stderr
    assert "such as 0.9, not 90" in cli("forecast", "--quantile", 90, fails=True).stderr


def test_a_scenario_changes_the_forecast_and_not_the_store(cli, store):
    plain = table(cli("forecast", "--total"))["mean"]
    fair = pd.DataFrame({"date": [TODAY], "name": "Fair", "uplift": 500, "host": "the town"})
    result = cli("forecast", "--total", "--with", save(fair, Path("fair.csv")))
    assert (table(result)["mean"] - plain).round().tolist() == [500] + [0] * 6
    assert "host" in result.stderr
    assert table(cli("forecast", "--total"))["mean"].equals(plain)


def test_a_history_too_short_says_how_much_is_needed(cli):
    cli("ingest", save(simulate_log("2024-01-01", "2024-01-04"), Path("log.csv")))
    assert "at least" in cli("train", fails=True).stderr


def test_run_goes_from_a_folder_to_a_report(cli):
    save(simulate_log(days_ago(60), TODAY, per_day=60), Path("files", "log.csv"))
    Path("files", "README.txt").write_text("Our trips.")
    assert "seasonal naive" in cli("run", "files").stdout
    assert pd.read_csv("forecast.csv")["date"].min() == str(TODAY)
    assert "north" in Path("report.html").read_text()
    cli("status", "--check")


def test_the_demo_never_touches_a_real_store(cli, store):
    Path("mine").mkdir()
    shutil.move(store, "mine/store")
    assert "not the demo's" in cli("demo", "--folder", "mine", fails=True).stderr
    assert cabcast.status("mine/store").services[0].model


@pytest.mark.slow
def test_run_shows_the_citywide_forecast_and_not_a_sum_of_medians(cli):
    sparse = simulate_log(days_ago(40), TODAY, per_day=20, zones=range(60))
    shown = cli("run", save(sparse, Path("log.csv"))).stdout
    assert 15 < int(shown.split(str(TODAY))[1].split()[0]) < 25
