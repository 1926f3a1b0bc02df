"""`fit` and `load`: a model that can be held, saved, served and explained, with no store."""

import datetime as dt
import os
from collections.abc import Sequence
from typing import Any

import pandas as pd

from cabcast.api.wording import Frames, publish
from cabcast.core.dates import DateLike, parse_date
from cabcast.core.trips import PICKUPS
from cabcast.core.wording import speaking
from cabcast.forecasting.settings import TrainingSettings as Settings
from cabcast.ingestion.frames.reading import describe_frame
from cabcast.planning.fitted import Fitted
from cabcast.planning.outlook import DEFAULT_DAYS, Request, Zones, as_list
from cabcast.tables import ReadOptions, TableSource


class Forecaster:
    """A trained model with the data that it was fitted on. `cabcast.fit` makes one."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    def __repr__(self) -> str:
        zones = len(self._fitted.model.zones)
        return f"<cabcast.Forecaster of {zones:,} series, trained until {self.trained_until}>"

    @property
    def trained_until(self) -> dt.date:
        return self._fitted.model.trained_until

    @publish
    def predict(
        self,
        frame: Any = None,
        *,
        start: DateLike | None = None,
        days: int = DEFAULT_DAYS,
        every: str | None = None,
        total: bool = False,
        in_zone: Zones = None,
        quantiles: float | Sequence[float] = (),
        scenario: "TableSource | Sequence[TableSource]" = (),
        by: "TableSource | None" = None,
        shifts: str | Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """The days after its data, or after a newer `frame`, with no training.

        The arguments are those of `cabcast.forecast`. The columns have the frame's own names.
        """
        request = Request(days, every, total, as_list(in_zone), as_list(quantiles), by, shifts)
        with speaking(Frames):
            fitted = self._fitted.update(frame)
            return fitted.rename(fitted.answer(parse_date(start), request, as_list(scenario)))

    @publish
    def explain(
        self,
        frame: Any = None,
        *,
        start: DateLike | None = None,
        days: int = DEFAULT_DAYS,
        every: str | None = None,
        total: bool = False,
        in_zone: Zones = None,
        scenario: "TableSource | Sequence[TableSource]" = (),
        by: "TableSource | None" = None,
        shifts: str | Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Each `mean` of `predict`, as the `pickups` of the parts that add up to it."""
        request = Request(days, every, total, as_list(in_zone), [], by, shifts)
        with speaking(Frames):
            fitted = self._fitted.update(frame)
            table = fitted.answer(parse_date(start), request, as_list(scenario), explains=True)
        return fitted.rename(table)

    @publish
    def save(self, path: str | os.PathLike[str]) -> None:
        """As one file, with no pickle, which this and every later release can load."""
        self._fitted.save(path)


def fit(
    frame: Any,
    *,
    holidays: "str | TableSource | None" = None,
    timezone: str | None = None,
    options: ReadOptions | None = None,
    measure: str = PICKUPS,
    service: str | None = None,
    model: str = Settings.model,
    workers: int = Settings.workers,
    rounds: int = Settings.rounds,
    sample: float = Settings.sample,
    combine: str = Settings.combine,
    seed: int = Settings.seed,
    engine: str | None = None,
) -> Forecaster:
    """Train on `unique_id`, `ds` and `y`, on a lone `ds` and `y`, or on any trips or counts.

    Further columns are covariates. `holidays` is a region such as "US-NY", or a table of days.
    """
    settings = Settings(workers, rounds, sample, combine, seed, model)
    with speaking(Frames):
        told = describe_frame(options, timezone, holidays, service, measure)
        return Forecaster(Fitted.fit(frame, told, settings, engine))


def load(path: str | os.PathLike[str]) -> Forecaster:
    """The model that `Forecaster.save` wrote."""
    return Forecaster(Fitted.load(path))
