"""The latest times at which a zone's pickups left their usual band."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.core.conditions import join_by_date
from cabcast.reporting.briefing import Briefing
from cabcast.reporting.week import compare_with_usual, list_occasions, say_precipitation
from cabcast.reporting.wording import say_day

EPISODE_DAYS = 14
_LISTED = 10
_LISTED_A_DAY = 4
# Two pickups in a zone that never has any are unusual, but change no plan.
_FEWEST_PICKUPS = 5


@dataclass(frozen=True)
class Episode:
    place: int
    when: str
    value: float
    baseline: float
    change_pct: float
    occasions: list[str]
    precipitation: str


def select_episodes(briefing: Briefing) -> tuple[list[Episode], int]:
    """The strongest of each day, newest first, and how many there are in all."""
    rows = briefing.episodes.assign(place=briefing.find_places(briefing.episodes))
    rows = rows[(rows["value"] - rows["baseline"]).abs() >= _FEWEST_PICKUPS]
    rows["day"] = rows["peak"].dt.normalize()
    rows["surprise"] = (rows["value"] - rows["baseline"]).abs() / np.sqrt(rows["baseline"] + 1)
    rows = rows.sort_values(["day", "surprise"], ascending=False)
    listed = rows.groupby("day").head(_LISTED_A_DAY).head(_LISTED)
    return [_describe_episode(briefing, row) for _, row in listed.iterrows()], len(rows)


def _describe_episode(briefing: Briefing, row: pd.Series) -> Episode:
    history, day = briefing.history, row["day"].date()
    conditions = join_by_date(np.array([day], "datetime64[D]"), history.weather, history.holidays)
    zone = history.zones[row["place"]]
    events = [event for event in history.events if event.zone in (None, zone)]
    return Episode(
        place=row["place"],
        when=say_day(day) + ("" if history.hourly is None else f", {row['peak']:%H:%M}"),
        value=row["value"],
        baseline=row["baseline"],
        change_pct=float(compare_with_usual(row["value"], row["baseline"])),
        occasions=list_occasions(day, conditions.holiday[0], events),
        precipitation=say_precipitation(conditions.weather[0]),
    )
