"""Parallel back-propagation as a round of MapReduce (after Meng and Yu).

Map: each worker loads the last round's winner, trains on its own random share of the rows,
overwrites its checkpoint, and emits its parameters with their error.
Reduce: the candidate with the lowest error wins, and is stored for the next round. The other rules
store the candidates' average, or all of them.

Errors are measured on held-out weeks. In the last round each worker also makes a final copy that
goes on to learn from those weeks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cabcast.files import Location, locate
from cabcast.files.arrays import Arrays, pack_arrays, unpack_arrays
from cabcast.jobs.job import Job, Record
from cabcast.model.forecaster import Forecaster
from cabcast.model.held_out import score_held_out
from cabcast.model.sampling import draw_rows
from cabcast.model.settings import TrainingSettings
from cabcast.model.training_set import TrainingSet, read_training_set

KEY = "candidates"


@dataclass(frozen=True)
class Round:
    folder: str
    settings: TrainingSettings
    number: int  # from 1

    @property
    def training_set_file(self) -> Location:
        return locate(self.folder) / "training-set.msgpack"

    @property
    def winner_file(self) -> Location:
        return locate(self.folder) / f"round-{self.number}-winner.npz"


def plan_job(this: Round) -> Job[Round, int]:
    name = f"Training round {this.number} of {this.settings.rounds}"
    workers = list(range(this.settings.workers))
    return Job(name, this, workers, map=train_worker, reduce=choose_winner)


def train_worker(this: Round, worker: int) -> Record:
    checkpoint = locate(this.folder) / f"worker-{worker}.npz"
    if checkpoint.exists():
        candidate = unpack_arrays(checkpoint.read_bytes())
        if candidate["round"] == this.number:
            return Record(KEY, candidate)

    training_set = read_training_set(str(this.training_set_file))
    network = _load_last_winner(this, worker, training_set)
    steps = _learn(network, training_set, this, worker)
    weights = network.parameters.values.copy()
    candidate = {
        "round": np.array(this.number),
        "steps": np.array(steps),
        "weights": weights,
        "error": np.array(score_held_out(training_set, weights[None]).mae),
    }
    if this.number == this.settings.rounds:
        candidate["steps"] += _learn(network, training_set, this, worker, with_held_out=True)
        candidate["final_weights"] = network.parameters.values
    checkpoint.write_bytes(pack_arrays(candidate))
    return Record(KEY, candidate)


def choose_winner(this: Round, records: Sequence[Record]) -> Record:
    candidates = [record.arrays for record in records]
    if this.settings.combine == "best":
        candidates = [min(candidates, key=lambda candidate: float(candidate["error"]))]
    winner: Arrays = {"steps": candidates[0]["steps"]}
    for name in candidates[0].keys() & {"weights", "final_weights"}:
        winner[name] = np.stack([candidate[name] for candidate in candidates])
        if this.settings.combine == "average":
            winner[name] = winner[name].mean(axis=0, keepdims=True)
    this.winner_file.write_bytes(pack_arrays(winner))
    return Record(KEY, winner)


def _load_last_winner(this: Round, worker: int, training_set: TrainingSet) -> Forecaster:
    """In an ensemble each worker carries on with a network of its own."""
    member = worker if this.settings.combine == "ensemble" else 0
    network = Forecaster(training_set.encoding, len(training_set.history.zones))
    if this.number == 1:
        network.randomise(np.random.default_rng([this.settings.seed, member]))
    else:
        stored = replace(this, number=this.number - 1).winner_file.read_bytes()
        network.parameters.values[:] = unpack_arrays(stored)["weights"][member]
    return network


def _learn(
    network: Forecaster,
    training_set: TrainingSet,
    this: Round,
    worker: int,
    with_held_out: bool = False,
) -> int:
    stage = this.number + with_held_out
    rng = np.random.default_rng([this.settings.seed, worker, stage])
    rows = draw_rows(training_set.timeline, this.settings.sample, rng, with_held_out)
    return network.learn(training_set.make_examples(rows), stage, rng)
