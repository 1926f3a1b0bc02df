"""The daily forecast, pruning, notices and the overview page."""

import io
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest

import cabcast
from cabcast.forecasting.registry import publish_model, read_current_model
from cabcast.operations import daily, pruning
from cabcast.operations.airflow import overview
from cabcast.operations.notices import notify
from cabcast.store.artifacts import list_versions
from tests.support.logs import simulate_log

SERVICE = "../<script>alert(1)</script>\"'&{{7*7}}"
ZONES = ("<img src=x onerror=alert(2)>", "=1+1", "007")


@pytest.fixture
def trained(store):
    log = simulate_log("2024-01-01", "2024-02-15", per_day=90, zones=ZONES)
    cabcast.ingest(store, log, service=SERVICE)
    cabcast.train(store, workers=1, rounds=1)
    return store


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [urlsplit(value) for name, value in attrs if name == "href"]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_shows_the_forecast_and_hostile_names_stay_text(trained):
    daily.publish_forecast(trained, SERVICE, days=3)
    page = Page(overview.render_overview(trained))
    assert not page.tags & {"script", "img"}
    assert {SERVICE, ZONES[0], "007", "45 days, from 2024-01-01 to 2024-02-14"} <= set(page.texts)
    files = {
        link.path: overview.read_file(trained, *parse_qs(link.query)["service"], link.path)
        for link in page.links
    }
    assert files["report.html"].startswith(b"<!doctype html>")
    stored = pd.read_csv(io.BytesIO(files["forecast.csv"]), dtype={"zone": str})
    assert set(stored["zone"]) == {ZONES[0], "'=1+1", "007"}
    assert stored["forecast"].tolist() == cabcast.forecast(trained, days=3)["forecast"].tolist()


def test_an_empty_store_has_a_page_and_no_problems(store, publishers):
    assert "No demand yet" in overview.render_overview(store)
    assert overview.read_file(store, "..", "report.html") is None
    assert overview.read_file(store, "fleet", "catalog.json") is None
    daily.refresh_weather(store)
    assert daily.check_store(store) == publishers.notices == publishers.requests == []


def test_a_failing_check_is_reported(trained, publishers):
    daily.check_store(trained)
    [notice] = publishers.notices
    assert "data is stale: it ends on 2024-02-14" in notice


def test_pruning_spares_the_current_model_and_the_one_before_it(trained, monkeypatch):
    model = trained.read(lambda snapshot: read_current_model(snapshot, SERVICE))
    for _ in range(9):
        publish_model(trained, SERVICE, model, "", {})
    for number in (3, 1):
        cabcast.models(trained, use=number)
    monkeypatch.setitem(pruning.KEPT_VERSIONS, "forecasts", 2)
    for number in range(4):
        daily.save_table(trained, "forecasts", SERVICE, pd.DataFrame({"n": [number]}))
    pruning.prune(trained, SERVICE)
    assert cabcast.models(trained)["id"].tolist() == [1, 3, 5, 6, 7, 8, 9, 10]
    assert len(list(trained.root.path.glob("models/*/*"))) == 8
    kept = trained.read(lambda s: list(map(s.read, list_versions(s, "forecasts", SERVICE))))
    assert kept == [b"n\n2\n", b"n\n3\n"]


def test_a_command_gets_the_notice_as_text_even_if_the_webhook_fails(
    publishers, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CABCAST_NOTIFY_URL", f"{publishers.url}/s3cret")
    monkeypatch.setenv("CABCAST_NOTIFY_COMMAND", "cat > notice.txt")
    notify("$(touch x); <b>")
    assert {f.name: f.read_text() for f in tmp_path.iterdir()} == {
        "notice.txt": "cabcast: $(touch x); <b>\n"
    }
    assert "did not reach CABCAST_NOTIFY_URL: 404" in caplog.text
    assert "s3cret" not in caplog.text
