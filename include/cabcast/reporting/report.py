"""The page that a planner opens each morning."""

import re

from cabcast.forecasting.track_record.outcomes import JUDGED_DAYS
from cabcast.reporting import wording
from cabcast.reporting.accuracy import describe_accuracy
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.episodes import EPISODE_DAYS, select_episodes
from cabcast.reporting.lost_work import describe_lost_work
from cabcast.reporting.outlines import draw_outlines
from cabcast.reporting.page import render_page
from cabcast.reporting.usual import NOTABLE_PCT
from cabcast.reporting.week import describe_week
from cabcast.reporting.zone_types import describe_types
from cabcast.reporting.zones import describe_hours, describe_zones, find_departures
from cabcast.store.catalog import TLC_SERVICES

_GHCN_STATION = re.compile(r"[A-Z]{2}[0-9A-Z]{9}")


def render_report(briefing: Briefing) -> str:
    episodes, episode_count = select_episodes(briefing)
    return render_page(
        "report.html",
        words=wording,
        notable_pct=NOTABLE_PCT,
        briefing=briefing,
        names=briefing.zone_names,
        week=describe_week(briefing),
        zones=describe_zones(briefing),
        outlines=draw_outlines(briefing),
        departures=find_departures(briefing),
        hours=describe_hours(briefing),
        lost=briefing.lost_work and describe_lost_work(briefing.lost_work),
        types=describe_types(briefing),
        episodes=episodes,
        episode_count=episode_count,
        episode_days=EPISODE_DAYS,
        accuracy=describe_accuracy(briefing),
        judged_days=JUDGED_DAYS,
        credits=_list_credits(briefing),
    )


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
