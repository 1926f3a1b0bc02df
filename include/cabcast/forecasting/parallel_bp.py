"""Parallel back-propagation as a round of MapReduce (after Meng and Yu).

Map: each worker loads the last round's winner, trains on its own random share of the rows,
overwrites its checkpoint, and emits its parameters with their error.
Reduce: the candidate with the lowest error wins, and is stored for the next round. The other rules
store the candidates' average, or all of them.

Errors are measured on held-out weeks. In the last round each worker also makes a final copy that
goes on to learn from those weeks.

The daily network and the intraday one differ only in their `TrainingData`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator, default_rng

from cabcast.core.serialization import Arrays, deserialize, serialize
from cabcast.engine.job import Job, Record
from cabcast.filesystem import Location, locate
from cabcast.forecasting.metrics import Scores
from cabcast.forecasting.network.backprop import GroupedNetwork
from cabcast.forecasting.settings import TrainingSettings

KEY = "candidates"


class TrainingData(Protocol):
    def build_network(self) -> GroupedNetwork: ...

    def teach(self, network: Any, settings: TrainingSettings, stage: int, rng: Generator) -> int:
        """Train on a random share of the rows, and return the number of steps.

        A stage is a round's number. The stage after the last round includes the held-out weeks.
        """

    def score(self, weights: np.ndarray) -> Scores:
        """On the held-out weeks. `weights` is networks × parameters."""


@dataclass(frozen=True)
class TrainingRound:
    folder: str
    kind: str  # the class of its TrainingData, as module:name
    settings: TrainingSettings
    number: int  # from 1

    @property
    def training_set_file(self) -> Location:
        return locate(self.folder) / "training-set.msgpack"


@lru_cache(maxsize=1)  # the URL holds a fingerprint of the content
def read_training_data(url: str, kind: str) -> TrainingData:
    return deserialize(locate(url).read_bytes(), resolve_name(kind))


def locate_winner(folder: Location, number: int) -> Location:
    return folder / f"round-{number}-winner.msgpack"


def read_winner(folder: Location, number: int) -> Arrays:
    return deserialize(locate_winner(folder, number).read_bytes(), Arrays)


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

    training_set = read_training_data(str(this.training_set_file), this.kind)
    network = training_set.build_network()
    _load_last_winner(this, worker, network)

    def learn(stage: int) -> int:
        rng = default_rng([this.settings.seed, worker, stage])
        return training_set.teach(network, this.settings, stage, rng)

    steps = learn(this.number)
    weights = network.parameters.values.copy()
    candidate = {
        "round": np.array(this.number),
        "steps": np.array(steps),
        "weights": weights,
        "error": np.array(training_set.score(weights[None]).mae),
    }
    if this.number == this.settings.rounds:
        candidate["steps"] += learn(this.number + 1)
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
    locate_winner(locate(this.folder), this.number).write_bytes(serialize(winner))
    return Record(KEY, winner)


def _load_last_winner(this: TrainingRound, worker: int, network: GroupedNetwork) -> None:
    """In an ensemble each worker carries on with a network of its own."""
    member = worker if this.settings.combine == "ensemble" else 0
    if this.number == 1:
        network.randomise(default_rng([this.settings.seed, member]))
    else:
        network.load(read_winner(locate(this.folder), this.number - 1)["weights"][member])
