"""A real scheduler and API server, on a local store."""

import datetime as dt
import json
import os
import shutil

import pandas as pd
import pytest
import requests

import cabcast
from cabcast.forecasting.settings import TrainingSettings
from cabcast.operations.settings import FORECAST_DAG, INGEST_DAG, RETRAIN_DAG
from tests.support.airflow import Airflow
from tests.support.browser import QUIET
from tests.support.logs import save, simulate_log
from tests.support.publishers import Publishers, Reply
from tests.support.sabotage import spoil_candidate

pytestmark = pytest.mark.airflow

PLUGIN_URLS = ["", "report.html", "forecast.csv", "zone-types.csv", "docs", "openapi.json"]


@pytest.fixture(scope="module")
def services(tmp_path_factory, data):
    # A later start keeps a schedule from firing in the middle of a test.
    settings = {
        "CABCAST_TRAINING": '{"workers": 2, "rounds": 2}',
        "CABCAST_START": str(dt.date.today() + dt.timedelta(2)),
    }
    with (
        Publishers(data) as publishers,
        Airflow(tmp_path_factory.mktemp("local"), publishers, **settings).running() as airflow,
    ):
        yield airflow


@pytest.fixture
def airflow(services):
    services.store.root.remove()
    services.publishers.notices.clear()
    return services


def count_runs(airflow, dag_id):
    return len(airflow.api.list_runs(dag_id))


def list_green(data, *months):
    return [data / f"green/green_tripdata_2022-{month:02}.parquet" for month in months]


def test_it_listens_on_loopback_only_and_keeps_its_password_private(airflow):
    import psutil

    pid = json.loads((airflow.state / "running.json").read_text())["pid"]
    addresses = {
        f"http://{connection.laddr.ip}:{connection.laddr.port}"
        for process in psutil.Process(pid).children(recursive=True)
        for connection in process.net_connections()
        if connection.status == "LISTEN"
    }
    assert addresses == {airflow.url}
    assert airflow.state.stat().st_mode & 0o077 == 0
    login = {"username": "admin", "password": "admin"}
    assert requests.post(f"{airflow.url}/auth/token", json=login).status_code == 401


@pytest.mark.parametrize("name", PLUGIN_URLS)
def test_the_plugin_refuses_whoever_has_not_logged_in(airflow, name):
    url = f"{airflow.url}/cabcast/{name}?service=green"
    assert requests.get(url).status_code == 401
    assert requests.get(url, cookies={"_token": "guessed"}).status_code in (401, 403)


@pytest.mark.browser
def test_a_user_logs_in_triggers_from_the_form_and_opens_the_page(airflow):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=300_000)
    retrains = airflow.api.list_runs(RETRAIN_DAG)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(airflow.url)
        page.locator("input[name=username]").fill("admin")
        page.locator("input[name=password]").fill(airflow.password)
        page.locator("button[type=submit]").click()
        page.get_by_role("link", name="Dags", exact=True).click()
        page.get_by_role("link", name=INGEST_DAG, exact=True).click()
        expect(page.get_by_test_id("header-card")).to_contain_text(INGEST_DAG)
        page.get_by_test_id("trigger-dag-button").click()
        form = page.get_by_role("dialog")
        form.get_by_role("combobox", name="Service").fill("green")
        page.keyboard.press("Enter")
        form.locator("input[name=element_month]").fill("2022-05")
        form.get_by_test_id("trigger-dag-submit").click()
        page.wait_for_url("**/runs/manual*")
        expect(page.get_by_test_id("header-card").get_by_text("Success")).to_be_visible()

        [retrain] = [run for run in airflow.api.list_runs(RETRAIN_DAG) if run not in retrains]
        page.goto("about:blank")  # The UI's polling would take a core from the training.
        airflow.finish(retrain)
        page.goto(airflow.url)
        page.get_by_role("link", name="Forecast", exact=True).click()
        overview = page.frame_locator("iframe")
        expect(overview.get_by_text("31 days, from 2022-05-01 to 2022-05-31")).to_be_visible()
        expect(overview.get_by_text("East Harlem North")).to_be_visible()
        with page.expect_download() as download:
            overview.get_by_role("link", name="Forecast CSV").click()
        forecast = cabcast.forecast(airflow.store)["forecast"]
        assert pd.read_csv(download.value.path())["forecast"].tolist() == forecast.tolist()
        overview.get_by_role("link", name="Open the report").click()
        expect(overview.locator(".chart .main-svg").first).to_be_visible()
        assert page.frames[-1].evaluate("window.origin") == "null"


def test_a_backfill_gives_ingests_counts_and_one_retrain(airflow, data, tmp_path, monkeypatch):
    files, store = airflow.publishers.files, airflow.store
    ingests, retrains = count_runs(airflow, INGEST_DAG), count_runs(airflow, RETRAIN_DAG)
    [february, bad_month] = list_green(data, 2, 4)
    monkeypatch.setitem(files, bad_month.name, february)
    first = airflow.make("backfill", "FROM=2022-01", "TO=2022-04", "SERVICE=green")
    assert first.returncode != 0
    assert "2022-04 FAILED: " in first.stdout
    assert "Not loaded: 2022-04." in first.stdout
    [notice] = airflow.publishers.notices
    assert bad_month.name in notice
    cabcast.ingest(tmp_path / "by-hand", *list_green(data, 1, 2, 3))
    by_hand = cabcast.demand(tmp_path / "by-hand", every="hour")
    pd.testing.assert_frame_equal(cabcast.demand(store, every="hour"), by_hand)
    assert count_runs(airflow, INGEST_DAG) == ingests + 4
    assert count_runs(airflow, RETRAIN_DAG) == retrains + 1
    assert cabcast.models(store)["trained_until"].tolist() == [dt.date(2022, 3, 31)]

    before = store.catalog()
    again = airflow.make("backfill", "FROM=2022-01", "TO=2022-03")
    assert again.returncode == 0, again.stdout
    assert store.catalog() == before
    assert count_runs(airflow, RETRAIN_DAG) == retrains + 1

    files[bad_month.name] = bad_month
    alone = airflow.make("backfill", "FROM=2022-04")
    assert alone.returncode == 0, alone.stdout
    assert cabcast.status(store).services[0].last_day == dt.date(2022, 4, 30)


def test_a_deliberately_bad_candidate_is_not_promoted_and_stops_no_other(airflow, data):
    cabcast.ingest(airflow.store, *list_green(data, 1, 2, 3))
    cabcast.train(airflow.store, until="2022-02-28", workers=1, rounds=1)
    spoil_candidate(airflow.store, "green", TrainingSettings(workers=2, rounds=2, seed=13))
    cabcast.ingest(airflow.store, simulate_log("2024-01-01", "2024-02-10"), service="owls")
    airflow.finish(airflow.api.trigger(RETRAIN_DAG, seed=13))
    current = {
        each.name: each.model.trained_until for each in cabcast.status(airflow.store).services
    }
    assert current == {"green": dt.date(2022, 2, 28), "owls": dt.date(2024, 2, 9)}
    [notice] = airflow.publishers.notices
    assert "The candidate for green was not promoted" in notice


def test_a_fleet_gets_its_first_forecast_from_the_inbox(airflow):
    service, store, today = "owls {{ 7*7 }}", airflow.store, pd.Timestamp.today().normalize()
    cabcast.configure(store, timezone="UTC", location=(38.72, -9.14))
    log = simulate_log(today - pd.Timedelta(days=40), today, per_day=200)
    export, junk = save(log, airflow.inbox / service / "export.csv"), airflow.inbox / "junk.csv"
    junk.write_text("colour,size\nred,3\n")
    for file in (export, junk):
        os.utime(file, (0, 0))
    airflow.finish(airflow.api.trigger(FORECAST_DAG, days=3))
    newest = max(store.root.path.glob("forecasts/*/*.csv"))
    assert pd.read_csv(newest)["date"].nunique() == 3
    assert cabcast.weather(store)["date"].max() > today
    [notice] = airflow.publishers.notices
    assert "junk.csv was set aside" in notice


def test_a_failed_step_fails_the_daily_run_and_stops_no_forecast(airflow):
    cabcast.ingest(airflow.store, simulate_log("2024-01-01", "2024-02-10", per_day=100))
    cabcast.train(airflow.store, workers=1, rounds=1)
    cabcast.configure(airflow.store, location=(38.72, -9.14))
    airflow.publishers.faults["forecast"] = [Reply(400, b'{"error":true,"reason":"No."}')]
    tasks = airflow.finish(airflow.api.trigger(FORECAST_DAG), "failed")
    assert (tasks["refresh_weather"], tasks["forecast"]) == ("failed", "success")
    failure, check = airflow.publishers.notices
    assert "failed at refresh_weather" in failure
    assert "data is stale" in check
