"""From a store to its report, which the store then keeps."""

import datetime as dt
import logging

import pandas as pd

from cabcast.analytics.alerts.unusual import find_latest_episodes
from cabcast.analytics.clustering.zone_types import ZoneTypes, find_zone_types
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.storage import VALIDATIONS, unpack_validation
from cabcast.forecasting.model import Model
from cabcast.forecasting.registry import read_current_model
from cabcast.forecasting.start import choose_start
from cabcast.planning.areas import choose_areas
from cabcast.planning.roster import NoDurationsError, lay_out_roster, plan_roster, read_cab_hours
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings
from cabcast.planning.shifts import parse_shifts
from cabcast.planning.sums import AreaForecaster
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.episodes import EPISODE_DAYS
from cabcast.reporting.report import render_report
from cabcast.store import StoreLike, open_store
from cabcast.store.artifacts import read_newest, save_artifact
from cabcast.store.history import read_history
from cabcast.store.side_tables import ZoneBook
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones

log = logging.getLogger(__name__)

REPORTS = "reports"

_WEEK_DAYS = 7


def publish_report(store: StoreLike = None, service: str | None = None) -> bytes:
    """Make the page and keep it in the store, as the service's newest."""
    store = open_store(store)
    chosen = store.choose_service(service)
    briefing = store.read(lambda snapshot: _gather_briefing(snapshot, chosen))
    page = render_report(briefing).encode()
    with store.writing() as change:
        save_artifact(change, REPORTS, chosen, ".html", page)
    return page


def _gather_briefing(snapshot: Snapshot, service: str) -> Briefing:
    catalog = snapshot.catalog
    model = read_current_model(snapshot, service)
    history = read_history(snapshot, service, hourly=True)
    zones = read_service_zones(snapshot, service)
    validation = read_newest(snapshot, VALIDATIONS, service)
    today = catalog.city.today()
    start = choose_start(history, today)
    week = model.predict_ahead(history, start, _WEEK_DAYS)
    return Briefing(
        history=history,
        model_id=str(catalog.services[service].current_model),
        trained_until=model.trained_until,
        is_simulated=catalog.is_simulated,
        today=today,
        names=zones.names,
        shapes=zones.load_shapes(),
        by_zone=week.table(),
        citywide=week.table(total=True),
        causes=week.explain(),
        by_hour=None
        if history.hourly is None
        else week.table(every="hour", timezone=catalog.city.timezone),
        roster=None
        if history.hourly is None
        else _plan_roster(snapshot, model, history, zones, start),
        zone_types=_find_types(history),
        episodes=find_latest_episodes(history, EPISODE_DAYS),
        validation=unpack_validation(validation) if validation else None,
    )


def _plan_roster(
    snapshot: Snapshot, model: Model, history: History, zones: ZoneBook, start: dt.date
) -> pd.DataFrame | None:
    """With the default shifts and settings, by borough where the store knows them."""
    has_boroughs = any(zones.names[z].borough for z in history.zones if z in zones.names)
    by = "borough" if has_boroughs else None
    areas = choose_areas(by, history.zones, zones.names, total=by is None)
    shifts, timezone = parse_shifts(THREE_SHIFTS), snapshot.catalog.city.timezone
    forecaster = AreaForecaster(model, history, areas, shifts, start, timezone)
    try:
        cab_hours = read_cab_hours(snapshot, history.service)
        return lay_out_roster(plan_roster(forecaster, _WEEK_DAYS, cab_hours, RosterSettings()))
    except NoDurationsError:
        return None


def _find_types(history: History) -> ZoneTypes | None:
    """A job this small is done sooner than a cluster could start it."""
    try:
        return find_zone_types(history, LocalEngine())
    except CabcastError as error:
        log.info("The report has no zone types. %s", error)
        return None
