"""The report that a planner opens each morning: from a store to a page, which the store keeps."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from cabcast.analytics.alerts.unusual import find_latest_episodes
from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.orders import REQUESTS
from cabcast.forecasting.track_record.issuing import keep_forecast
from cabcast.forecasting.track_record.outcomes import JUDGED_DAYS
from cabcast.planning.areas import choose_areas
from cabcast.planning.outlook import Outlook, Request
from cabcast.planning.roster import NoDurationsError, Roster, plan_roster, read_past_hours
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings
from cabcast.planning.stored import open_outlook
from cabcast.reporting import week, wording
from cabcast.reporting.accuracy import describe_accuracy
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.episodes import EPISODE_DAYS, select_episodes
from cabcast.reporting.outlines import draw_outlines
from cabcast.reporting.page import render_page
from cabcast.reporting.patterns import describe_lost_work, describe_types
from cabcast.reporting.usual import NOTABLE_PCT
from cabcast.store import Store, StoreLike, open_store
from cabcast.store.artifacts import keep_artifact
from cabcast.store.catalog import TLC_SERVICES
from cabcast.store.demand import is_stored_by
from cabcast.store.history import TooManyStepsError
from cabcast.store.measures import choose_demand

log = logging.getLogger(__name__)

REPORTS = "reports"

_WEEK_DAYS = 7
_BY_SHIFT = Request(_WEEK_DAYS, total=True, shifts=THREE_SHIFTS)
_GHCN_STATION = re.compile(r"[A-Z]{2}[0-9A-Z]{9}")


@dataclass(frozen=True)
class Report:
    page: str
    roster: Roster | None  # of all zones as one area, if the store has hours and trip lengths


def publish_report(
    store: StoreLike = None, service: str | None = None, cabs: int | None = None
) -> Report:
    """Make the page. Where the store can be written, it keeps the page and its forecast."""
    store, settings = open_store(store), RosterSettings(cabs=cabs)
    service = store.choose_service(service)
    outlook, model_id = _open_week(store, service)
    with ThreadPoolExecutor(1) as pool, threadpool_limits(1):
        episodes = pool.submit(find_latest_episodes, outlook.data.history, EPISODE_DAYS)
        rosters = _plan_rosters(store, outlook, settings)
        briefing = store.read(lambda snapshot: Briefing(snapshot, outlook))
    page = render_page(
        "report.html",
        words=wording,
        briefing=briefing,
        model_id=model_id,
        names=briefing.zone_names,
        notable_pct=NOTABLE_PCT,
        week=week.describe_city(briefing),
        zones=week.describe_zones(briefing),
        outlines=draw_outlines(briefing),
        departures=week.find_departures(briefing),
        hours=week.describe_hours(briefing),
        rosters=rosters,
        lost=briefing.lost_work and describe_lost_work(briefing.lost_work),
        types=describe_types(briefing),
        **select_episodes(briefing, episodes.result()),
        episode_days=EPISODE_DAYS,
        accuracy=describe_accuracy(briefing),
        judged_days=JUDGED_DAYS,
        credits=_list_credits(briefing),
    )
    keep_forecast(store, briefing.history, outlook.by_zone, model_id)
    keep_artifact(store, REPORTS, service, ".html", page.encode())
    return Report(page, rosters[0] if rosters else None)


def _open_week(store: Store, service: str) -> tuple[Outlook, str | None]:
    """The forecast behind every section: by shift, as for `roster`, if the store has hours."""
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


def _list_credits(briefing: Briefing) -> list[str]:
    if briefing.is_simulated:
        return ["The trips, weather, events and zones are simulated."]
    credits = []
    weather = briefing.history.weather
    if briefing.history.service in TLC_SERVICES:
        credits.append("Trips and zones: New York City Taxi and Limousine Commission.")
    if weather.station:
        source = "NOAA, " if _GHCN_STATION.fullmatch(weather.station) else ""
        credits.append(f"Weather: {source}station {weather.station}.")
    if weather.dates.size:
        credits.append("Weather forecasts and reanalysis, where used: Open-Meteo.com (CC BY 4.0).")
    return credits
