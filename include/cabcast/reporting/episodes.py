"""The latest times at which a zone's pickups left their usual band."""

from typing import Any

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.unusual import is_long_enough
from cabcast.core.conditions import join_by_date
from cabcast.core.history import History
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.usual import compare_with_usual
from cabcast.reporting.week import list_occasions
from cabcast.reporting.wording import say_day, say_precipitation

EPISODE_DAYS = 14
_LISTED, _LISTED_A_DAY = 10, 4
# Two pickups in a zone that never has any are unusual, but change no plan.
FEWEST_PICKUPS = 5


def select_episodes(briefing: Briefing, found: pd.DataFrame) -> dict[str, Any]:
    """The busiest silent zones, then the strongest episodes of each day, newest first.

    `episode_count` is how many there are in all, or None if the history is too short to judge.
    """
    if not is_long_enough(briefing.history):
        return {"episodes": [], "episode_count": None}
    rows = found.assign(place=briefing.find_places(found))
    rows = rows[rows["is_silent"] | ((rows["value"] - rows["baseline"]).abs() >= FEWEST_PICKUPS)]
    rows["day"] = rows["peak"].dt.normalize()
    rows["deviations"] = compare_with_usual(rows["value"], rows["baseline"]).deviations
    rows = rows.sort_values(["day", "deviations"], ascending=False)
    strongest = rows[~rows["is_silent"]].groupby("day").head(_LISTED_A_DAY)
    listed = pd.concat([rows[rows["is_silent"]].head(_LISTED), strongest.head(_LISTED)])
    episodes = [_describe_episode(briefing.history, row) for row in listed.to_dict("records")]
    return {"episodes": episodes, "episode_count": len(rows)}


def _describe_episode(history: History, row: dict[Any, Any]) -> dict[str, Any]:
    """`since` is blank once it has ended. A silent zone's `baseline` is that of a whole day."""
    is_hourly = history.hourly is not None
    day = row["start" if row["is_silent"] else "peak"].date()
    conditions = join_by_date(np.array([day], "datetime64[D]"), history.weather, history.holidays)
    zone = history.zones[row["place"]]
    events = [event for event in history.events if event.zone in (None, zone)]
    baseline = row["baseline"] * (24 if row["is_silent"] and is_hourly else 1)
    return row | {
        "when": _say_moment(row["peak"], is_hourly),
        "since": _say_moment(row["start"], is_hourly) if row["is_open"] else "",
        "baseline": baseline,
        "change": compare_with_usual(row["value"], baseline),
        "occasions": list_occasions(day, conditions.holiday[0], events),
        "precipitation": say_precipitation(conditions.weather[0]),
    }


def _say_moment(time: pd.Timestamp, is_hourly: bool) -> str:
    return say_day(time.date()) + (f", {time:%H:%M}" if is_hourly else "")
