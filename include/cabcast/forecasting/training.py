"""Runs the rounds of training, and resumes them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import xxhash
from threadpoolctl import threadpool_limits

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.progress import track
from cabcast.core.serialization import Arrays, deserialize, serialize
from cabcast.engine import Engine
from cabcast.filesystem import Location, locate
from cabcast.forecasting.metrics import Scores
from cabcast.forecasting.network.held_out import score_held_out
from cabcast.forecasting.network.training_set import (
    TrainingSet,
    prepare_training_set,
    read_training_set,
    select_training_history,
)
from cabcast.forecasting.parallel_bp import KEY, TrainingRound, plan_job
from cabcast.forecasting.settings import TrainingSettings

# Part of each run's fingerprint, so that no run resumes from files of another layout.
_CHECKPOINT_FORMAT = 3
_NO_NETWORK = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class RoundResult:
    """A worker's steps and the wall time, both up to the end of this round, and the scores of the
    round's winner on the held-out weeks."""

    round: int
    steps: int
    seconds: float
    held_out: Scores


@dataclass(frozen=True)
class TrainingRun:
    training_set: TrainingSet
    rounds: tuple[RoundResult, ...]
    weights: np.ndarray  # the last winner's, as networks × parameters
    final_weights: np.ndarray  # the same, after learning from the held-out weeks too
    fingerprint: str


def train_all_rounds(
    history: History, settings: TrainingSettings, engine: Engine, checkpoints: Location
) -> TrainingRun:
    """Rounds that were done for the same data and settings are not run again."""
    with _prepare(history, settings, checkpoints, settings.rounds) as (training_set, last):
        rounds = tuple(_run_up_to(last, training_set, engine))
        winner = _read_winner(last)
        fingerprint = locate(last.folder).name
        return TrainingRun(
            training_set, rounds, winner["weights"], winner["final_weights"], fingerprint
        )


def train_round(
    history: History, settings: TrainingSettings, engine: Engine, checkpoints: Location, number: int
) -> RoundResult:
    """Run one round, counted from 1, after any earlier one that this data has yet to go through."""
    if not 1 <= number <= settings.rounds:
        raise CabcastError(f"There is no round {number}: they run from 1 to {settings.rounds}.")
    with _prepare(history, settings, checkpoints, number) as (training_set, this):
        return _run_up_to(this, training_set, engine)[-1]


def read_round_weights(
    checkpoints: Location, fingerprint: str, settings: TrainingSettings, number: int
) -> np.ndarray:
    """What a round of a finished run handed on, as networks × parameters."""
    winner = _read_winner(TrainingRound(str(checkpoints / fingerprint), settings, number))
    return winner.get("final_weights", winner["weights"])


def _read_winner(this: TrainingRound) -> Arrays:
    if this.settings.model == "gp":
        return {"weights": _NO_NETWORK, "final_weights": _NO_NETWORK}
    return deserialize(this.winner_file.read_bytes(), Arrays)


@contextmanager
def _prepare(
    history: History, settings: TrainingSettings, checkpoints: Location, number: int
) -> Iterator[tuple[TrainingSet, TrainingRound]]:
    # One BLAS thread keeps the sums in one order, so the model never depends on the cores.
    with threadpool_limits(1):
        history = select_training_history(history)
        fingerprint = xxhash.xxh3_128_hexdigest(serialize((_CHECKPOINT_FORMAT, settings, history)))
        this = TrainingRound(str(checkpoints / fingerprint), settings, number)
        if not this.training_set_file.exists():
            prepared = prepare_training_set(history, has_process=settings.model != "network")
            this.training_set_file.write_bytes(serialize(prepared))
        try:
            yield read_training_set(str(this.training_set_file)), this
        finally:
            read_training_set.cache_clear()


def _run_up_to(last: TrainingRound, training_set: TrainingSet, engine: Engine) -> list[RoundResult]:
    if last.settings.model == "gp":  # it has no network, and so no job to run
        return [RoundResult(1, 0, 0, score_held_out(training_set, _NO_NETWORK))]
    results: list[RoundResult] = []
    for number in track(range(1, last.number + 1), "Training", last.number):
        file = locate(last.folder) / f"round-{number}-result.msgpack"
        if file.exists():
            results.append(deserialize(file.read_bytes(), RoundResult))
            continue
        started = time.perf_counter()
        winner = engine.run(plan_job(replace(last, number=number)))[KEY].arrays
        steps, seconds = int(winner["steps"]), time.perf_counter() - started
        if results:
            steps, seconds = steps + results[-1].steps, seconds + results[-1].seconds
        scores = score_held_out(training_set, winner["weights"])
        results.append(RoundResult(number, steps, seconds, scores))
        file.write_bytes(serialize(results[-1]))
    return results
