import datetime as dt
from contextlib import suppress

import pandas as pd
import pytest

import cabcast
from cabcast.operations.airflow.client import RefusalError, locate_run
from cabcast.operations.settings import INGEST_DAG, RETRAIN_DAG
from tests.support.airflow import wait_for
from tests.support.logs import simulate_log
from tests.support.months import months_ago, publish_month, simulate_month
from tests.support.publishers import Reply

pytestmark = pytest.mark.airflow


def count_runs(airflow, dag_id):
    return len(airflow.api.list_runs(dag_id))


def list_green(data, *months):
    return [data / f"green/green_tripdata_2022-{month:02}.parquet" for month in months]


def test_months_missed_while_airflow_was_down_are_caught_up(airflow):
    [run] = airflow.api.list_runs(INGEST_DAG, run_type="scheduled")
    assert (run["partition_key"], run["state"]) == (months_ago(3), "success")
    trips = sum(len(simulate_month(months_ago(back))) for back in (5, 4, 3))
    assert airflow.demand_at_start["pickups"].sum() == trips


def test_a_backfill_of_a_recent_month_does_not_repeat_the_scheduled_run(airflow):
    api = airflow.api
    publish_month(airflow.publishers, months_ago(1))
    dates = {"from_date": f"{months_ago(1)}-01T00:00Z", "to_date": f"{months_ago(-2)}-01T00:00Z"}
    conf = {"service": "green", "retrain": False}
    backfill = api.call("POST", "backfills", {"dag_id": INGEST_DAG, "dag_run_conf": conf, **dates})
    airflow.settle()
    [run] = api.list_runs(INGEST_DAG, run_type="backfill")  # Months that have not ended get none.
    assert run["state"] == "success"

    before = api.call("GET", f"dags/{INGEST_DAG}")
    api.call("PUT", f"parseDagFile/{before['file_token']}")
    wait_for(
        lambda: (
            api.call("GET", f"dags/{INGEST_DAG}")["last_parsed_time"] > before["last_parsed_time"]
        )
    )
    assert api.call("GET", f"dags/{INGEST_DAG}")["next_dagrun_run_after"][:7] == months_ago(-1)
    assert len(api.list_runs(INGEST_DAG, run_type="scheduled")) == 1
    with suppress(RefusalError):  # The scheduler would take half a minute to close it.
        api.call("PUT", f"backfills/{backfill['id']}/cancel")


def test_a_backfill_gives_ingests_counts_and_one_retrain(airflow, data, tmp_path, monkeypatch):
    files, store = airflow.publishers.files, airflow.store
    retrains = count_runs(airflow, RETRAIN_DAG)
    [february, bad_month] = list_green(data, 2, 3)
    monkeypatch.setitem(files, bad_month.name, february)
    airflow.publishers.faults["HEAD", february.name] = [Reply(403)]
    first = airflow.make("backfill", "FROM=2022-01", "TO=2022-03", "SERVICE=green")
    assert first.returncode != 0
    assert "2022-03 FAILED: " in first.stdout
    assert "Not loaded: 2022-03." in first.stdout
    [notice] = airflow.publishers.notices
    assert bad_month.name in notice
    assert airflow.read_problems()[0].startswith("green 2022-03")
    cabcast.ingest(tmp_path / "by-hand", *list_green(data, 1, 2))
    by_hand = cabcast.demand(tmp_path / "by-hand", every="hour")
    pd.testing.assert_frame_equal(cabcast.demand(store, every="hour"), by_hand)
    assert count_runs(airflow, RETRAIN_DAG) == retrains + 1
    assert cabcast.models(store)["trained_until"].tolist() == [dt.date(2022, 2, 28)]

    before = cabcast.status(store)
    again = airflow.make("backfill", "FROM=2022-02")
    assert again.returncode == 0, again.stdout
    assert cabcast.status(store) == before
    assert airflow.read_problems()[0].startswith("green 2022-03")

    files[bad_month.name] = bad_month
    airflow.pause(RETRAIN_DAG)
    tasks = airflow.finish(airflow.api.trigger(INGEST_DAG, month="2022-03"))
    assert tasks["load.retrain"] == "skipped"
    assert count_runs(airflow, RETRAIN_DAG) == retrains + 1
    assert cabcast.status(store).services[0].last_day == dt.date(2022, 3, 31)
    assert not any("2022-03" in problem[:20] for problem in airflow.read_problems())


def test_a_month_that_is_not_published_yet_is_awaited_on_the_page(airflow):
    run = airflow.api.trigger(INGEST_DAG, service="fhv", month=months_ago(2))
    [awaited] = wait_for(airflow.read_problems)
    airflow.api.call("PATCH", locate_run(run), {"state": "failed"})
    assert awaited.startswith(f"fhv {months_ago(2)} ")
    assert "TLC has not published this month yet" in awaited
    assert not any("not published" in problem for problem in airflow.read_problems())


def test_a_mistyped_month_changes_nothing_and_one_without_weather_is_loaded_but_red(airflow):
    cabcast.ingest(airflow.store, simulate_log("2024-01-01", "2024-01-05"), service="owls")
    before = cabcast.status(airflow.store)
    airflow.publishers.faults["HEAD", "green_tripdata_2015-06.parquet"] = [Reply(404)]
    airflow.finish(airflow.api.trigger(INGEST_DAG, service="green", month="2015-06"), "failed")
    assert airflow.read_problems()[0].startswith("green 2015-06")
    assert cabcast.status(airflow.store) == before

    airflow.publishers.faults["noaa"] = [Reply(400)]
    run = airflow.api.trigger(INGEST_DAG, service="green", month="2021-06", retrain=False)
    assert airflow.finish(run, "failed")["load.merge"] == "success"
    assert "The weather of 2021-06 is missing" in airflow.read_problems()[0]
    assert not any("2015-06" in problem for problem in airflow.read_problems())


@pytest.mark.parametrize(
    ("dag_id", "conf", "sentence"),
    [
        (INGEST_DAG, {"month": "2132-07"}, "2132-07 has not ended"),
        (INGEST_DAG, {"month": "2021-13"}, "'2021-13' is not a month. Write it as 2019-01."),
        (RETRAIN_DAG, {"service": "gren"}, "'gren'. Choose one with the form's Service: green."),
    ],
)
def test_a_mistake_in_a_form_gets_a_sentence(airflow, dag_id, conf, sentence):
    cabcast.ingest(airflow.store, simulate_month("2021-01"))
    airflow.finish(airflow.api.trigger(dag_id, **conf), "failed")
    wait_for(lambda: "Dismiss" in airflow.read_problems()[0])
    assert sentence in airflow.read_problems()[0]
    [notice] = airflow.publishers.notices
    assert sentence in notice
