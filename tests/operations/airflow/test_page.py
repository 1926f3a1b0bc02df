"""What the Forecast page says. Its routes are tested on a real Airflow."""

import datetime as dt
import io
import shutil

import pandas as pd
import pytest

import cabcast
from cabcast.filesystem import locate
from cabcast.forecasting.registry import publish_model, read_current_model
from cabcast.forecasting.settings import TrainingSettings
from cabcast.operations import candidates, daily, problems, retraining
from cabcast.operations.airflow.page.overview import render_overview
from cabcast.store.zone_books import read_service_zones
from tests.support.browser import Page
from tests.support.logs import save, simulate_log
from tests.support.results import read_file
from tests.support.track_records import KNOWN, add_days, start_fleet

SERVICE = "../<script>alert(1)</script>\"'&{{7*7}}"
ZONES = ("<img src=x onerror=alert(2)>", "=1+1", "007", "-Depot", "1")
QUICK = TrainingSettings(workers=1, rounds=1)


@pytest.fixture(scope="module")
def forecast_once(tmp_path_factory):
    store = cabcast.Store(tmp_path_factory.mktemp("page"))
    log = simulate_log("2024-01-01", "2024-02-15", per_day=90, zones=ZONES)
    cabcast.ingest(store, log, service=SERVICE)
    retraining.ensure_model(store, SERVICE, QUICK)
    daily.publish_forecast(store, SERVICE, days=3)
    daily.publish_zone_types(store, SERVICE)
    return store.root.path


@pytest.fixture
def trained(store, forecast_once):
    shutil.copytree(forecast_once, store.root.path)
    return store


def show(store):
    inbox = locate(store.root.path.with_name("inbox"))
    return Page(render_overview(store, lambda: inbox, lambda explained: []))


def test_the_page_shows_the_forecast_and_names_stay_text(trained):
    page = show(trained)
    assert "img" not in page.tags
    assert (
        render_overview(trained, lambda: trained.root / "inbox", lambda _: []).count("<script") == 1
    )
    assert {SERVICE, *ZONES, "45 days, from 2024-01-01 to 2024-02-14"} <= set(page.texts)
    assert [link.path for link in page.links] == ["report", "forecast.csv", "zone-types.csv"]
    assert read_file(trained, SERVICE, "report.html").content.startswith(b"<!doctype html>")
    file = read_file(trained, SERVICE, "forecast.csv")
    today = dt.datetime.now(dt.UTC).date()
    assert file.name == f"script-alert-1-script-7-7-forecast-{today}.csv"
    stored = pd.read_csv(io.BytesIO(file.content), dtype={"zone": str})
    assert "'=1+1" in set(stored["zone"])
    assert stored["forecast"].tolist() == cabcast.forecast(trained, days=3)["forecast"].tolist()


def test_an_empty_store_has_a_page_and_no_problems(store):
    assert "No demand yet" in show(store).texts
    assert show(store).problems == []
    assert read_file(store, "..", "report.html") is None
    assert read_file(store, "fleet", "catalog.json") is None


def test_a_young_fleet_is_told_only_how_many_days_it_lacks(store):
    cabcast.ingest(store, simulate_log("2024-01-01", "2024-01-09", per_day=50))
    [problem] = show(store).problems
    assert "fleet has 8 of the 14 days it needs" in problem
    assert "cabcast_" not in show(store).text


def test_a_fleet_beside_green_keeps_its_own_zones(trained, data):
    cabcast.ingest(trained, data / "zones/taxi_zone_lookup.csv")
    assert "Newark Airport" in show(trained).texts  # With no other service, they are the fleet's.
    cabcast.ingest(trained, simulate_log("2024-01-01", "2024-01-03", zones=(1,)), service="green")
    assert "Newark Airport" not in show(trained).texts
    cabcast.ingest(trained, pd.DataFrame({"zone": [1], "name": ["Harbour"]}))
    assert "Harbour" in show(trained).texts
    green = trained.read(lambda snapshot: read_service_zones(snapshot, "green"))
    assert green.names["1"].name == "Newark Airport"


def test_a_zone_table_belongs_to_the_service_that_it_was_loaded_for(store, tmp_path):
    for service in ("owls", "larks", "wrens"):
        cabcast.ingest(store, simulate_log("2024-01-01", "2024-01-03", zones=(1,)), service=service)
    names = save(pd.DataFrame({"zone": [1], "name": ["Harbour"]}), tmp_path / "zones.csv")
    cabcast.ingest(store, names, service="owls")
    assert (store.zone_names("owls"), store.zone_names("larks")) == ({"1": "Harbour"}, {})
    cabcast.ingest(store, names, service="larks")
    cabcast.remove(store, names, service="owls")
    assert (store.zone_names("owls"), store.zone_names("larks")) == ({}, {"1": "Harbour"})
    cabcast.ingest(store, names)
    assert store.zone_names("wrens") == {"1": "Harbour"}


def test_an_event_finds_a_zone_by_the_name_that_its_service_gives_it(store):
    for service, name in {"owls": "Harbour", "larks": "Castle"}.items():
        log = simulate_log("2024-01-01", "2024-01-03", zones=(1,))
        cabcast.ingest(store, log, pd.DataFrame({"zone": [1], "name": [name]}), service=service)
    cabcast.ingest(
        store, pd.DataFrame({"date": ["2024-01-02"], "event": "Fair", "zone": "Harbour"})
    )
    assert [store.history(service).events[0].zone for service in ("owls", "larks")] == [
        "1",
        "Harbour",
    ]


def test_a_fleet_on_tlcs_zones_shares_their_names_with_green(store, data):
    cabcast.ingest(store, data / "zones/taxi_zone_lookup.csv")
    for service, zones in {"green": (74,), "owls": (48, 161), "larks": (1, 2, 4)}.items():
        log = simulate_log("2024-01-01", "2024-01-03", zones=zones)
        cabcast.ingest(store, log, service=service)
    assert store.zone_names("owls")["161"] == "Midtown Center"
    assert store.zone_names("larks") == {}


def test_a_service_leads_with_its_track_record_once_it_has_one(store):
    cabcast.forecast(start_fleet(store), days=10)
    assert "Track record" not in show(store).texts
    add_days(store, KNOWN, KNOWN + 9)
    texts, scores = show(store).texts, cabcast.scores(store)
    assert texts.index("Track record") < texts.index("Coverage")
    assert {"1 to 2", "7 to 8", "9", f"{scores['mae'].mean():.2f}"} <= set(texts)


def test_after_going_back_to_a_model_each_card_says_whose_it_is(trained):
    assert "promoted as model 1" in show(trained).text
    model = trained.read(lambda snapshot: read_current_model(snapshot, SERVICE))
    publish_model(trained, SERVICE, model, "", {})
    text = show(trained).text
    assert "promoted as model 1" not in text
    assert "made current by hand" in text
    assert "still model 1’s. Trigger cabcast_forecast for model 2’s" in text


def test_an_experiment_shows_its_scores_with_no_model(store):
    cabcast.ingest(store, simulate_log("2024-01-01", "2024-02-15", per_day=90))
    dates = (dt.date(2024, 2, 4), dt.date(2024, 2, 14))
    verdict = retraining.validate(store, candidates.plan_experiment(store, "fleet", QUICK, *dates))
    page = show(store)
    assert "Trained until 2024-02-04 and validated until 2024-02-14" in page.text
    assert {f"{verdict.scores[name]:.2f}" for name in ("mae", "naive_mae")} <= set(page.texts)
    assert "has no model. Trigger cabcast_retrain." in page.problems[-1]


def test_an_experiment_leaves_the_forecast_as_it_was(trained):
    before = read_file(trained, SERVICE, "forecast.csv")
    dates = (dt.date(2024, 2, 4), dt.date(2024, 2, 14))
    retraining.report(trained, candidates.plan_experiment(trained, SERVICE, QUICK, *dates))
    assert read_file(trained, SERVICE, "forecast.csv") == before


def test_a_failure_stays_until_it_is_closed(store):
    problem = problems.Problem("green 2022-04", "It holds `<b>`.")
    problems.record_failure(store, "run", "merge", problem)
    problems.close_failures(store, ["download"])
    assert show(store).problems == ["green 2022-04 It holds <b>. Dismiss"]
    problems.close_failures(store, ["merge"])
    assert show(store).problems == []


def test_one_services_damaged_file_leaves_the_others_on_the_page(trained):
    cabcast.ingest(trained, simulate_log("2024-01-01", "2024-01-03"), service="owls")
    next(trained.root.path.glob("forecasts/*/*.csv")).write_text("damaged")
    page = show(trained)
    assert "is damaged or missing" in page.problems[0]
    assert "2 days, from 2024-01-01 to 2024-01-02" in page.texts
