import dataclasses
import datetime as dt

import pandas as pd
import pytest

import cabcast
from cabcast.forecasting.backtest.storage import read_validation
from cabcast.forecasting.settings import TrainingSettings
from cabcast.operations import candidates, retraining
from cabcast.operations.decisions import Verdict
from cabcast.operations.notes import DECISION
from cabcast.sources.downloads.months import list_months
from cabcast.store.artifacts import list_versions
from tests.support.faults import kill_at_random_moments
from tests.support.months import simulate_month
from tests.support.sabotage import promote, spoil_candidate

QUICK = TrainingSettings(workers=1, rounds=1)


def add_months(store, first, last=None, service="fleet"):
    trips = pd.concat(map(simulate_month, list_months(first, last or first)))
    cabcast.ingest(store, trips.set_axis(["pickup_time", "zone", "total"], axis=1), service=service)


def plan(store, settings=QUICK, only_if_new=True):
    return candidates.plan_retraining(store, None, settings, only_if_new)


def retrain(store, candidate=None):
    candidate = candidate or plan(store)[0]
    return retraining.promote(store, candidate, retraining.validate(store, candidate))


def list_models(store):
    models = cabcast.models(store)
    return list(zip(models["trained_until"].astype(str), models["current"], strict=True))


@pytest.fixture
def trained(store):
    add_months(store, "2023-01", "2023-04")
    assert "first model" in retrain(store)
    return store


@pytest.fixture
def backtests(monkeypatch):
    """Each scoring's model, first day and last day."""
    seen, backtest = [], retraining.backtest

    def record(model, history, plan, *rounds):
        seen.append((model.settings.seed, *map(str, (model.trained_until, plan.start, plan.end))))
        return backtest(model, history, plan, *rounds)

    monkeypatch.setattr(retraining, "backtest", record)
    return seen


def test_28_days_are_held_out_at_each_services_delay(store):
    for service in ("fleet", "green", "late"):
        add_months(store, "2023-01", "2023-05", service)
    add_months(store, "2023-03", "2023-05", "yellow")
    cabcast.configure(store, service="late", delay_days=3)
    planned = plan(store)
    assert {c.service: c.plan.gap for c in planned} == {
        "fleet": 0,
        "green": 60,
        "late": 3,
        "yellow": 36,
    }
    days = {(str(c.cut_off), str(c.plan.start), str(c.plan.end)) for c in planned}
    assert days == {("2023-05-03", "2023-05-04", "2023-05-31")}


def test_a_good_candidate_is_refitted_on_all_days_and_made_current(trained, publishers):
    assert plan(trained) == []
    add_months(trained, "2023-05")
    assert "promoted as model 2" in retrain(trained)
    assert list_models(trained) == [("2023-04-30", False), ("2023-05-31", True)]
    assert publishers.notices == []
    cabcast.models(trained, use=1)
    assert plan(trained) == []  # Going back lasts until there is new data.


def test_a_bad_candidate_is_refused_and_reported_once(trained, publishers):
    add_months(trained, "2023-05")
    retrain(trained, spoil_candidate(trained, None, QUICK))
    assert list_models(trained) == [("2023-04-30", True)]
    [notice] = publishers.notices
    assert "was not promoted" in notice
    assert "worse than seasonal naive" in notice
    assert not trained.read(lambda snapshot: DECISION.read(snapshot, "fleet")).is_promoted
    assert len(trained.read(lambda snapshot: list_versions(snapshot, "validations", "fleet"))) == 1
    assert plan(trained) == []


def test_models_are_compared_only_on_days_that_neither_trained_on(store, backtests):
    add_months(store, "2023-01", "2023-04")
    cabcast.train(store, until="2023-04-20", workers=1, rounds=1, seed=7)
    retraining.validate(store, plan(store, only_if_new=False)[0])
    assert backtests[1:] == [
        (0, "2023-04-02", "2023-04-21", "2023-04-30"),
        (7, "2023-04-20", "2023-04-21", "2023-04-30"),
    ]


def test_with_no_such_days_the_current_settings_are_refitted(store, backtests):
    add_months(store, "2023-01", "2023-04")
    cabcast.train(store, workers=1, rounds=1, seed=7)
    retraining.validate(store, plan(store, only_if_new=False)[0])
    assert backtests[1:] == [(seed, "2023-04-02", "2023-04-03", "2023-04-30") for seed in (0, 7)]


def test_a_first_model_needs_14_days_and_no_score(store):
    cabcast.ingest(store, simulate_month("2023-01").query("lpep_pickup_datetime < '2023-01-09'"))
    assert plan(store) == []
    assert "green has 8 of the 14 days it needs" in retraining.ensure_model(store, "green", QUICK)
    add_months(store, "2023-01", service="owls")
    for _ in range(2):
        assert retraining.ensure_model(store, "owls", QUICK) is None
    assert cabcast.models(store, service="owls")["id"].tolist() == [1]


def test_only_a_schedule_may_find_no_service(store):
    assert candidates.choose_services(store, None, is_scheduled=True) == []
    with pytest.raises(cabcast.CabcastError, match="holds no demand"):
        candidates.choose_services(store, None, is_scheduled=False)


def test_an_experiment_is_scored_for_the_report_and_never_promotes(store):
    add_months(store, "2023-01", "2023-04")
    dates = (dt.date(2023, 2, 28), dt.date(2023, 12, 31))
    add_months(store, "2022-01", service="owls")
    assert candidates.choose_for_experiment(store, None, *dates) == ["fleet"]
    experiment = candidates.plan_experiment(store, "fleet", QUICK, *dates)
    assert experiment.plan.horizons == (1, 7)
    retrain(store, experiment)
    retraining.report(store, experiment)
    assert store.catalog().services["fleet"].models == []
    assert len(store.read(lambda snapshot: list_versions(snapshot, "validations", "fleet"))) == 1
    history = store.history("fleet")
    by_round = store.read(lambda snapshot: read_validation(snapshot, history)).validation.by_round
    assert by_round["round"].tolist() == 2 * list(range(1, QUICK.rounds + 1))
    with pytest.raises(cabcast.CabcastError, match=r"owls has 2022-01-01 to 2022-01-31. Backfill"):
        candidates.choose_for_experiment(store, None, dt.date(2018, 12, 31), dt.date(2019, 12, 31))


def test_the_verdict_of_a_try_that_is_repeated_adds_one_model(trained):
    [candidate] = plan(trained, dataclasses.replace(QUICK, seed=1), only_if_new=False)
    for _ in range(2):
        retraining.promote(trained, candidate, Verdict(True, "it passed", {"mae": 1.0}))
    assert list_models(trained) == [("2023-04-30", False), ("2023-04-30", True)]


def observe(url):
    return list_models(url), cabcast.forecast(url, days=2).to_dict("list")


@pytest.mark.slow
def test_kill_9_during_promotion_leaves_the_old_or_the_new(trained, tmp_path):
    add_months(trained, "2023-05")
    [candidate] = plan(trained)
    verdict = retraining.validate(trained, candidate)
    # With the refit's checkpoints in place, the moments fall in the promotion itself.
    retraining.train_round(trained, dataclasses.replace(candidate, cut_off=candidate.plan.end), 1)
    left_old = kill_at_random_moments(
        trained.root, tmp_path / "copy", promote, [candidate, verdict], observe, moments=50
    )
    assert left_old > 0
