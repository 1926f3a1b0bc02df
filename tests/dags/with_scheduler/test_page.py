import re
import shutil

import pandas as pd
import pytest
import requests

import cabcast
from cabcast.operations.problems import Problem, record_failure
from cabcast.operations.settings import INGEST_DAG, RETRAIN_DAG
from tests.support.airflow import wait_for
from tests.support.browser import PHONE, QUIET

pytestmark = pytest.mark.airflow

NAMES = [
    "",
    "report",
    "report.html",
    "forecast.csv",
    "forecast.json",
    "moves.json",
    "docs",
    "openapi.json",
]


@pytest.mark.parametrize("name", NAMES)
def test_every_url_needs_a_login_with_a_right_to_the_dags(airflow, name):
    url = f"{airflow.url}/cabcast/{name}?service=green"
    assert requests.get(url).status_code == 401
    ended = requests.get(url, cookies={"_token": "ended"}, headers={"Accept": "text/html"})
    assert ended.status_code in (401, 403)
    assert 'Your login has ended. <a href="/taxi/auth/login' in ended.text
    refused = airflow.log_in("stranger").get(url)
    assert (refused.status_code, "has no right" in refused.text) == (403, True)
    allowed = airflow.log_in("viewer").get(url)
    assert allowed.status_code in (200, 404)
    assert allowed.headers["Cache-Control"] == "no-store"


def test_a_viewer_cannot_dismiss_a_problem(airflow):
    record_failure(airflow.store, "run", "key", Problem("green", "It failed."))
    assert (
        airflow.log_in("viewer").post(f"{airflow.url}/cabcast/dismiss?key=key").status_code == 403
    )
    assert airflow.read_problems()[0] == "green It failed. Dismiss"


@pytest.mark.browser
def test_an_operator_backfills_from_the_form_and_reads_the_page(airflow):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    api, retrains = airflow.api, airflow.api.list_runs(RETRAIN_DAG)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(timezone_id="America/New_York", color_scheme="light")
        page.set_default_timeout(60_000)
        page.goto(f"{airflow.url}/")
        page.locator("input[name=username]").fill("admin")
        page.locator("input[name=password]").fill(airflow.password)
        page.locator("button[type=submit]").click()
        expect(page.get_by_role("link", name="Forecast", exact=True)).to_be_visible()
        page.goto(f"{airflow.url}/dags/{INGEST_DAG}")
        page.get_by_test_id("trigger-dag-button").click()
        form = page.get_by_role("dialog").first
        form.get_by_text("Backfill", exact=True).click()
        for place, day in enumerate(("2022/05/01", "2022/06/30")):
            picker = form.get_by_test_id("datetime-input").nth(place)
            picker.click()
            page.get_by_placeholder("YYYY/MM/DD").fill(day)
            picker.click()
            expect(page.get_by_placeholder("YYYY/MM/DD")).to_be_hidden()
        form.get_by_role("combobox", name="Service").fill("green")
        page.keyboard.press("Enter")
        form.get_by_role("button", name="Run Backfill").click()
        expect(form.get_by_text('Tick "Override parameters')).to_be_in_viewport()
        form.get_by_text("Override parameters on existing runs", exact=True).click()
        form.get_by_role("button", name="Run Backfill").click()
        expect(form).to_be_hidden()

        page.goto("about:blank")  # The UI's polling would take a core from the tasks.
        wait_for(lambda: len(api.list_runs(RETRAIN_DAG)) > len(retrains))
        airflow.settle()
        [retrain] = [run for run in api.list_runs(RETRAIN_DAG) if run not in retrains]
        assert retrain["state"] == "success"
        record_failure(airflow.store, "run", "a key", Problem("green", "A step failed."))

        page.goto(f"{airflow.url}/")
        page.get_by_role("link", name="Forecast", exact=True).click()
        overview = page.frame_locator("iframe")
        expect(overview.get_by_text("61 days, from 2022-05-01 to 2022-06-30")).to_be_visible()
        expect(overview.get_by_text("trained until 2022-06-30")).to_be_visible()
        page.evaluate("document.documentElement.className = 'dark'")  # as Airflow's switch does
        expect(overview.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
        overview.get_by_role("button", name="Dismiss").click()
        expect(overview.get_by_text("A step failed.")).to_be_hidden()
        expect(overview.get_by_text("East Harlem North")).to_be_visible()
        record_failure(airflow.store, "run", "a key", Problem("green", "A later step failed."))
        page.frames[1].evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(overview.get_by_text("A later step failed.")).to_be_visible()
        with page.expect_download() as download:
            overview.get_by_role("link", name="Forecast CSV").click()
        assert re.fullmatch(r"green-forecast-[\d-]{10}\.csv", download.value.suggested_filename)
        forecast = cabcast.forecast(airflow.store)["forecast"]
        assert pd.read_csv(download.value.path())["forecast"].tolist() == forecast.tolist()
        overview.get_by_role("link", name="Open the report").click()
        expect(overview.frame_locator("iframe").locator(".chart .main-svg").first).to_be_visible()
        assert page.frames[-1].evaluate("window.origin") == "null"
        overview.get_by_role("link", name="All services").click()
        expect(overview.get_by_text("Current model")).to_be_visible()

        page.set_viewport_size(PHONE["viewport"])
        page.goto(f"{airflow.url}/cabcast/")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
        page.goto(f"{airflow.url}/cabcast/report.html?service=green")
        page.goto(f"{airflow.url}/api/v2/auth/logout")
        expect(page.locator("input[name=password]")).to_be_visible()
        page.go_back()
        expect(page.get_by_text("Your login has ended.")).to_be_visible()
