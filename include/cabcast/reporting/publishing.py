"""From a store to its report, which the store then keeps."""

import datetime as dt
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cabcast.analytics.alerts.unusual import find_latest_episodes
from cabcast.analytics.clustering.zone_types import (
    ZONE_TYPES,
    ZoneTypes,
    find_zone_types,
    restore_zone_types,
)
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.orders import REQUESTS
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.storage import read_validation
from cabcast.forecasting.explanation import explain_days
from cabcast.forecasting.forecast import Forecast
from cabcast.forecasting.model import Model
from cabcast.forecasting.registry import read_current_model
from cabcast.forecasting.start import choose_start
from cabcast.forecasting.track_record.issuing import keep_forecast
from cabcast.planning.areas import choose_areas
from cabcast.planning.loads import NoDurationsError
from cabcast.planning.lost_work import read_lost_work
from cabcast.planning.roster import plan_roster, read_past_hours
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings
from cabcast.planning.shifts import WHOLE_DAYS, parse_shifts
from cabcast.planning.sums import AreaForecaster
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.episodes import EPISODE_DAYS
from cabcast.reporting.report import render_report
from cabcast.reporting.track_record import read_issued_scores
from cabcast.reporting.zones import choose_heat_map_zones
from cabcast.store import StoreLike, open_store
from cabcast.store.artifacts import find_version_time, keep_artifact, list_versions
from cabcast.store.bookings import add_bookings
from cabcast.store.dataset import read_dataset
from cabcast.store.history import TooManyStepsError, read_history
from cabcast.store.measures import choose_demand
from cabcast.store.models import find_current_model
from cabcast.store.side_tables import ZoneBook
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones

log = logging.getLogger(__name__)

REPORTS = "reports"

_WEEK_DAYS = 7


def publish_report(store: StoreLike = None, service: str | None = None) -> bytes:
    """Make the page. Where the store can be written, it keeps the page and its forecast."""
    store = open_store(store)
    chosen = store.choose_service(service)
    briefing, week = store.read(lambda snapshot: _gather_briefing(snapshot, chosen))
    page = render_report(briefing).encode()
    keep_forecast(store, briefing.history, week, briefing.model_id)
    keep_artifact(store, REPORTS, chosen, ".html", page)
    return page


def _gather_briefing(snapshot: Snapshot, service: str) -> tuple[Briefing, Forecast]:
    model = read_current_model(snapshot, service)
    history = add_bookings(snapshot, _read_finest(snapshot, service))
    with ThreadPoolExecutor(1) as pool, threadpool_limits(1):
        episodes = pool.submit(find_latest_episodes, history, EPISODE_DAYS)
        return _brief(snapshot, model, history, episodes)


def _brief(
    snapshot: Snapshot, model: Model, history: History, episodes: Future[pd.DataFrame]
) -> tuple[Briefing, Forecast]:
    catalog, service = snapshot.catalog, history.service
    measure = choose_demand(snapshot, service)
    zones = read_service_zones(snapshot, service)
    today = catalog.city.today()
    start = choose_start(history, today)
    forecaster = _choose_forecaster(snapshot, model, history, zones, start)
    # One forecast serves every section. The roster's last night reaches into an eighth day.
    week = forecaster.predict_zones(_WEEK_DAYS).select_days(np.arange(_WEEK_DAYS))
    by_zone, by_hour, roster = week.table(), None, None
    if history.hourly is not None:
        busiest = choose_heat_map_zones(by_zone)
        by_hour = week.table("hour", zones=busiest, timezone=catalog.city.timezone)
        if measure == REQUESTS:
            requests = read_dataset(snapshot, service, True, REQUESTS).history
            forecaster = replace(forecaster, history=requests)
        roster = _plan_roster(snapshot, forecaster, measure)
    briefing = Briefing(
        history=history,
        model_id=str(catalog.services[service].current_model),
        trained_until=model.trained_until,
        is_simulated=catalog.is_simulated,
        today=today,
        names=zones.names,
        shapes=zones.load_shapes(),
        by_zone=by_zone,
        citywide=week.table(total=True),
        explanation=explain_days(week),
        by_hour=by_hour,
        roster=roster,
        plans_for_requests=measure == REQUESTS,
        lost_work=read_lost_work(snapshot, history),
        zone_types=_find_types(snapshot, history),
        episodes=episodes.result(),
        validation=read_validation(snapshot, history),
        issued=read_issued_scores(snapshot, service),
    )
    return briefing, week


def _read_finest(snapshot: Snapshot, service: str) -> History:
    try:
        return read_history(snapshot, service, hourly=True)
    except TooManyStepsError as error:
        log.warning("The report goes by days. %s", error)
        return read_history(snapshot, service, hourly=False)


def _choose_forecaster(
    snapshot: Snapshot, model: Model, history: History, zones: ZoneBook, start: dt.date
) -> AreaForecaster:
    """With the default shifts, by borough where the store knows them."""
    has_boroughs = any(zones.names[z].borough for z in history.zones if z in zones.names)
    by = "borough" if has_boroughs else None
    areas = choose_areas(by, history.zones, zones.names, total=by is None)
    shifts = WHOLE_DAYS if history.hourly is None else parse_shifts(THREE_SHIFTS)
    return AreaForecaster(model, history, areas, shifts, start, snapshot.catalog.city.timezone)


def _plan_roster(
    snapshot: Snapshot, forecaster: AreaForecaster, measure: str
) -> pd.DataFrame | None:
    try:
        cab_hours = read_past_hours(snapshot, forecaster, measure)
        return plan_roster(forecaster, _WEEK_DAYS, cab_hours, RosterSettings()).lay_out()
    except NoDurationsError:
        return None


def _find_types(snapshot: Snapshot, history: History) -> ZoneTypes | None:
    """Those that were stored since the model was trained, or else new ones.

    A job this small is done sooner than a cluster could start it.
    """
    model = find_current_model(snapshot.catalog, history.service)
    versions = list_versions(snapshot, ZONE_TYPES, history.service)
    try:
        stored = None
        if model and versions and find_version_time(versions[-1]) >= model.created_at:
            stored = restore_zone_types(history, snapshot.read(versions[-1]))
        return stored or find_zone_types(history, LocalEngine())
    except CabcastError as error:
        log.info("The report has no zone types. %s", error)
        return None
