"""All that training has learnt."""

import datetime as dt

import msgspec
import numpy as np

from cabcast.forecasting.gaussian_process.kernels import Hyperparameters
from cabcast.forecasting.intervals import Intervals
from cabcast.forecasting.network.encoding import InputScaler
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.training import RoundResult

_STORED_NAMES = {"hyperparameters": "pattern_weights", "scaler": "encoding", "intervals": "bands"}


class ModelParameters(msgspec.Struct, frozen=True, eq=False, rename=_STORED_NAMES):
    settings: TrainingSettings
    trained_until: dt.date
    zones: tuple[str, ...]
    normals: np.ndarray  # of the weather
    hyperparameters: Hyperparameters  # none for a network alone
    scaler: InputScaler
    weights: np.ndarray  # networks × parameters; no network for the process alone
    intervals: Intervals
    rounds: tuple[RoundResult, ...]
    fingerprint: str  # of its data and settings; also the name of its folder of checkpoints
