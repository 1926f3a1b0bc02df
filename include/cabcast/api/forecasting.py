"""`forecast` and `explain`, and `fit` and `load` for a model that needs no store.

The readers of a DataFrame are imported late, since a store's forecast does not need them.
"""

import datetime as dt
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from cabcast.api.wording import Frames, publish, refuse_for_store
from cabcast.core.dates import DateLike, parse_date
from cabcast.core.trips import PICKUPS
from cabcast.core.wording import speaking
from cabcast.forecasting.settings import TrainingSettings as Settings
from cabcast.forecasting.track_record.issuing import keep_forecast, warn_of_hindsight
from cabcast.planning.outlook import DEFAULT_DAYS, Request, Zones, as_list
from cabcast.planning.stored import open_outlook
from cabcast.store import StoreLike, open_store
from cabcast.store.store import is_frame
from cabcast.tables import ReadOptions, TableSource

if TYPE_CHECKING:
    from cabcast.planning.fitted import Fitted


def forecast(
    store: "StoreLike | pd.DataFrame" = None,
    *,
    service: str | None = None,
    start: DateLike | None = None,
    days: int = DEFAULT_DAYS,
    every: str | None = None,
    total: bool = False,
    in_zone: Zones = None,
    quantiles: float | Sequence[float] = (),
    scenario: "TableSource | Sequence[TableSource]" = (),
    options: ReadOptions | None = None,
    by: "TableSource | None" = None,
    shifts: str | Sequence[str] | None = None,
    measure: str = PICKUPS,
    holidays: "str | TableSource | None" = None,
    timezone: str | None = None,
    model: str = Settings.model,
    workers: int = Settings.workers,
    rounds: int = Settings.rounds,
    sample: float = Settings.sample,
    combine: str = Settings.combine,
    seed: int = Settings.seed,
    engine: str | None = None,
) -> pd.DataFrame:
    """Pickups with 80% and 95% bands, from the current model and the newest demand.

    `in_zone` picks zones by id or name. `scenario` is weather, events or covariates, read with
    `options` and laid over the store's for this forecast alone. `by` ("borough", or a table of
    zone and area) and `shifts` ("06-14,14-22,22-06") add up. `measure` may also be dropoffs,
    revenue, cab-hours, requests, unserved or cancelled. Pickups and requests use the bookings on
    hand, and by hour or shift they follow an unfinished day's demand too.
    With no scenario, the zones' daily pickups behind the table are kept for `scores`.

    With a DataFrame in place of the store it is `fit`, which takes the arguments from `holidays`
    on, and then `predict`. Nothing is left on disk.
    """
    request = Request(days, every, total, as_list(in_zone), as_list(quantiles), by, shifts, options)
    settings = Settings(workers, rounds, sample, combine, seed, model)
    if is_frame(store):
        fitted = _fit(store, settings, engine, options, timezone, holidays, service, measure)
        with speaking(Frames):
            return fitted.answer(parse_date(start), request, as_list(scenario))
    refuse_for_store(settings, holidays=holidays, timezone=timezone, engine=engine)
    store = open_store(store)
    service, layers = store.choose_service(service), as_list(scenario)
    outlook, model_id = open_outlook(store, service, parse_date(start), request, measure, layers)
    if measure == PICKUPS and not layers:  # before the table, which may take most of the memory
        keep_forecast(store, outlook.data.history, outlook.by_zone, model_id)
    table = outlook.forecast()
    warn_of_hindsight(outlook.data.history, outlook.start, store.catalog().city.today())
    return table


def explain(
    store: "StoreLike | pd.DataFrame" = None,
    *,
    service: str | None = None,
    start: DateLike | None = None,
    days: int = DEFAULT_DAYS,
    every: str | None = None,
    total: bool = False,
    in_zone: Zones = None,
    scenario: "TableSource | Sequence[TableSource]" = (),
    options: ReadOptions | None = None,
    by: "TableSource | None" = None,
    shifts: str | Sequence[str] | None = None,
    measure: str = PICKUPS,
    holidays: "str | TableSource | None" = None,
    timezone: str | None = None,
    model: str = Settings.model,
    workers: int = Settings.workers,
    rounds: int = Settings.rounds,
    sample: float = Settings.sample,
    combine: str = Settings.combine,
    seed: int = Settings.seed,
    engine: str | None = None,
) -> pd.DataFrame:
    """Why each figure of `forecast` is what it is: the `pickups` of its parts add up to `mean`.

    A `part` is level, weekday, season, recent, weather, bookings, or the name of a holiday, an
    event or a covariate. The arguments are those of `forecast`.
    """
    request = Request(days, every, total, as_list(in_zone), [], by, shifts, options)
    settings = Settings(workers, rounds, sample, combine, seed, model)
    if is_frame(store):
        fitted = _fit(store, settings, engine, options, timezone, holidays, service, measure)
        with speaking(Frames):
            return fitted.answer(parse_date(start), request, as_list(scenario), explains=True)
    refuse_for_store(settings, holidays=holidays, timezone=timezone, engine=engine)
    store = open_store(store)
    service, layers = store.choose_service(service), as_list(scenario)
    return open_outlook(store, service, parse_date(start), request, measure, layers)[0].explain()


class Forecaster:
    """A trained model with the data that it was fitted on. `cabcast.fit` makes one."""

    def __init__(self, fitted: "Fitted") -> None:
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
    return Forecaster(_fit(frame, settings, engine, options, timezone, holidays, service, measure))


def load(path: str | os.PathLike[str]) -> Forecaster:
    """The model that `Forecaster.save` wrote."""
    from cabcast.planning.fitted import Fitted

    return Forecaster(Fitted.load(path))


def _fit(frame: Any, settings: Settings, engine: str | None, *description: Any) -> "Fitted":
    """`description` is the arguments of `describe_frame`."""
    from cabcast.ingestion.frames.reading import describe_frame
    from cabcast.planning.fitted import Fitted

    with speaking(Frames):
        return Fitted.fit(frame, describe_frame(*description), settings, engine)
