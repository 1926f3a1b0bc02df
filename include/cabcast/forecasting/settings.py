"""What a user may choose about training."""

from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option

MODEL_KINDS = ("hybrid", "gp", "network")
COMBINE_RULES = ("best", "average", "ensemble")
INTRADAY_STEPS = ("15min", "30min", "hour")
MAX_WORKERS = 256
MAX_ROUNDS = 1000
MIN_TRAINING_DAYS = 14


@dataclass(frozen=True)
class TrainingSettings:
    """In each round, each worker trains on its own `sample` of the rows.

    `combine` says what a round hands on: the `best` worker's network, the `average` of their
    parameters, or every worker's own network, as an `ensemble` whose outputs are averaged.

    `model` is the Gaussian process with a network that corrects it (`hybrid`), the process alone
    (`gp`), or the paper's `network` alone.
    """

    workers: int = 4
    rounds: int = 3
    sample: float = 0.35
    combine: str = "best"
    seed: int = 0
    model: str = "hybrid"

    def __post_init__(self) -> None:
        if not 1 <= self.workers <= MAX_WORKERS:
            raise CabcastError(
                f"{option('workers')} must be from 1 to {MAX_WORKERS}, not {self.workers}."
            )
        if not 1 <= self.rounds <= MAX_ROUNDS:
            raise CabcastError(
                f"{option('rounds')} must be from 1 to {MAX_ROUNDS}, not {self.rounds}."
            )
        if not 0 < self.sample <= 1:
            raise CabcastError(
                f"{option('sample')} is a share above 0 and at most 1, such as 0.35, not "
                f"{self.sample}."
            )
        if self.combine not in COMBINE_RULES:
            raise CabcastError(
                f"{option('combine')} must be one of {', '.join(COMBINE_RULES)}, not "
                f"{self.combine!r}."
            )
        if not 0 <= self.seed < 2**63:
            raise CabcastError(f"{option('seed')} must be from 0 to {2**63 - 1}, not {self.seed}.")
        if self.model not in MODEL_KINDS:
            raise CabcastError(
                f"{option('model')} must be one of {', '.join(MODEL_KINDS)}, not {self.model!r}."
            )
