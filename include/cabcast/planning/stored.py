"""An outlook from a store: its current model, and its newest demand."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.orders import CANCELLED, REQUESTS, UNSERVED
from cabcast.core.trips import DROPOFFS, PICKUPS
from cabcast.forecasting.effects.events import needs_hours
from cabcast.forecasting.intraday import registry
from cabcast.forecasting.intraday.registry import LatestSteps
from cabcast.forecasting.intraday.staleness import log_age
from cabcast.forecasting.model import Model, choose_start
from cabcast.forecasting.registry import read_current_model
from cabcast.ingestion.scenario import apply_scenario
from cabcast.planning.outlook import Outlook, Request
from cabcast.planning.steps import USUAL_DAYS
from cabcast.store import Store, spans
from cabcast.store.catalog import Service
from cabcast.store.dataset import Dataset, read_dataset
from cabcast.store.delays import find_closed_feeds, find_complete_until
from cabcast.store.history import read_fine_demand
from cabcast.store.snapshot import Snapshot
from cabcast.tables import TableSource

log = logging.getLogger(__name__)

_WARNING_SECONDS = 120 * DAY_SECONDS  # for which a closed feed is warned of


def open_outlook(
    store: Store,
    service: str,
    start: dt.date | None,
    request: Request,
    measure: str = PICKUPS,
    scenario: Sequence[TableSource] = (),
) -> tuple[Outlook, str | None]:
    """The outlook, and the id of its model."""

    def read(snapshot: Snapshot) -> tuple[Model, Dataset, str | None]:
        model = read_current_model(snapshot, service)
        data = read_dataset(snapshot, service, request.spans.is_hourly, measure, start)
        return model, data, snapshot.catalog.services[service].current_model

    model, data, model_id = store.read(read)
    names = data.names_by_id
    history = apply_scenario(data.history, scenario, request.options, names, data.timezone)
    if measure in (DROPOFFS, UNSERVED, CANCELLED):  # an override of pickups does not fix these
        history = replace(history, events=tuple(replace(e, pickups=None) for e in history.events))
    has_new_hours = any(c.is_hourly for c in history.covariates) and bool(scenario)
    if history.hourly is None and (has_new_hours or needs_hours(history.events)):
        hours = store.read(lambda snapshot: read_dataset(snapshot, service, True, measure, start))
        sides = {name: getattr(history, name) for name in ("weather", "events", "covariates")}
        history = replace(hours.history, **sides)
    _warn_of_closed_feeds(store.catalog().services[service])
    first_day = start or choose_start(history, store.catalog().city.today())
    latest = _find_latest_steps(store, service, measure) if request.spans.is_hourly else None
    data = replace(data, history=history)
    if step := request.step_seconds:
        since = history.known_days[history.known_days < np.datetime64(first_day)][-USUAL_DAYS:]
        first = since.min(initial=history.days[-1])
        fine = store.read(lambda s: read_fine_demand(s, service, step, first, measure))
        data = replace(data, fine=fine)
    return Outlook(model, data, first_day, request, latest), model_id


def _find_latest_steps(store: Store, service: str, measure: str) -> LatestSteps | None:
    catalog = store.catalog()
    if measure not in (PICKUPS, REQUESTS) or not registry.list_steps(catalog.services[service]):
        return None
    step = registry.choose_step(catalog, service)
    seconds = store.read(lambda snapshot: find_complete_until(snapshot, service))

    def load() -> registry.IntradayPredictor:
        predictor = registry.load_intraday(store, service, step, measure=measure, bookings=False)
        log_age(service, predictor.demand, catalog.city)
        return predictor

    return LatestSteps(np.datetime64(seconds // step * step, "s"), load)


def _warn_of_closed_feeds(entry: Service) -> None:
    for feed in find_closed_feeds(entry):
        if entry.covered[-1][1] - feed.seen[-1][1] < _WARNING_SECONDS:
            log.warning(
                "The feed %s ends on %s, and has never been so late. It is taken to have closed. "
                "If it has not, ingest its files",
                feed.name,
                spans.to_dates(feed.seen[-1])[1],
            )
