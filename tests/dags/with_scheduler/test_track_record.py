"""Forecasts that fall behind start a retraining, and the newest reaches other systems."""

import pandas as pd
import pytest
import requests

import cabcast
from cabcast.operations.settings import FORECAST_DAG, RETRAIN_DAG
from tests.support.track_records import KNOWN, issue_badly, start_fleet

pytestmark = pytest.mark.airflow

NAME = "'); drop table cabcast_forecast; -- %s :x \\ é"


def test_a_daily_run_hands_its_forecast_on_and_retrains_a_losing_model(airflow, database):
    import sqlalchemy as sql

    start_fleet(airflow.store)
    issue_badly(airflow.store, KNOWN, KNOWN + 14)
    cabcast.ingest(airflow.store, pd.DataFrame({"zone": ["north"], "name": [NAME]}))
    url, earlier = f"{airflow.url}/cabcast/forecast.json", airflow.api.list_runs(RETRAIN_DAG)
    token = airflow.log_in("viewer").headers["Cookie"].removeprefix("_token=")
    bearer = {"Authorization": f"Bearer {token}"}
    assert requests.get(url, headers=bearer).status_code == 404
    expected = cabcast.forecast(airflow.store)

    airflow.finish(airflow.api.trigger(FORECAST_DAG))
    with sql.create_engine(database).connect() as reader:
        written = pd.read_sql("select * from cabcast_forecast where service = 'fleet'", reader)
    written = written.set_index(["date", "zone"]).sort_index().reset_index()
    for column in ("zone", "name", "forecast", "hi95", "mean"):
        assert written[column].tolist() == expected[column].tolist()
    assert (set(written["model"]), NAME in set(written["name"])) == ({1}, True)

    [retrain] = [run for run in airflow.api.list_runs(RETRAIN_DAG) if run not in earlier]
    assert retrain["conf"]["service"] == "fleet"
    airflow.finish(retrain)
    assert "behind seasonal naive" in airflow.publishers.notices[0]
    served = pd.DataFrame(requests.get(url, {"service": "Fleet"}, headers=bearer).json())
    assert list(served) == ["service", *(name for name in written if name != "service")]
    assert served["forecast"].tolist() == cabcast.forecast(airflow.store)["forecast"].tolist()
    assert set(served["model"]) == set(cabcast.models(airflow.store).query("current")["id"])
    assert requests.get(url, {"service": "owls"}, headers=bearer).status_code == 404
