"""What the report reads from the store. Its sections are written from this alone."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from cabcast.analytics.clustering.zone_types import (
    ZONE_TYPES,
    ZoneTypes,
    find_zone_types,
    restore_zone_types,
)
from cabcast.core.conditions import join_by_date
from cabcast.core.errors import CabcastError
from cabcast.core.history import History
from cabcast.core.orders import REQUESTS
from cabcast.engine import LocalEngine
from cabcast.forecasting.backtest.storage import read_validation
from cabcast.forecasting.explanation import explain_days
from cabcast.forecasting.track_record.outcomes import find_shortfall
from cabcast.forecasting.track_record.scoring import read_recent_record, read_track_record
from cabcast.planning.lost_work import read_lost_work
from cabcast.planning.outlook import Outlook
from cabcast.reporting.usual import average_usual
from cabcast.reporting.wording import find_display_names, say_span
from cabcast.store.artifacts import find_version_time, list_versions
from cabcast.store.measures import choose_demand
from cabcast.store.models import find_current_model
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_map

log = logging.getLogger(__name__)

HEAT_MAP_ZONES = 20


class Briefing:
    """The frames are as `Forecast.table` gives them, and the arrays are zones × days.

    A zone's `place` is its index among the history's zones. What the store lacks is None.
    """

    def __init__(self, snapshot: Snapshot, outlook: Outlook) -> None:
        history, week = outlook.data.history, outlook.by_zone
        self.history, self.model = history, outlook.model
        self.is_simulated = snapshot.catalog.is_simulated
        self.today = snapshot.catalog.city.today()
        self.last_known_day = history.known_days[-1]
        self.zone_book = read_service_map(snapshot, history.service)
        self.zone_names = list(find_display_names(history.zones, self.zone_book.names).values())

        self.by_zone, self.citywide = week.table(), week.table(total=True)
        self.days = self.citywide["date"].to_numpy("datetime64[D]")
        self.conditions = join_by_date(self.days, history.weather, history.holidays)
        self.explanation = explain_days(week)
        self.usual = average_usual(history, self.days)
        self.means = self.pivot(self.by_zone, "mean")
        self.weekly_pickups = self.means.sum(axis=1)  # A quiet zone's medians would add up to 0.
        self.busiest_first = np.argsort(-self.weekly_pickups, kind="stable")

        self.by_hour, self.follows_today = None, False
        if not outlook.request.is_by_zone:
            zones = [history.zones[place] for place in self.busiest_first[:HEAT_MAP_ZONES]]
            timezone, revision = outlook.data.timezone, outlook.by_area.revision
            self.by_hour = week.table("hour", zones=zones, timezone=timezone, revision=revision)
            self.follows_today = revision is not None

        self.plans_for_requests = choose_demand(snapshot, history.service) == REQUESTS
        self.lost_work = read_lost_work(snapshot, history)
        self.zone_types = _read_zone_types(snapshot, history)
        self.validation = read_validation(snapshot, history)
        self.issued = _score_issued(snapshot, history.service)

    def find_places(self, frame: pd.DataFrame) -> np.ndarray:
        """The place of each row's zone, or -1."""
        codes, zones = pd.factorize(frame["zone"])
        return pd.Index(self.history.zones).get_indexer(zones.astype(str))[codes]

    def pivot(self, frame: pd.DataFrame, column: str, when: str = "date") -> np.ndarray:
        """A column as zones × the frame's distinct dates (or times), earliest first."""
        steps, distinct = pd.factorize(frame[when], sort=True)
        places = self.find_places(frame)
        grid = np.full((len(self.history.zones), len(distinct)), np.nan)
        grid[places[places >= 0], steps[places >= 0]] = frame[column].to_numpy(float)[places >= 0]
        return grid


def _read_zone_types(snapshot: Snapshot, history: History) -> ZoneTypes | None:
    """Those that were stored since the model was trained, or else new ones."""
    model = find_current_model(snapshot.catalog, history.service)
    versions = list_versions(snapshot, ZONE_TYPES, history.service)
    try:
        stored = None
        if model and versions and find_version_time(versions[-1]) >= model.created_at:
            stored = restore_zone_types(history, snapshot.read(versions[-1]))
        return stored or find_zone_types(history, LocalEngine())  # too small a job for a cluster
    except CabcastError as error:
        log.info("The report has no zone types. %s", error)
        return None


def _score_issued(snapshot: Snapshot, service: str) -> dict[str, Any] | None:
    """The track record's newest days, however old they are."""
    covered = snapshot.catalog.services[service].covered
    recent = read_recent_record(snapshot, service)
    record = recent or read_track_record(snapshot, service, (covered[0][0], covered[-1][1]))
    if record is None:
        return None
    record = record.keep_newest()
    overall = record.score()
    return {
        "span": say_span(record.first_day, record.last_day),
        "is_recent": recent is not None,
        "overall": overall,
        "by_lead": record.score_by("lead").to_dict("records"),
        "is_behind": overall["mae"] > 1.01 * overall["naive_mae"],  # The page shows whole percents.
        "shortfall": find_shortfall(snapshot, service),
    }
