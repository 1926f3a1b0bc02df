"""The forecaster as its callers see it: `Model.fit`, `Model.predict`, and its stored form."""

import datetime as dt
from typing import Self

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.serialization import Value, deserialize, serialize
from cabcast.core.wording import advise, command, option
from cabcast.engine import Engine
from cabcast.filesystem import Location
from cabcast.forecasting.assumptions import log_assumptions
from cabcast.forecasting.effects.adjustment import learn_adjustment
from cabcast.forecasting.features.timeline import build_city_timeline
from cabcast.forecasting.forecast import Forecast
from cabcast.forecasting.gaussian_process.factor import factorise
from cabcast.forecasting.intervals import calibrate_intervals
from cabcast.forecasting.metrics import Scores
from cabcast.forecasting.predictor import ModelParameters, Predictor, ZoneBlock
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.training import train_daily

_SIGNATURE = b"cabcast model 1\n"

_OLD_DATA_DAYS = 365


class Model(ModelParameters, frozen=True):
    @classmethod
    def fit(
        cls, history: History, settings: TrainingSettings, engine: Engine, checkpoints: Location
    ) -> Self:
        """Train up to the end of `history`."""
        run = train_daily(history, settings, engine, checkpoints)
        learnt = run.training_set
        with threadpool_limits(1):
            intervals = calibrate_intervals(learnt, run.weights)
        return cls(
            settings=settings,
            trained_until=learnt.history.days[-1].item(),
            zones=learnt.history.zones,
            normals=learnt.normals,
            hyperparameters=learnt.hyperparameters,
            scaler=learnt.scaler,
            weights=run.final_weights,
            intervals=intervals,
            rounds=run.rounds,
            fingerprint=run.fingerprint,
        )

    def predict(
        self, history: History, origins: np.ndarray, days: np.ndarray, learn_until: int
    ) -> Forecast:
        """Forecast each of `days` from the demand up to its origin. Days are numbered from 0.

        The effects of events and covariates, and the hours' shapes, are learnt up to `learn_until`.
        """
        history = history.until(history.days[max(origins.max(), learn_until)])
        known, length = origins.max() + 1, max(days.max(), learn_until) + 1
        adjustment = learn_adjustment(history.until(history.days[learn_until]), length)
        ordinary = adjustment.remove(history.until(history.days[known - 1]))
        city = build_city_timeline(ordinary, self.normals, length - known, self.scaler.known_days)
        factor = (
            factorise(city, self.hyperparameters, origins, days) if self.hyperparameters else None
        )
        block = ZoneBlock(city, factor, np.arange(len(history.zones)))
        return Forecast(Predictor(self, history, origins, days, adjustment, block))

    def predict_ahead(self, history: History, start: dt.date, days: int) -> Forecast:
        """Forecast `days` days from `start` with the demand before it, and log the assumptions."""
        if days < 1:
            raise CabcastError(f"{option('days')} must be at least 1, not {days}.")
        first = (start - history.days[0].item()).days
        known = np.flatnonzero(history.is_known[: max(first, 0)])
        if not len(known):
            raise CabcastError(
                f"There is no {history.service} demand before {start} to forecast from. Choose a "
                f"later {option('start')}."
            )
        origin = int(known[-1])
        if (lead := first + days - 1 - origin) > MAX_FORECAST_DAYS:
            raise CabcastError(
                f"That reaches {lead:,} days past the demand, which ends on "
                f"{history.days[origin]}, and the limit is {MAX_FORECAST_DAYS:,}. Ingest newer "
                f"demand, or change {option('start')} or {option('days')}."
            )
        forecast = self.predict(history, np.full(days, origin), first + np.arange(days), origin)
        log_assumptions(forecast.predictor)
        return forecast

    @property
    def held_out(self) -> Scores:
        """Its scores four days ahead on the held-out weeks, before it learnt from those too."""
        return self.rounds[-1].held_out

    def to_bytes(self) -> bytes:
        return _SIGNATURE + serialize(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return read_model(content, _SIGNATURE, cls)


def read_model(content: bytes, signature: bytes, kind: type[Value]) -> Value:
    way_out = f"Make a new one {advise('with train', 'with ' + command('train'))}."
    if not content.startswith(signature):
        raise CabcastError(f"This version of cabcast cannot read the stored model. {way_out}")
    try:
        return deserialize(content.removeprefix(signature), kind)
    except msgspec.DecodeError as error:
        raise CabcastError(f"The stored model is damaged. {way_out}") from error


def choose_start(history: History, today: dt.date) -> dt.date:
    """Today, or the day after the data if that is later or the data is over a year old."""
    last_known = find_last_known_day(history)
    is_current = 0 < (today - last_known).days <= _OLD_DATA_DAYS
    return today if is_current else last_known + dt.timedelta(1)


def find_last_known_day(history: History) -> dt.date:
    known = history.known_days
    if not len(known):
        later = advise("later start", f", or choose a later {option('start')}")
        raise CabcastError(
            f"{history.service} has no whole day of demand to forecast from. Ingest more "
            f"days{later}."
        )
    return known[-1].item()
