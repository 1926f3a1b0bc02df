"""The faults of tests/store/test_faults.py, on HDFS."""

import os
from dataclasses import replace

import pytest

import cabcast
from cabcast import CabcastError
from cabcast.forecasting.settings import TrainingSettings
from cabcast.operations import candidates, retraining
from cabcast.operations.decisions import Verdict
from tests.support import faults
from tests.support.faults import EARLY, LATE, LOG, expect_demand, read_demand
from tests.support.hdfs import run_hadoop
from tests.support.logs import save
from tests.support.sabotage import promote

pytestmark = pytest.mark.hadoop

# Each moment takes seconds here. CABCAST_KILLS=50 gives as many as the local store gets.
MOMENTS = int(os.environ.get("CABCAST_KILLS", 6))


def test_an_ingest_killed_at_random_moments(folder, tmp_path):
    faults.check_killed_ingest(folder, tmp_path, moments=MOMENTS)


def test_a_training_killed_at_random_moments(folder, tmp_path):
    template = folder / "template"
    faults.ingest(template, save(EARLY, tmp_path / "export.csv"))
    left_old = faults.kill_at_random_moments(
        template, folder / "store", faults.train, [], faults.read_forecast, MOMENTS
    )
    assert left_old > 0


def observe_models(url):
    return cabcast.models(url)["current"].tolist(), faults.read_forecast(url)


def test_a_promotion_killed_at_random_moments(folder, tmp_path):
    template, quick = cabcast.Store(folder / "template"), TrainingSettings(workers=1, rounds=1)
    faults.ingest(template, save(LOG, tmp_path / "export.csv"))
    faults.train(template)
    [candidate] = candidates.plan_retraining(template, None, quick, False)
    # With the refit's checkpoints in place, the moments fall in the promotion itself.
    retraining.train_round(template, replace(candidate, cut_off=candidate.plan.end), 1)
    arguments = [candidate, Verdict(True, "it passed", {"mae": 1.0})]
    left_old = faults.kill_at_random_moments(
        template.root, folder / "store", promote, arguments, observe_models, MOMENTS
    )
    assert left_old > 0


def test_writers_at_once_lose_nothing(folder, tmp_path):
    faults.check_writers_at_once(folder, tmp_path)


def test_a_reader_never_sees_two_editions_mixed(folder, tmp_path):
    faults.check_reader_during_writes(folder, tmp_path)


def test_a_full_quota_leaves_the_old_store(folder, tmp_path):
    faults.ingest(folder, save(EARLY, tmp_path / "export.csv"))
    run_hadoop("dfsadmin", "-setSpaceQuota", "1m", folder.path)
    with pytest.raises(CabcastError, match="is full"):
        faults.ingest(folder, save(LATE, tmp_path / "export.csv"))
    assert read_demand(folder) == expect_demand(EARLY)
    run_hadoop("dfsadmin", "-clrSpaceQuota", folder.path)
    faults.ingest(folder, tmp_path / "export.csv")
    assert read_demand(folder) == expect_demand(LOG)
