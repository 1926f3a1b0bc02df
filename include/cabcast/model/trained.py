"""A trained model, and its stored form."""

import datetime as dt
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from cabcast.errors import CabcastError
from cabcast.model.archive import pack, unpack
from cabcast.model.bands import Bands
from cabcast.model.features.covariance import Weights
from cabcast.model.features.encoding import Encoding
from cabcast.model.scores import Scores
from cabcast.model.settings import TrainingSettings

FORMAT_VERSION = 1
_SIGNATURE = b"cabcast model %d\n" % FORMAT_VERSION


@dataclass(frozen=True)
class RoundResult:
    """A worker's steps and the wall time, both up to the end of this round, and the scores of the
    round's winner on the held-out weeks."""

    round: int
    steps: int
    seconds: float
    held_out: Scores


@dataclass(frozen=True, eq=False)
class Model:
    settings: TrainingSettings
    trained_until: dt.date
    zones: tuple[str, ...]
    normals: np.ndarray  # of the weather
    pattern_weights: Weights  # of the baseline
    encoding: Encoding
    weights: np.ndarray  # networks × parameters
    bands: Bands
    rounds: tuple[RoundResult, ...]
    fingerprint: str  # of its data and settings; also the name of its folder of checkpoints

    @property
    def held_out(self) -> Scores:
        """Its scores four days ahead on the weeks kept back, before it learnt from those too."""
        return self.rounds[-1].held_out

    def to_bytes(self) -> bytes:
        return _SIGNATURE + pack(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        way_out = "Make a new one with `cabcast train`."
        if not content.startswith(_SIGNATURE):
            raise CabcastError(f"This version of cabcast cannot read the stored model. {way_out}")
        try:
            return unpack(content.removeprefix(_SIGNATURE), cls)
        except msgspec.DecodeError as error:
            raise CabcastError(f"The stored model is damaged. {way_out}") from error
