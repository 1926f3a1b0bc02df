"""The next hours of all zones: `nowcast`, and today's part in `forecast` and `validate`."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.history import History
from cabcast.core.orders import REQUESTS
from cabcast.core.trips import PICKUPS
from cabcast.core.zone_ids import label_zones
from cabcast.engine import choose_engine
from cabcast.forecasting.backtest.scoring import Validation
from cabcast.forecasting.forecast import name_zones
from cabcast.forecasting.intraday import registry
from cabcast.forecasting.intraday.backtest import validate_leads
from cabcast.forecasting.intraday.demand import FineDemand
from cabcast.forecasting.intraday.model import FADE_SECONDS
from cabcast.forecasting.intraday.timeline import REACH_SECONDS
from cabcast.forecasting.intraday.training_set import TooFewDaysError
from cabcast.forecasting.registry import open_checkpoints
from cabcast.forecasting.revision import HourlyRevision
from cabcast.forecasting.rounding import is_skipped_time, label_rows
from cabcast.forecasting.settings import TrainingSettings
from cabcast.forecasting.start import find_last_known_day
from cabcast.store import Store, StoreLike, open_store
from cabcast.store.bookings import add_bookings
from cabcast.store.catalog import City
from cabcast.store.coverage.recent import find_complete_until
from cabcast.store.history import TooManyStepsError, read_history
from cabcast.store.snapshot import Snapshot

log = logging.getLogger(__name__)

_STALE_SECONDS = HOUR_SECONDS  # beyond the step that is still filling
_REVISED_SECONDS = REACH_SECONDS + FADE_SECONDS


def nowcast_zones(
    store: StoreLike = None,
    *,
    service: str | None = None,
    every: str | None = None,
    steps: int | None = None,
) -> pd.DataFrame:
    """Every zone's pickups with 80% and 95% bands, from the newest complete step on.

    By default for four hours, in the shortest step that the demand is stored by.
    """
    store = open_store(store)
    service, catalog = store.choose_service(service), store.catalog()
    step = registry.choose_step(catalog, service, every)
    predictor = registry.load_intraday(store, service, step)
    forecast, demand = predictor.predict(steps), predictor.demand
    times = demand.find_times(len(demand.pickups) + np.arange(forecast.mean.shape[1]))
    _log_age(service, times[0], step, catalog.city)
    leads = np.flatnonzero(~is_skipped_time(times, catalog.city.timezone))
    labels = label_rows(times[leads], label_zones(predictor.history.zones))
    table = pd.DataFrame(labels | forecast.round(0, leads).name_columns())
    return name_zones(table, store.zone_names(service))


def revise_hours(
    store: Store, history: History, first_day: dt.date, measure: str = PICKUPS
) -> HourlyRevision | None:
    """What an unfinished day says of the hours from `first_day` on, if it is near enough to."""
    service, catalog = history.service, store.catalog()
    if measure not in (PICKUPS, REQUESTS):
        return None
    unfinished = find_last_known_day(history) + dt.timedelta(1)
    if first_day < unfinished or not registry.list_steps(catalog.services[service]):
        return None
    step = registry.choose_step(catalog, service)
    seconds = store.read(lambda snapshot: find_complete_until(snapshot, service))
    now = np.datetime64(seconds // step * step, "s")
    if now <= np.datetime64(unfinished) or now + _REVISED_SECONDS <= np.datetime64(first_day):
        return None
    try:
        predictor = registry.load_intraday(store, service, step, measure=measure)
    except (TooFewDaysError, TooManyStepsError) as error:
        log.warning("The demand of %s is left out. %s", now.item().date(), error)
        return None
    demand = predictor.demand
    # The history may carry a scenario. Its bookings are added after the revision.
    forecast = replace(predictor, history=replace(history, order_book=None)).predict(
        _REVISED_SECONDS // step
    )
    times = demand.find_times(len(demand.pickups) + np.arange(forecast.mean.shape[1]))
    _log_age(service, times[0], step, catalog.city)
    hours, firsts = np.unique(times.astype("datetime64[h]"), return_index=True)
    return HourlyRevision(
        hours, *np.add.reduceat([forecast.profile[0], forecast.mean[0]], firsts, 1)
    )


def validate_by_lead(
    store: Store,
    service: str,
    span: tuple[dt.date, dt.date | None],
    every: str | None,
    leads: Sequence[int],
    settings: TrainingSettings,
    engine: str | None,
) -> Validation:
    """With no leads, those of the first step and of the last in four hours."""
    step = registry.choose_step(store.catalog(), service, every)

    def read(snapshot: Snapshot) -> tuple[History, FineDemand]:
        history = add_bookings(snapshot, read_history(snapshot, service, False), start=span[0])
        registry.check_steps(history, step)
        first_day = min(np.datetime64(span[0]), history.days[-1]) - registry.LONG_MEMORY_DAYS
        return history, registry.read_fine_demand(snapshot, service, step, first_day)

    history, demand = store.read(read)
    leads, runner = leads or (1, REACH_SECONDS // step), choose_engine(engine, store.root)
    with open_checkpoints(store, service, runner) as checkpoints:
        validation = validate_leads(history, demand, span, leads, settings, runner, checkpoints)
    return replace(
        validation, forecasts=name_zones(validation.forecasts, store.zone_names(service))
    )


def describe_staleness(complete_until: np.datetime64, step_seconds: int, city: City) -> str | None:
    """Such as "5 hours ago", unless the demand is as new as a live feed's can be."""
    minutes = (city.now() - pd.Timestamp(complete_until)) // dt.timedelta(minutes=1)
    if 60 * minutes <= step_seconds + _STALE_SECONDS:
        return None
    units = {"days": minutes // (24 * 60), "hours": minutes // 60, "minutes": minutes}
    return next(f"{count:,} {unit} ago" for unit, count in units.items() if count > 1)


def _log_age(service: str, complete_until: np.datetime64, step_seconds: int, city: City) -> None:
    known = f"The demand of {service} is complete up to {complete_until.item():%Y-%m-%d %H:%M}"
    if staleness := describe_staleness(complete_until, step_seconds, city):
        log.warning("%s, %s. It is stale, and the next hours start there.", known, staleness)
    else:
        log.info("%s, and the next hours follow from it", known)
