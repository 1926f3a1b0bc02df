"""From a store to its report, which the store then keeps."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor

import pandas as pd
from threadpoolctl import threadpool_limits

from cabcast.analytics.alerts.unusual import find_latest_episodes
from cabcast.analytics.clustering.zone_types import (
    ZONE_TYPES,
    ZoneTypes,
    find_zone_types,
    restore_zone_types,
)
from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.orders import REQUESTS
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.storage import read_validation
from cabcast.forecasting.explanation import explain_days
from cabcast.forecasting.track_record.issuing import keep_forecast
from cabcast.planning.areas import choose_areas
from cabcast.planning.lost_work import read_lost_work
from cabcast.planning.outlook import Outlook, Request
from cabcast.planning.roster import NoDurationsError, Roster, plan_roster, read_past_hours
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings
from cabcast.planning.stored import open_outlook
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.episodes import EPISODE_DAYS
from cabcast.reporting.report import render_report
from cabcast.reporting.track_record import read_issued_scores
from cabcast.reporting.zones import choose_heat_map_zones
from cabcast.store import Store, StoreLike, open_store
from cabcast.store.artifacts import find_version_time, keep_artifact, list_versions
from cabcast.store.demand import is_stored_by
from cabcast.store.history import TooManyStepsError
from cabcast.store.measures import choose_demand
from cabcast.store.models import find_current_model
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_map

log = logging.getLogger(__name__)

REPORTS = "reports"

_WEEK_DAYS = 7
_BY_SHIFT = Request(_WEEK_DAYS, total=True, shifts=THREE_SHIFTS)


def publish_report(
    store: StoreLike = None, service: str | None = None, cabs: int | None = None
) -> str:
    """Make the page. Where the store can be written, it keeps the page and its forecast."""
    store, settings = open_store(store), RosterSettings(cabs=cabs)
    service = store.choose_service(service)
    outlook, model_id = _open_week(store, service)
    with ThreadPoolExecutor(1) as pool, threadpool_limits(1):
        episodes = pool.submit(find_latest_episodes, outlook.data.history, EPISODE_DAYS)
        rosters = _plan_rosters(store, outlook, settings)
        briefing = store.read(lambda s: _brief(s, outlook, str(model_id), rosters, episodes))
    page = render_report(briefing)
    keep_forecast(store, briefing.history, outlook.by_zone, model_id)
    keep_artifact(store, REPORTS, service, ".html", page.encode())
    return page


def _open_week(store: Store, service: str) -> tuple[Outlook, str | None]:
    """As `roster` asks for it, where there are hours. That one forecast serves every section."""
    if is_stored_by(store.catalog().services[service], HOUR_SECONDS):
        try:
            return open_outlook(store, service, None, _BY_SHIFT)
        except TooManyStepsError as error:
            log.warning("The report goes by days. %s", error)
    return open_outlook(store, service, None, Request(_WEEK_DAYS))


def _plan_rosters(store: Store, outlook: Outlook, settings: RosterSettings) -> list[Roster]:
    """Of all zones as one area, and by borough where the store knows several."""
    if outlook.request.is_by_zone:
        return []
    service, names = outlook.data.history.service, outlook.data.names
    measure = store.read(lambda snapshot: choose_demand(snapshot, service))
    if measure == REQUESTS:
        outlook, _ = open_outlook(store, service, outlook.start, _BY_SHIFT, measure)
    forecasters, zones = [outlook.by_area], outlook.data.history.zones
    if len({names[zone].borough for zone in zones if zone in names} - {"", None}) > 1:
        forecasters.append(outlook.by_area.regroup(choose_areas("borough", zones, names)))
    try:
        hours = store.read(lambda snapshot: read_past_hours(snapshot, outlook.by_area, measure))
        return [plan_roster(each, _WEEK_DAYS, hours, settings) for each in forecasters]
    except NoDurationsError:
        return []


def _brief(
    snapshot: Snapshot,
    outlook: Outlook,
    model_id: str,
    rosters: list[Roster],
    episodes: Future[pd.DataFrame],
) -> Briefing:
    catalog, history, week = snapshot.catalog, outlook.data.history, outlook.by_zone
    zones = read_service_map(snapshot, history.service)
    by_zone, by_hour, revision = week.table(), None, None
    if not outlook.request.is_by_zone:
        busiest, revision = choose_heat_map_zones(by_zone), outlook.by_area.revision
        by_hour = week.table(
            "hour", zones=busiest, timezone=outlook.data.timezone, revision=revision
        )
    return Briefing(
        history=history,
        model_id=model_id,
        model_kind=outlook.model.settings.model,
        trained_until=outlook.model.trained_until,
        is_simulated=catalog.is_simulated,
        today=catalog.city.today(),
        names=zones.names,
        shapes=zones.load_shapes(),
        by_zone=by_zone,
        citywide=week.table(total=True),
        explanation=explain_days(week),
        by_hour=by_hour,
        follows_today=revision is not None,
        rosters=rosters,
        plans_for_requests=choose_demand(snapshot, history.service) == REQUESTS,
        lost_work=read_lost_work(snapshot, history),
        zone_types=_find_types(snapshot, history),
        episodes=episodes.result(),
        validation=read_validation(snapshot, history),
        issued=read_issued_scores(snapshot, history.service),
    )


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
