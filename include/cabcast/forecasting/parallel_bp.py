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

from cabcast.core.serialization import Arrays, deserialize, serialize
from cabcast.engine.job import Job, Record
from cabcast.filesystem import Location, locate
from cabcast.forecasting.network.held_out import score_held_out
from cabcast.forecasting.network.residual import ResidualNetwork
from cabcast.forecasting.network.sampling import draw_rows
from cabcast.forecasting.network.training_set import TrainingSet, read_training_set
from cabcast.forecasting.settings import TrainingSettings

KEY = "candidates"


@dataclass(frozen=True)
class TrainingRound:
    folder: str
    settings: TrainingSettings
    number: int  # from 1

    @property
    def training_set_file(self) -> Location:
        return locate(self.folder) / "training-set.msgpack"

    @property
    def winner_file(self) -> Location:
        return locate(self.folder) / f"round-{self.number}-winner.msgpack"


def plan_job(this: TrainingRound) -> Job[TrainingRound, int]:
    name = f"Training round {this.number} of {this.settings.rounds}"
    workers = list(range(this.settings.workers))
    return Job(name, this, workers, map=train_worker, reduce=choose_winner)


def train_worker(this: TrainingRound, worker: int) -> Record:
    checkpoint = locate(this.folder) / f"worker-{worker}.msgpack"
    if checkpoint.exists():
        candidate = deserialize(checkpoint.read_bytes(), Arrays)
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
    checkpoint.write_bytes(serialize(candidate))
    return Record(KEY, candidate)


def choose_winner(this: TrainingRound, records: Sequence[Record]) -> Record:
    candidates = [record.arrays for record in records]
    if this.settings.combine == "best":
        candidates = [min(candidates, key=lambda candidate: float(candidate["error"]))]
    winner: Arrays = {"steps": candidates[0]["steps"]}
    for name in candidates[0].keys() & {"weights", "final_weights"}:
        winner[name] = np.stack([candidate[name] for candidate in candidates])
        if this.settings.combine == "average":
            winner[name] = winner[name].mean(axis=0, keepdims=True)
    this.winner_file.write_bytes(serialize(winner))
    return Record(KEY, winner)


def _load_last_winner(
    this: TrainingRound, worker: int, training_set: TrainingSet
) -> ResidualNetwork:
    """In an ensemble each worker carries on with a network of its own."""
    member = worker if this.settings.combine == "ensemble" else 0
    network = ResidualNetwork(training_set.scaler, len(training_set.history.zones))
    if this.number == 1:
        network.randomise(np.random.default_rng([this.settings.seed, member]))
    else:
        stored = replace(this, number=this.number - 1).winner_file.read_bytes()
        network.parameters.values[:] = deserialize(stored, Arrays)["weights"][member]
    return network


def _learn(
    network: ResidualNetwork,
    training_set: TrainingSet,
    this: TrainingRound,
    worker: int,
    with_held_out: bool = False,
) -> int:
    stage = this.number + with_held_out
    rng = np.random.default_rng([this.settings.seed, worker, stage])
    rows = draw_rows(training_set.timeline, this.settings.sample, rng, with_held_out)
    return network.learn(training_set.make_examples(rows), stage, rng)
