"""The latest times at which a zone's pickups left their usual band."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.unusual import is_long_enough
from cabcast.core.conditions import join_by_date
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.usual import Difference, compare_with_usual
from cabcast.reporting.week import list_occasions, say_precipitation
from cabcast.reporting.wording import say_day

EPISODE_DAYS = 14
_LISTED = 10
_LISTED_A_DAY = 4
# Two pickups in a zone that never has any are unusual, but change no plan.
FEWEST_PICKUPS = 5


@dataclass(frozen=True)
class Episode:
    """`since` is blank once it has ended. A silent zone's `baseline` is that of a whole day."""

    place: int
    when: str
    since: str
    is_silent: bool
    value: float
    baseline: float
    change: Difference
    occasions: list[str]
    precipitation: str


def select_episodes(briefing: Briefing) -> tuple[list[Episode], int | None]:
    """The busiest silent zones, then the strongest episodes of each day, newest first.

    Also how many there are in all, or None if the history is too short to judge.
    """
    if not is_long_enough(briefing.history):
        return [], None
    rows = briefing.episodes.assign(place=briefing.find_places(briefing.episodes))
    rows = rows[rows["is_silent"] | ((rows["value"] - rows["baseline"]).abs() >= FEWEST_PICKUPS)]
    rows["day"] = rows["peak"].dt.normalize()
    rows["deviations"] = compare_with_usual(rows["value"], rows["baseline"]).deviations
    rows = rows.sort_values(["day", "deviations"], ascending=False)
    strongest = rows[~rows["is_silent"]].groupby("day").head(_LISTED_A_DAY)
    listed = pd.concat([rows[rows["is_silent"]].head(_LISTED), strongest.head(_LISTED)])
    return [_describe_episode(briefing, row) for _, row in listed.iterrows()], len(rows)


def _describe_episode(briefing: Briefing, row: pd.Series) -> Episode:
    history, is_hourly = briefing.history, briefing.history.hourly is not None
    day = row["start" if row["is_silent"] else "peak"].date()
    conditions = join_by_date(np.array([day], "datetime64[D]"), history.weather, history.holidays)
    zone = history.zones[row["place"]]
    events = [event for event in history.events if event.zone in (None, zone)]
    baseline = row["baseline"] * (24 if row["is_silent"] and is_hourly else 1)
    return Episode(
        place=row["place"],
        when=_say_moment(row["peak"], is_hourly),
        since=_say_moment(row["start"], is_hourly) if row["is_open"] else "",
        is_silent=row["is_silent"],
        value=row["value"],
        baseline=baseline,
        change=compare_with_usual(row["value"], baseline),
        occasions=list_occasions(day, conditions.holiday[0], events),
        precipitation=say_precipitation(conditions.weather[0]),
    )


def _say_moment(time: pd.Timestamp, is_hourly: bool) -> str:
    return say_day(time.date()) + (f", {time:%H:%M}" if is_hourly else "")
