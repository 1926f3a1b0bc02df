import datetime as dt

import pytest

import cabcast
from cabcast.forecasting.settings import TrainingSettings
from cabcast.operations.notes import EXPERIMENT
from cabcast.operations.settings import RETRAIN_DAG
from tests.support.logs import simulate_log
from tests.support.months import simulate_month
from tests.support.sabotage import spoil_candidate

pytestmark = pytest.mark.airflow


def test_a_deliberately_bad_candidate_is_not_promoted_and_stops_no_other(airflow, data):
    cabcast.ingest(airflow.store, *sorted(data.glob("green/green_tripdata_2022-0[123].parquet")))
    cabcast.train(airflow.store, until="2022-02-28", workers=1, rounds=1)
    spoil_candidate(airflow.store, "green", TrainingSettings(workers=1, rounds=1, seed=13))
    cabcast.ingest(airflow.store, simulate_log("2024-01-01", "2024-02-10"), service="owls")
    airflow.finish(airflow.api.trigger(RETRAIN_DAG, seed=13))
    current = {
        each.name: each.model.trained_until for each in cabcast.status(airflow.store).services
    }
    assert current == {"green": dt.date(2022, 2, 28), "owls": dt.date(2024, 2, 9)}
    [notice] = airflow.publishers.notices
    assert "The candidate for green was not promoted" in notice


def test_an_experiment_with_no_service_named_is_on_the_page(airflow):
    cabcast.ingest(airflow.store, simulate_month("2021-01"))
    cabcast.ingest(airflow.store, simulate_log("2024-01-01", "2024-02-15"), service="owls")
    dates = {"train_until": "2024-02-04", "validate_until": "2024-02-14"}
    airflow.finish(airflow.api.trigger(RETRAIN_DAG, experiment=True, model="gp", **dates))
    experiment = airflow.store.read(lambda snapshot: EXPERIMENT.read(snapshot, "owls"))
    page = airflow.log_in().get(f"{airflow.url}/cabcast/").text
    assert "model gp" in page
    assert f">{experiment.scores[0]['mae']:.2f}<" in page
