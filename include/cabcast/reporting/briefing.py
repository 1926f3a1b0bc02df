"""All that the report tells. Each section is written from this alone."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cabcast.analytics.clustering.zone_types import ZoneTypes
from cabcast.core.conditions import Conditions, join_by_date
from cabcast.core.history import History
from cabcast.forecasting.backtest.storage import StoredValidation
from cabcast.forecasting.explanation import Explanation
from cabcast.planning.lost_work import LostWork
from cabcast.planning.roster import Roster
from cabcast.reporting.track_record import IssuedScores
from cabcast.reporting.usual import average_usual
from cabcast.reporting.wording import call_zones
from cabcast.sources.zones.names import ZoneName

if TYPE_CHECKING:
    from cabcast.sources.zones.shapes import ZoneShapes

BANDS = ("forecast", "lo80", "hi80", "lo95", "hi95")


@dataclass(frozen=True)
class Briefing:
    """The frames are as `Forecast.table` gives them. What a store lacks is None."""

    history: History
    model_id: str
    model_kind: str
    trained_until: dt.date
    is_simulated: bool
    today: dt.date
    names: dict[str, ZoneName]
    shapes: "ZoneShapes | None"
    by_zone: pd.DataFrame
    citywide: pd.DataFrame
    explanation: Explanation
    by_hour: pd.DataFrame | None  # the busiest zones are enough
    follows_today: bool  # in its hours
    rosters: list[Roster]  # of all zones as one area, and then perhaps by borough
    plans_for_requests: bool
    lost_work: LostWork | None
    zone_types: ZoneTypes | None
    episodes: pd.DataFrame
    validation: StoredValidation | None
    issued: IssuedScores | None

    @cached_property
    def days(self) -> np.ndarray:
        """The days that are forecast."""
        return self.citywide["date"].to_numpy("datetime64[D]")

    @cached_property
    def conditions(self) -> Conditions:
        return join_by_date(self.days, self.history.weather, self.history.holidays)

    @cached_property
    def last_known_day(self) -> np.datetime64:
        return self.history.known_days[-1]

    @cached_property
    def zone_names(self) -> list[str]:
        return list(call_zones(self.history.zones, self.names).values())

    @cached_property
    def weekly_pickups(self) -> np.ndarray:
        """A sum of means. The medians of a zone with 0.4 pickups a day add up to none."""
        return self.means.sum(axis=1)

    @cached_property
    def means(self) -> np.ndarray:
        return self.spread(self.by_zone, "mean")

    @cached_property
    def usual(self) -> np.ndarray:
        return average_usual(self.history, self.days)

    @cached_property
    def busiest_first(self) -> np.ndarray:
        return np.argsort(-self.weekly_pickups, kind="stable")

    def find_places(self, frame: pd.DataFrame) -> np.ndarray:
        """Each row's zone as a place among the history's, or -1."""
        codes, zones = pd.factorize(frame["zone"])
        return pd.Index(self.history.zones).get_indexer(zones.astype(str))[codes]

    def spread(self, frame: pd.DataFrame, column: str, when: str = "date") -> np.ndarray:
        """A column as zones × the frame's distinct dates (or times), earliest first."""
        steps, distinct = pd.factorize(frame[when], sort=True)
        places = self.find_places(frame)
        grid = np.full((len(self.history.zones), len(distinct)), np.nan)
        grid[places[places >= 0], steps[places >= 0]] = frame[column].to_numpy(float)[places >= 0]
        return grid
