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
        ranges = {"workers": (1, MAX_WORKERS), "rounds": (1, MAX_ROUNDS), "seed": (0, 2**63 - 1)}
        for name, (least, most) in ranges.items():
            if not least <= (given := getattr(self, name)) <= most:
                raise CabcastError(f"{option(name)} must be from {least} to {most}, not {given}.")
        for name, choices in {"combine": COMBINE_RULES, "model": MODEL_KINDS}.items():
            if (given := getattr(self, name)) not in choices:
                raise CabcastError(
                    f"{option(name)} must be one of {', '.join(choices)}, not {given!r}."
                )
        if not 0 < self.sample <= 1:
            raise CabcastError(
                f"{option('sample')} is a share above 0 and at most 1, such as 0.35, not "
                f"{self.sample}."
            )
