from dataclasses import replace

import numpy as np
import pytest

from cabcast.core.errors import CabcastError
from cabcast.core.serialization import Arrays, deserialize
from cabcast.engine import LocalEngine
from cabcast.filesystem import locate
from cabcast.forecasting.model import Model
from cabcast.forecasting.network.residual import ResidualNetwork
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.training import train_round
from tests.support.histories import simulate_history
from tests.support.models import forecast_next, train_model

SETTINGS = TrainingSettings(workers=3, rounds=2)
HISTORY = simulate_history(70)


class WatchedEngine(LocalEngine):
    """Lists the rounds that it runs, and can die once a round's first worker is done."""

    def __init__(self, dies_in=None):
        self.rounds, self.dies_in = [], dies_in

    def run(self, job):
        if job.plan.number == self.dies_in:
            job.map(job.plan, job.splits[0])
            raise KeyboardInterrupt
        self.rounds.append(job.plan.number)
        return super().run(job)


def test_one_seed_gives_one_model_on_any_number_of_cores(monkeypatch):
    weights = []
    for cores, seed in (1, 0), (3, 0), (3, 1):
        monkeypatch.setattr("cabcast.engine.local.count_cores", lambda cores=cores: cores)
        weights.append(train_model(HISTORY, replace(SETTINGS, seed=seed)).weights)
    assert np.array_equal(weights[0], weights[1])
    assert not np.array_equal(weights[0], weights[2])


@pytest.mark.parametrize("combine", ["best", "average", "ensemble"])
def test_the_rule_combines_the_workers_checkpoints(tmp_path, combine):
    model = Model.fit(HISTORY, replace(SETTINGS, combine=combine), LocalEngine(), locate(tmp_path))
    files = sorted((tmp_path / model.fingerprint).glob("worker-*"))
    workers = [deserialize(file.read_bytes(), Arrays) for file in files]
    weights = np.array([worker["final_weights"] for worker in workers])
    errors = [worker["error"].item() for worker in workers]
    assert len(set(errors)) == 3
    expected = {
        "best": weights[[np.argmin(errors)]],
        "average": weights.mean(axis=0, keepdims=True),
        "ensemble": weights,
    }
    np.testing.assert_array_equal(model.weights, expected[combine])
    assert [done.round for done in model.rounds] == [1, 2]


@pytest.mark.parametrize("combine", ["best", "average", "ensemble"])
def test_each_round_starts_from_the_last_round_s_winner(tmp_path, monkeypatch, combine):
    starts, learn = [], ResidualNetwork.learn

    def note_start(network, examples, stage, rng):
        if stage == 2:
            starts.append(network.parameters.values.copy())
        return learn(network, examples, stage, rng)

    monkeypatch.setattr(ResidualNetwork, "learn", note_start)
    monkeypatch.setattr("cabcast.engine.local.count_cores", lambda: 1)
    model = Model.fit(HISTORY, replace(SETTINGS, combine=combine), LocalEngine(), locate(tmp_path))
    stored = (tmp_path / model.fingerprint / "round-1-winner.msgpack").read_bytes()
    winner = deserialize(stored, Arrays)["weights"]
    np.testing.assert_array_equal(starts, np.broadcast_to(winner, (3, winner.shape[1])))


def test_a_killed_run_resumes_to_the_same_model(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Model.fit(HISTORY, SETTINGS, WatchedEngine(dies_in=2), locate(tmp_path))
    engine = WatchedEngine()
    resumed = Model.fit(HISTORY, SETTINGS, engine, locate(tmp_path))
    assert engine.rounds == [2]
    assert np.array_equal(resumed.weights, train_model(HISTORY, SETTINGS).weights)


def test_rounds_run_one_by_one_are_found_done(tmp_path):
    engine = WatchedEngine()
    results = [train_round(HISTORY, SETTINGS, engine, locate(tmp_path), n) for n in (1, 2)]
    assert Model.fit(HISTORY, SETTINGS, engine, locate(tmp_path)).rounds == tuple(results)
    assert engine.rounds == [1, 2]


def test_no_checkpoint_serves_other_data_or_settings(tmp_path):
    settings, engine = TrainingSettings(workers=1, rounds=1), WatchedEngine()
    corrected = replace(HISTORY, daily=HISTORY.daily.copy())
    corrected.daily[10, 0] += 1
    for history in HISTORY, corrected, HISTORY.until(HISTORY.days[-2]):
        Model.fit(history, settings, engine, locate(tmp_path))
    Model.fit(HISTORY, replace(settings, sample=0.5), engine, locate(tmp_path))
    assert engine.rounds == [1, 1, 1, 1]


def test_a_stored_model_forecasts_alike():
    model = train_model(HISTORY)
    stored = Model.from_bytes(model.to_bytes())
    assert forecast_next(HISTORY, model=stored).equals(forecast_next(HISTORY, model=model))
    for content in model.to_bytes()[:-100], b"cabcast model 0\n":
        with pytest.raises(CabcastError, match="cabcast train"):
            Model.from_bytes(content)


@pytest.mark.parametrize(
    ("blanked", "value", "left"),
    [(slice(13, None), np.nan, 13), (slice(60), 0, 10), (slice(None), 0, 0)],
)
def test_too_short_a_history_says_how_much_is_needed(blanked, value, left):
    history = simulate_history(70)
    history.daily[blanked] = value
    with pytest.raises(CabcastError, match=f"at least 14 whole days .* has {left}"):
        train_model(history)


@pytest.mark.parametrize(
    "choice",
    [
        {"workers": 0},
        {"rounds": 0},
        {"sample": 35},
        {"sample": np.nan},
        {"combine": "x"},
        {"seed": -1},
        {"model": "forest"},
    ],
)
def test_a_senseless_setting_is_refused_by_name(choice):
    with pytest.raises(CabcastError, match=f"--{next(iter(choice))}"):
        TrainingSettings(**choice)
