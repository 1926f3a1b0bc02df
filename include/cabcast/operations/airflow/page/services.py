"""What the page says of one service. Each part has a template in templates/sections/."""

import calendar
import datetime as dt
from dataclasses import dataclass

import pandas as pd

from cabcast.operations.airflow.page.files import list_files, read_newest_table
from cabcast.operations.airflow.page.moves import NewestMoves, describe_newest_moves
from cabcast.operations.airflow.page.next_hours import NextHours, describe_next_hours
from cabcast.operations.airflow.page.track_record import RecentScores, describe_recent_scores
from cabcast.operations.daily import ForecastOrigin, read_origin
from cabcast.operations.decisions import Decision, Experiment, read_decision, read_experiment
from cabcast.operations.health import read_service_status
from cabcast.operations.pruning import FORECASTS
from cabcast.store import spans
from cabcast.store.coverage.known_days import read_covered
from cabcast.store.snapshot import Snapshot
from cabcast.store.status import ServiceStatus
from cabcast.store.zone_books import read_service_zones

_SHOWN_ZONES = 10
_SHOWN_DAYS = 7


@dataclass(frozen=True)
class ServiceView:
    status: ServiceStatus
    scores: RecentScores | None
    coverage: dict[int, list[float]]  # by year, the share of each month's days
    decision: Decision | None
    is_chosen_by_hand: bool  # whether the current model is not the one that `decision` left
    experiment: Experiment | None
    next_hours: NextHours | None
    moves: NewestMoves | None
    forecast: pd.DataFrame | None
    origin: ForecastOrigin | None
    files: list[str]


def describe_service(snapshot: Snapshot, service: str) -> ServiceView:
    status, decision = read_service_status(snapshot, service), read_decision(snapshot, service)
    entry = snapshot.catalog.services[service]
    left = decision and decision.model_id
    return ServiceView(
        status=status,
        scores=describe_recent_scores(snapshot, service),
        coverage=_measure_coverage(snapshot, service),
        decision=decision,
        is_chosen_by_hand=left not in (None, entry.current_model),
        experiment=read_experiment(snapshot, service),
        next_hours=describe_next_hours(snapshot, service),
        moves=describe_newest_moves(snapshot, service),
        forecast=_summarise_forecast(snapshot, service),
        origin=read_origin(snapshot, service),
        files=list_files(snapshot, service),
    )


def _measure_coverage(snapshot: Snapshot, service: str) -> dict[int, list[float]]:
    days: list[dt.date] = spans.list_days(read_covered(snapshot, service)).astype("M8[D]").tolist()
    shares = {year: [0.0] * 12 for year in range(days[0].year, days[-1].year + 1)}
    for day in days:
        shares[day.year][day.month - 1] += 1 / calendar.monthrange(day.year, day.month)[1]
    return shares


def _summarise_forecast(snapshot: Snapshot, service: str) -> pd.DataFrame | None:
    """The first days across, and the busiest zones down."""
    rows = read_newest_table(snapshot, FORECASTS, service, ["date"])
    if rows is None:
        return None
    table = rows.pivot_table("forecast", "zone", "date", "sum").iloc[:, :_SHOWN_DAYS]
    busiest = table.loc[table.sum(axis=1).nlargest(_SHOWN_ZONES).index]
    return busiest.rename(index=read_service_zones(snapshot, service).names_by_id)
