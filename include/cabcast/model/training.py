"""Runs the rounds of training, and resumes them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import xxhash
from threadpoolctl import threadpool_limits

from cabcast.errors import CabcastError
from cabcast.files import Location, locate
from cabcast.files.arrays import unpack_arrays
from cabcast.history import History
from cabcast.jobs import Engine
from cabcast.model.archive import pack, unpack
from cabcast.model.bands import learn_bands
from cabcast.model.held_out import score_held_out
from cabcast.model.rounds import KEY, Round, plan_job
from cabcast.model.settings import TrainingSettings
from cabcast.model.trained import FORMAT_VERSION, Model, RoundResult
from cabcast.model.training_set import (
    TrainingSet,
    keep_what_is_learnt,
    prepare_training_set,
    read_training_set,
)
from cabcast.progress import track


def train(
    history: History, settings: TrainingSettings, engine: Engine, checkpoints: Location
) -> Model:
    """Train up to the end of `history`, reusing rounds done for the same data and settings."""
    with _prepare(history, settings, checkpoints, settings.rounds) as (training_set, last):
        results = _run_up_to(last, training_set, engine)
        winner = unpack_arrays(last.winner_file.read_bytes())
        return Model(
            settings=settings,
            trained_until=training_set.history.days[-1].item(),
            zones=training_set.history.zones,
            normals=training_set.normals,
            pattern_weights=training_set.pattern_weights,
            encoding=training_set.encoding,
            weights=winner["final_weights"],
            bands=learn_bands(training_set, winner["weights"]),
            rounds=tuple(results),
            fingerprint=locate(last.folder).name,
        )


def train_round(
    history: History, settings: TrainingSettings, engine: Engine, checkpoints: Location, number: int
) -> RoundResult:
    """Run one round, counted from 1, after any earlier one that this data has yet to go through."""
    if not 1 <= number <= settings.rounds:
        raise CabcastError(f"There is no round {number}: they run from 1 to {settings.rounds}.")
    with _prepare(history, settings, checkpoints, number) as (training_set, this):
        return _run_up_to(this, training_set, engine)[-1]


@contextmanager
def _prepare(
    history: History, settings: TrainingSettings, checkpoints: Location, number: int
) -> Iterator[tuple[TrainingSet, Round]]:
    # One BLAS thread keeps the sums in one order, so the model never depends on the cores.
    with threadpool_limits(1):
        history = keep_what_is_learnt(history)
        fingerprint = xxhash.xxh3_128_hexdigest(pack((FORMAT_VERSION, settings, history)))
        this = Round(str(checkpoints / fingerprint), settings, number)
        if not this.training_set_file.exists():
            this.training_set_file.write_bytes(pack(prepare_training_set(history)))
        try:
            yield read_training_set(str(this.training_set_file)), this
        finally:
            read_training_set.cache_clear()


def _run_up_to(last: Round, training_set: TrainingSet, engine: Engine) -> list[RoundResult]:
    results: list[RoundResult] = []
    for number in track(range(1, last.number + 1), "Training", last.number):
        file = locate(last.folder) / f"round-{number}-result.msgpack"
        if file.exists():
            results.append(unpack(file.read_bytes(), RoundResult))
            continue
        started = time.perf_counter()
        winner = engine.run(plan_job(replace(last, number=number)))[KEY].arrays
        steps, seconds = int(winner["steps"]), time.perf_counter() - started
        if results:
            steps, seconds = steps + results[-1].steps, seconds + results[-1].seconds
        scores = score_held_out(training_set, winner["weights"])
        results.append(RoundResult(number, steps, seconds, scores))
        file.write_bytes(pack(results[-1]))
    return results
