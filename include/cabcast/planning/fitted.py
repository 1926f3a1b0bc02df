"""A model together with a DataFrame's data, and the file that they are saved in."""

import datetime as dt
import logging
import os
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, STEP_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.serialization import deserialize, serialize
from cabcast.core.trips import PICKUPS
from cabcast.core.wording import option
from cabcast.engine import choose_engine
from cabcast.filesystem import locate
from cabcast.forecasting.forecast import STEPS, name_zones
from cabcast.forecasting.intraday.model import IntradayModel
from cabcast.forecasting.intraday.registry import (
    IntradayPredictor,
    LatestSteps,
    check_steps,
    parse_intraday_step,
    recall_steps,
)
from cabcast.forecasting.intraday.training_set import TooFewDaysError
from cabcast.forecasting.model import Model, find_last_known_day
from cabcast.forecasting.settings import TrainingSettings
from cabcast.ingestion.frames.joining import join_data
from cabcast.ingestion.frames.panel import SeriesLabels
from cabcast.ingestion.frames.reading import FrameData, FrameOptions, read_frame
from cabcast.ingestion.scenario import apply_scenario
from cabcast.planning.outlook import Outlook, Request
from cabcast.store import Store
from cabcast.store.dataset import Dataset
from cabcast.store.demand import describe_step
from cabcast.store.history import TooManyStepsError
from cabcast.tables import ReadOptions, TableSource

log = logging.getLogger(__name__)

FILE_FORMAT = 1
_SIGNATURE = b"cabcast forecaster"


@dataclass
class Fitted:
    """Its fields, and those of their types, are the saved file's format."""

    model: Model
    told: FrameOptions
    frame: FrameData
    intraday: IntradayModel | None = None  # trained when it is first needed

    @classmethod
    def fit(
        cls, frame: Any, told: FrameOptions, settings: TrainingSettings, engine: str | None = None
    ) -> Self:
        found, runner = read_frame(frame, told), choose_engine(engine or "local", Store().root)
        with runner.scratch() as checkpoints:
            return cls(Model.fit(found.pickups, settings, runner, checkpoints), told, found)

    def update(self, frame: Any) -> "Fitted":
        """With a newer frame's series. The days before that frame's first stay as they were."""
        if frame is None:
            return self
        return replace(self, frame=join_data(self.frame, read_frame(frame, self.told)))

    def answer(
        self,
        start: dt.date | None,
        request: Request,
        scenario: list[TableSource],
        explains: bool = False,
    ) -> pd.DataFrame:
        """The forecast or its explanation: by default from the data's end, and in its own step."""
        data, labels = self.frame.data, self.frame.labels
        request = adapt_request(replace(request, options=self.told.options), labels)
        options = request.options
        if (step := request.step_seconds) and (not data.fine or step % data.fine.step_seconds):
            raise CabcastError(
                f"{option('every', request.every)} needs a DataFrame in steps of "
                f"{describe_step(step)}, or less."
            )
        history = apply_scenario(data.history, scenario, options, data.names_by_id, data.timezone)
        first = start or find_last_known_day(history) + dt.timedelta(1)
        if first <= self.model.trained_until:
            log.warning(
                "The model has learnt from the days from %s on, which flatters its forecast of "
                "them. `cabcast.validate` forecasts the past fairly.",
                first,
            )
        _warn_of_blanks(history, first, request.days)
        # A frame of hours that stops during a day goes on from its last hour, for as many days.
        window = None
        if labels and request.period == "hour" and request.days > 0 and not start:
            last = pd.Timestamp(labels.last_time.item())
            if last.date() >= first:
                window = last, last + pd.Timedelta(days=request.days)
                request = replace(request, days=(window[1].date() - first).days + 1)
        outlook = Outlook(self.model, replace(data, history=history), first, request, self._latest)
        table = outlook.explain() if explains else outlook.forecast()
        if window:
            table = table[table["time"].between(*window, inclusive="right")]
        return labels.relabel(table) if labels else table

    def nowcast(self, every: str | None, steps: int | None) -> pd.DataFrame:
        data, labels = self.frame.data, self.frame.labels
        frame = replace(self.frame, data=replace(data, fine=choose_steps(data, every)))
        predictor = replace(self, frame=frame).load_intraday()
        table = name_zones(predictor.tabulate(steps, data.timezone), data.names_by_id)
        return labels.relabel(table) if labels else table

    def rename(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the frame's own names for its columns."""
        names = {old: new for old, new in self.frame.columns.items() if new not in table}
        return table.rename(columns=names)

    def load_intraday(self) -> IntradayPredictor:
        history, fine = self.frame.data.history, choose_steps(self.frame.data)
        if not self.intraday:
            with (runner := choose_engine("local", Store().root)).scratch() as checkpoints:
                learnt = recall_steps(history, fine, is_trained=False).drop_unfinished_day()
                self.intraday = IntradayModel.fit(self.model, history, learnt, runner, checkpoints)
        return IntradayPredictor(self.model, self.intraday, history, recall_steps(history, fine))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Its first line has the format's number, and the size and checksum of the rest."""
        try:
            if self._latest:
                self.load_intraday()  # so that a loaded model never has to train
        except (TooFewDaysError, TooManyStepsError) as error:
            log.info("%s", error)
        content = serialize(self)
        packed = pa.compress(content, "zstd", asbytes=True)
        line = f" {FILE_FORMAT} {len(content)} {xxhash.xxh3_64_hexdigest(packed)}\n"
        locate(path).write_bytes(_SIGNATURE + line.encode() + packed)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        if not (file := locate(path)).exists() or file.is_folder():
            raise CabcastError(f"There is no file {path}. Give one that `save` wrote.")
        line, _, packed = file.read_bytes().partition(b"\n")
        version, *facts = line.removeprefix(_SIGNATURE).split() or [b""]
        if not (line.startswith(_SIGNATURE) and version.isdigit()):
            raise CabcastError(f"{path} is no saved model. Give a file that `save` wrote.")
        if int(version) > FILE_FORMAT:
            raise CabcastError(
                f"{path} has format {int(version)}, and this cabcast reads up to format "
                f"{FILE_FORMAT}. Upgrade cabcast to load it."
            )
        try:
            if facts[1:] == [xxhash.xxh3_64_hexdigest(packed).encode()]:
                return deserialize(pa.decompress(packed, int(facts[0]), "zstd", True), cls)
        except (msgspec.DecodeError, ValueError, OSError):
            pass
        raise CabcastError(f"{path} is damaged. Copy it again, or fit and save a new model.")

    @property
    def _latest(self) -> LatestSteps | None:
        if not (fine := self.frame.data.fine) or self.told.measure != PICKUPS:
            return None
        return LatestSteps(fine.end, self.load_intraday)


def adapt_request(
    request: Request, labels: SeriesLabels | None, keeps_step: bool = True
) -> Request:
    """Put the request in a frame's terms. With a `ds` column, the default step is its own."""
    own = request.options or ReadOptions()
    # The options that name the frame's columns do not apply to a scenario or a table of areas.
    options = ReadOptions(date_order=own.date_order, decimal=own.decimal, units=own.units)
    if not labels:
        return replace(request, options=options)
    if keeps_step and not (request.every or request.shifts):
        request = replace(request, every=_name_step(labels.step_seconds))
    by: Any = labels.name_zones(request.by)
    return replace(request, in_zone=labels.find_zones(request.in_zone), by=by, options=options)


def choose_steps(data: Dataset, every: str | None = None) -> FineDemand:
    """The demand in steps of `every`, by default the finest that it has."""
    step = parse_intraday_step(every) if every else None
    if not data.fine or (step or 0) % data.fine.step_seconds:
        longest = describe_step(step or HOUR_SECONDS)
        raise CabcastError(f"The next hours need a DataFrame with steps of {longest}, or less.")
    check_steps(data.history, step or data.fine.step_seconds)
    return data.fine.coarsen(step) if step else data.fine


def _name_step(seconds: int) -> str:
    if seconds >= DAY_SECONDS - HOUR_SECONDS:
        return "day"
    names = {STEP_SECONDS[name]: name for name in (*STEPS, "hour")}
    if seconds not in names:
        longer = [name for step, name in names.items() if step % seconds == 0] + ["day"]
        raise CabcastError(
            f"The rows come every {describe_step(seconds)}, and a forecast does not. Have them "
            f"added up, with {' or '.join(option('every', name) for name in longer)}."
        )
    return names[seconds]


def _warn_of_blanks(history: History, start: dt.date, days: int) -> None:
    dates = np.datetime64(start) + np.arange(min(days, MAX_FORECAST_DAYS)).astype("m8[D]")
    for covariate in history.covariates:
        if blank := np.isnan(covariate.align(dates, history.zones)).all(axis=1).sum():
            log.warning(
                "%r has no value on %d of the %d days ahead, so its past stands in. Give its "
                "future in rows with a blank count, or drop the column.",
                *(covariate.name, blank, days),
            )
