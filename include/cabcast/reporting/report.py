"""The page that a planner opens each morning."""

from cabcast.reporting import wording
from cabcast.reporting.accuracy import describe_accuracy
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.episodes import EPISODE_DAYS, select_episodes
from cabcast.reporting.outlines import draw_outlines
from cabcast.reporting.page import render_page
from cabcast.reporting.week import NOTABLE_PCT, describe_week
from cabcast.reporting.zone_types import describe_types
from cabcast.reporting.zones import describe_hours, describe_zones, find_departures


def render_report(briefing: Briefing) -> str:
    shapes = briefing.shapes
    return render_page(
        "report.html",
        words=wording,
        notable_pct=NOTABLE_PCT,
        briefing=briefing,
        names=briefing.zone_names,
        week=describe_week(briefing),
        zones=describe_zones(briefing),
        outlines=draw_outlines(shapes, briefing.history.zones) if shapes else None,
        departures=find_departures(briefing),
        hours=describe_hours(briefing),
        types=describe_types(briefing),
        episodes=select_episodes(briefing),
        episode_days=EPISODE_DAYS,
        accuracy=describe_accuracy(briefing),
    )
