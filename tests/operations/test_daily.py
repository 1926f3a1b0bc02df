"""The daily forecast, pruning and notices."""

import pandas as pd
import pytest

import cabcast
from cabcast.forecasting.registry import publish_model, read_current_model
from cabcast.operations import daily, health, results
from cabcast.operations.decisions import claim_retraining
from cabcast.operations.handover import read_rows
from cabcast.operations.notices import notify
from cabcast.store.artifacts import list_versions
from tests.support.logs import simulate_log
from tests.support.track_records import KNOWN, issue_badly, start_fleet

SERVICE = "owls"


@pytest.fixture
def trained(store):
    log = simulate_log("2024-01-01", "2024-02-15", per_day=90)
    cabcast.ingest(store, log, service=SERVICE)
    cabcast.train(store, workers=1, rounds=1)
    return store


def test_a_store_with_no_location_fetches_no_weather(store, publishers):
    daily.refresh_weather(store)
    assert publishers.requests == []


def test_a_failing_check_is_reported(trained, publishers):
    health.check_service(trained, SERVICE)
    [notice] = publishers.notices
    assert "data is stale: it ends on 2024-02-14" in notice


def test_pruning_spares_the_current_model_and_the_one_before_it(trained):
    model = trained.read(lambda snapshot: read_current_model(snapshot, SERVICE))
    for _ in range(9):
        publish_model(trained, SERVICE, model, "", {})
    for number in (3, 1):
        cabcast.models(trained, use=number)
    for number in range(4):
        results.Result("forecasts", 2).write(trained, SERVICE, pd.DataFrame({"n": [number]}))
    results.prune(trained, SERVICE)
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


def test_days_that_fell_behind_cause_one_retraining(store):
    start_fleet(store)
    claims = []
    for first in range(KNOWN, KNOWN + 28, 7):
        issue_badly(store, first, first + 7)
        claims += [claim_retraining(store, "fleet") for _ in range(2)]
    assert claims == [False, False, True, False, False, False, True, False]
    assert "Trigger `cabcast_retrain`" in health.check_service(store, "fleet")[-1]


def test_rows_for_other_systems_name_the_model_that_made_them(trained):
    assert trained.read(lambda snapshot: read_rows(snapshot, "forecast", [SERVICE])) is None
    cabcast.ingest(trained, pd.DataFrame({"zone": ["port"], "name": ["=Port"]}))
    daily.publish_forecast(trained, SERVICE, days=1)
    expected = cabcast.forecast(trained, days=1)[["zone", "name", "forecast", "mean"]]
    cabcast.train(trained, model="gp")
    rows = trained.read(lambda snapshot: read_rows(snapshot, "forecast", [SERVICE]))
    assert pd.DataFrame(rows)[expected.columns].to_numpy().tolist() == expected.to_numpy().tolist()
    assert {(row["service"], row["model"]) for row in rows} == {(SERVICE, 1)}
