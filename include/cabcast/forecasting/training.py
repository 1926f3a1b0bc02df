"""Runs the rounds of training, and resumes them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Generic, TypeVar, cast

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
from cabcast.forecasting.network.training_set import (
    TrainingSet,
    prepare_training_set,
    select_training_history,
)
from cabcast.forecasting.parallel_bp import (
    KEY,
    TrainingData,
    TrainingRound,
    plan_job,
    read_training_data,
)
from cabcast.forecasting.settings import TrainingSettings

# Part of each run's fingerprint, so that no run resumes from files of another layout.
_CHECKPOINT_FORMAT = 3
_NO_NETWORK = np.empty((0, 0), np.float32)

Data = TypeVar("Data", bound=TrainingData)


@dataclass(frozen=True)
class RoundResult:
    """A worker's steps and the wall time, both up to the end of this round, and the scores of the
    round's winner on the held-out weeks."""

    round: int
    steps: int
    seconds: float
    held_out: Scores


@dataclass(frozen=True)
class TrainingInput(Generic[Data]):
    """`prepare` is called only if no run has stored its result for the same `sources`."""

    kind: type[Data]
    sources: object
    prepare: Callable[[], Data]


@dataclass(frozen=True)
class TrainingRun(Generic[Data]):
    training_set: Data
    rounds: tuple[RoundResult, ...]
    weights: np.ndarray  # the last winner's, as networks × parameters
    final_weights: np.ndarray  # the same, after learning from the held-out weeks too
    fingerprint: str


def describe_daily_input(
    history: History, settings: TrainingSettings
) -> TrainingInput[TrainingSet]:
    with threadpool_limits(1):
        days = select_training_history(history)
    has_process = settings.model != "network"
    return TrainingInput(TrainingSet, days, lambda: prepare_training_set(days, has_process))


def train_all_rounds(
    given: TrainingInput[Data], settings: TrainingSettings, engine: Engine, checkpoints: Location
) -> TrainingRun[Data]:
    """Rounds that were done for the same data and settings are not run again."""
    with _prepare(given, settings, checkpoints, settings.rounds) as (training_set, last):
        rounds = tuple(_run_up_to(last, training_set, engine))
        winner = _read_winner(last)
        fingerprint = locate(last.folder).name
        return TrainingRun(
            training_set, rounds, winner["weights"], winner["final_weights"], fingerprint
        )


def train_round(
    history: History, settings: TrainingSettings, engine: Engine, checkpoints: Location, number: int
) -> RoundResult:
    """Run a daily round, counted from 1, after any earlier one that is yet to be done."""
    if not 1 <= number <= settings.rounds:
        raise CabcastError(f"There is no round {number}: they run from 1 to {settings.rounds}.")
    given = describe_daily_input(history, settings)
    with _prepare(given, settings, checkpoints, number) as (training_set, this):
        return _run_up_to(this, training_set, engine)[-1]


def read_round_weights(
    checkpoints: Location, fingerprint: str, settings: TrainingSettings, number: int
) -> np.ndarray:
    """What a round of a finished run handed on, as networks × parameters."""
    this = TrainingRound(str(checkpoints / fingerprint), _name(TrainingSet), settings, number)
    winner = _read_winner(this)
    return winner.get("final_weights", winner["weights"])


def _name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__name__}"


def _read_winner(this: TrainingRound) -> Arrays:
    if this.settings.model == "gp":
        return {"weights": _NO_NETWORK, "final_weights": _NO_NETWORK}
    return deserialize(this.winner_file.read_bytes(), Arrays)


@contextmanager
def _prepare(
    given: TrainingInput[Data], settings: TrainingSettings, checkpoints: Location, number: int
) -> Iterator[tuple[Data, TrainingRound]]:
    # One BLAS thread keeps the sums in one order, so the model never depends on the cores.
    with threadpool_limits(1):
        sources = _CHECKPOINT_FORMAT, settings, given.sources
        folder = checkpoints / xxhash.xxh3_128_hexdigest(serialize(sources))
        this = TrainingRound(str(folder), _name(given.kind), settings, number)
        if not this.training_set_file.exists():
            this.training_set_file.write_bytes(serialize(given.prepare()))
        try:
            yield cast(Data, read_training_data(str(this.training_set_file), this.kind)), this
        finally:
            read_training_data.cache_clear()


def _run_up_to(
    last: TrainingRound, training_set: TrainingData, engine: Engine
) -> list[RoundResult]:
    if last.settings.model == "gp":  # it has no network, and so no job to run
        return [RoundResult(1, 0, 0, training_set.score(_NO_NETWORK))]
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
        scores = training_set.score(winner["weights"])
        results.append(RoundResult(number, steps, seconds, scores))
        file.write_bytes(serialize(results[-1]))
    return results
