"""Runs the rounds of training, and resumes them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar, cast

import numpy as np
import xxhash
from threadpoolctl import threadpool_limits

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.progress import track
from cabcast.core.serialization import deserialize, serialize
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
    read_winner,
)
from cabcast.forecasting.settings import TrainingSettings

# Part of each run's fingerprint, so that no run resumes from files of another layout.
_CHECKPOINT_FORMAT = 3
_NO_NETWORK = np.empty((0, 0), np.float32)

Data = TypeVar("Data", bound=TrainingData)


@dataclass(frozen=True)
class RoundResult:
    round: int
    steps: int  # of one worker, up to the end of this round
    seconds: float  # of wall time, likewise
    held_out: Scores  # of the round's winner


@dataclass(frozen=True)
class TrainingRun(Generic[Data]):
    training_set: Data
    rounds: tuple[RoundResult, ...]
    weights: np.ndarray  # the last winner's, as networks × parameters
    final_weights: np.ndarray  # the same, after learning from the held-out weeks too
    fingerprint: str


def run_rounds(
    kind: type[Data],
    sources: object,
    prepare: Callable[[], Data],
    settings: TrainingSettings,
    engine: Engine,
    checkpoints: Location,
    last: int | None = None,
) -> TrainingRun[Data]:
    """Train up to round `last`, by default to the end.

    What is stored for the same `sources` and settings, the result of `prepare` included, is reused.
    """
    fingerprint = xxhash.xxh3_128_hexdigest(serialize((_CHECKPOINT_FORMAT, settings, sources)))
    folder, name = checkpoints / fingerprint, f"{kind.__module__}:{kind.__name__}"
    this = TrainingRound(str(folder), name, settings, last or settings.rounds)
    # One BLAS thread keeps the sums in one order, so the model never depends on the cores.
    with threadpool_limits(1):
        if not this.training_set_file.exists():
            this.training_set_file.write_bytes(serialize(prepare()))
        try:
            training_set = cast(Data, read_training_data(str(this.training_set_file), name))
            rounds = _run_up_to(this, training_set, engine)
        finally:
            read_training_data.cache_clear()
    weights, final_weights = read_weights(folder, settings, this.number)
    return TrainingRun(training_set, tuple(rounds), weights, final_weights, fingerprint)


def train_daily(
    history: History,
    settings: TrainingSettings,
    engine: Engine,
    checkpoints: Location,
    last: int | None = None,
) -> TrainingRun[TrainingSet]:
    with threadpool_limits(1):
        days = select_training_history(history)
    prepare = partial(prepare_training_set, days, has_process=settings.model != "network")
    return run_rounds(TrainingSet, days, prepare, settings, engine, checkpoints, last)


def train_round(
    history: History, settings: TrainingSettings, engine: Engine, checkpoints: Location, number: int
) -> RoundResult:
    """Run a daily round, counted from 1, after any earlier one that is yet to be done."""
    if not 1 <= number <= settings.rounds:
        raise CabcastError(f"There is no round {number}: they run from 1 to {settings.rounds}.")
    return train_daily(history, settings, engine, checkpoints, number).rounds[-1]


def read_weights(
    folder: Location, settings: TrainingSettings, number: int
) -> tuple[np.ndarray, np.ndarray]:
    """A round's winner, and its final copy. Before the last round the two are the same."""
    winner = {"weights": _NO_NETWORK} if settings.model == "gp" else read_winner(folder, number)
    return winner["weights"], winner.get("final_weights", winner["weights"])


def _run_up_to(last: TrainingRound, data: TrainingData, engine: Engine) -> list[RoundResult]:
    if last.settings.model == "gp":  # it has no network, and so no job to run
        return [RoundResult(1, 0, 0, data.score(_NO_NETWORK))]
    results: list[RoundResult] = []
    for number in track(range(1, last.number + 1), "Training", last.number):
        file = locate(last.folder) / f"round-{number}-result.msgpack"
        if not file.exists():
            started = time.perf_counter()
            winner = engine.run(plan_job(replace(last, number=number)))[KEY].arrays
            steps, seconds = int(winner["steps"]), time.perf_counter() - started
            if results:
                steps, seconds = steps + results[-1].steps, seconds + results[-1].seconds
            file.write_bytes(
                serialize(RoundResult(number, steps, seconds, data.score(winner["weights"])))
            )
        results.append(deserialize(file.read_bytes(), RoundResult))
    return results
