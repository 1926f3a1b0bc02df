"""Intraday networks in a store, and what their forecasts change in the hourly one.

Each network is kept beside the day-ahead model that it corrects.
"""

import datetime as dt
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, INTRADAY_SECONDS, STEP_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.core.limits import MAX_INTRADAY_STEPS
from cabcast.core.trips import PICKUPS
from cabcast.core.wording import option
from cabcast.core.zone_ids import label_zones
from cabcast.engine import choose_engine
from cabcast.forecasting.by_hour import HourlyRevision
from cabcast.forecasting.intraday.model import FADE_SECONDS, IntradayModel, StepForecast
from cabcast.forecasting.intraday.profile import REACH_SECONDS
from cabcast.forecasting.intraday.staleness import log_gaps
from cabcast.forecasting.intraday.training_set import TooFewDaysError
from cabcast.forecasting.model import Model, find_last_known_day
from cabcast.forecasting.registry import explain_no_model, open_checkpoints
from cabcast.forecasting.rounding import flatten, is_skipped_time, label_rows
from cabcast.forecasting.settings import INTRADAY_STEPS
from cabcast.store import Store, spans
from cabcast.store.bookings import add_bookings
from cabcast.store.catalog import Catalog, ModelEntry, Service
from cabcast.store.history import TooManyStepsError, read_fine_demand, read_history
from cabcast.store.models import find_current_model, locate_intraday
from cabcast.store.snapshot import Snapshot

log = logging.getLogger(__name__)

FRESH = dt.timedelta(days=2)
# The days of fine steps to read. Holidays, events and hourly covariates need last year's too.
_SHORT_MEMORY_DAYS = 112
LONG_MEMORY_DAYS = 400
_REVISED_SECONDS = REACH_SECONDS + FADE_SECONDS


@dataclass(frozen=True)
class IntradayPredictor:
    """A service's two models, and its demand up to the end of the newest complete step."""

    model: Model
    intraday: IntradayModel
    history: History
    demand: FineDemand

    def predict(self, leads: int | None = None) -> StepForecast:
        log_gaps(self.history.service, self.demand)
        origins = np.array([len(self.demand.pickups)])
        return self.intraday.predict(self.model, self.history, self.demand, origins, leads)

    def tabulate(self, leads: int | None, timezone: str | None) -> pd.DataFrame:
        """A step that the clock skips has no row."""
        forecast, demand = self.predict(leads), self.demand
        times = demand.find_times(len(demand.pickups) + np.arange(forecast.mean.shape[1]))
        shown = np.flatnonzero(~is_skipped_time(times, timezone))
        labels = label_rows(times[shown], label_zones(self.history.zones))
        return pd.DataFrame(labels | flatten(forecast.round(0, shown)))


def load_intraday(
    store: Store,
    service: str,
    step_seconds: int | None = None,
    engine: str | None = None,
    measure: str = PICKUPS,
    bookings: bool = True,
) -> IntradayPredictor:
    """If the model has no network for this step yet, one is trained, and kept if possible.

    It is trained on the pickups, whatever the `measure`.
    """
    step = step_seconds or choose_step(store.catalog(), service)

    def read(
        snapshot: Snapshot, trained: bytes | None = None
    ) -> tuple[ModelEntry, Model, bytes | None, History, FineDemand]:
        entry = find_current_model(snapshot.catalog, service)
        if entry is None:
            raise explain_no_model(service)
        path = locate_intraday(entry, step)
        stored = snapshot.read(path) if snapshot.holds(path) else trained
        own = measure if stored else PICKUPS
        history = read_history(snapshot, service, False, own)
        if stored and bookings:  # Training does not use them.
            history = add_bookings(snapshot, history, own)
        check_steps(history, step)
        first_day = _find_first_day(history, bool(stored))
        demand = read_fine_demand(snapshot, service, step, first_day, own)
        return entry, Model.from_bytes(snapshot.read(entry.path)), stored, history, demand

    entry, model, stored, history, demand = store.read(read)
    if stored:
        return IntradayPredictor(model, IntradayModel.from_bytes(stored), history, demand)
    whole_days = demand.drop_unfinished_day()
    runner = choose_engine(engine, store.root)
    with open_checkpoints(store, service, runner) as checkpoints:
        intraday = IntradayModel.fit(model, history, whole_days, runner, checkpoints)
    content = intraday.to_bytes()
    log.info("Model %s of %s now has a network for %d-minute steps", entry.id, service, step // 60)
    if entry in store.catalog().services[service].models:  # it may have been pruned meanwhile
        store.keep(locate_intraday(entry, step), content, "The network")
    # Read again, with the memory that every later nowcast will have.
    *_, history, demand = store.read(lambda snapshot: read(snapshot, content))
    return IntradayPredictor(model, intraday, history, demand)


def train_if_fresh(store: Store, service: str, engine: str | None = None) -> None:
    """Train now if the demand is live, so that a new model's first nowcast does not wait."""
    if is_fresh(store.catalog(), service):
        try:
            load_intraday(store, service, engine=engine, bookings=False)
        except (TooFewDaysError, TooManyStepsError) as error:
            log.info("%s", error)


def is_fresh(catalog: Catalog, service: str) -> bool:
    """Whether demand by the hour or finer reaches nearly up to now. It reads no file."""
    entry = catalog.services[service]
    latest = max(end for _, end in entry.list_seen())
    return catalog.city.now() - spans.to_datetime(latest) < FRESH and bool(list_steps(entry))


def choose_step(catalog: Catalog, service: str, every: str | None = None) -> int:
    """By default the shortest step that the newest demand can be shown in."""
    if every is None:
        return min(list_steps(catalog.services[service]), default=HOUR_SECONDS)
    return parse_intraday_step(every)


def parse_intraday_step(every: str) -> int:
    if every not in INTRADAY_STEPS:
        raise CabcastError(
            f"The next hours of all zones come in steps of {', '.join(INTRADAY_STEPS)}. Give "
            f"{option('every')} one of those, not {every}."
        )
    return STEP_SECONDS[every]


def list_steps(entry: Service) -> list[int]:
    """The step lengths, in seconds, that the newest day's demand can be shown in."""
    ends = {step: days[-1][1] for step, days in entry.steps.items() if days}
    newest = [step for step, end in ends.items() if end == max(ends.values())]
    return [step for step in INTRADAY_SECONDS if all(step % stored == 0 for stored in newest)]


def check_steps(history: History, step_seconds: int) -> None:
    if len(history.zones) > (most := MAX_INTRADAY_STEPS * step_seconds // DAY_SECONDS):
        longer = f"a longer step with {option('every')}, or " * (step_seconds < HOUR_SECONDS)
        raise TooManyStepsError(
            f"The next hours come in steps of {step_seconds // 60} minutes for at most {most:,} "
            f"zones, and {history.service} has {len(history.zones):,}. Choose {longer}larger zones."
        )


def recall_steps(history: History, demand: FineDemand, is_trained: bool = True) -> FineDemand:
    """The latest days, as many as would be read from a store."""
    first_day = max(cast(dt.date, _find_first_day(history, is_trained).item()), demand.first_day)
    return FineDemand(first_day, demand.step_seconds, demand.pickups[demand.find_step(first_day) :])


def _find_first_day(history: History, is_trained: bool) -> np.datetime64:
    near = history.days[-1] + np.arange(-1, 3)
    first, last = near[[0, -1]].tolist()
    needs_last_year = (
        any(covariate.is_hourly for covariate in history.covariates)
        or any(e.start <= last and e.end >= first and not e.exclude for e in history.events)
        or np.isin(near, history.holidays.dates).any()
    )
    days = _SHORT_MEMORY_DAYS if is_trained and not needs_last_year else LONG_MEMORY_DAYS
    return history.known_days[-1] - np.timedelta64(days, "D")


@dataclass(frozen=True)
class LatestSteps:
    """The end of the newest complete step. Its predictor is loaded only if that is of use."""

    complete_until: np.datetime64
    load: Callable[[], IntradayPredictor]


def revise_hours(
    history: History, first_day: dt.date, latest: LatestSteps | None
) -> HourlyRevision | None:
    """The revision of the hours from `first_day` on, if an unfinished day reaches them."""
    unfinished = find_last_known_day(history) + dt.timedelta(1)
    if not latest or first_day < unfinished:
        return None
    now, reach = latest.complete_until, np.timedelta64(_REVISED_SECONDS, "s")
    if now <= np.datetime64(unfinished) or now + reach <= np.datetime64(first_day):
        return None
    try:
        predictor = latest.load()
    except (TooFewDaysError, TooManyStepsError) as error:
        log.warning("The demand of %s is left out. %s", now.astype("M8[D]"), error)
        return None
    demand = predictor.demand
    # The history may carry a scenario. Its bookings are added after the revision.
    predictor = replace(predictor, history=replace(history, order_book=None))
    forecast = predictor.predict(_REVISED_SECONDS // demand.step_seconds)
    times = demand.find_times(len(demand.pickups) + np.arange(forecast.mean.shape[1]))
    hours, firsts = np.unique(times.astype("datetime64[h]"), return_index=True)
    sums = np.add.reduceat([forecast.profile[0], forecast.mean[0]], firsts, 1)
    return HourlyRevision(hours, *sums)
