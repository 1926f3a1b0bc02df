"""What the page says of one service. Each part has a template in templates/sections/."""

import calendar
import datetime as dt
from dataclasses import dataclass, replace

import pandas as pd

from cabcast.core.clock import infer_step
from cabcast.forecasting.intraday.staleness import describe_staleness
from cabcast.forecasting.track_record.scoring import TrackRecord, read_recent_record
from cabcast.operations import notes, results
from cabcast.operations.health import ask_for_timezone, read_service_status
from cabcast.reporting.episodes import FEWEST_PICKUPS
from cabcast.reporting.moves import MovesView, describe_moves
from cabcast.store import spans
from cabcast.store.coverage import read_covered
from cabcast.store.snapshot import Snapshot
from cabcast.store.status import ServiceStatus
from cabcast.store.zone_books import read_service_map, read_service_zones

_SHOWN_ZONES = 10
_SHOWN_DAYS = 7
_SHOWN_LEADS = 7
_SHOWN_ALERTS = 5


@dataclass(frozen=True)
class NextHours:
    busiest: pd.DataFrame  # names down, times across
    total: pd.Series  # the means of all zones
    staleness: str | None
    alerts: list[dict]  # those that are still open, the largest first


@dataclass(frozen=True)
class ServiceView:
    status: ServiceStatus
    record: TrackRecord | None
    scores_by_lead: dict[str, dict[str, float]]  # by a lead, or a range of them
    coverage: dict[int, list[float]]  # by year, the share of each month's days
    decision: notes.Decision | None
    experiment: notes.Experiment | None
    next_hours: NextHours | None
    cabs: notes.MovesOrigin | None
    moves: MovesView | None  # None once they are too old to act on
    forecast: pd.DataFrame | None
    origin: notes.ForecastOrigin | None
    files: list[str]


def describe_service(snapshot: Snapshot, service: str) -> ServiceView:
    record, cabs = read_recent_record(snapshot, service), notes.MOVES_ORIGIN.read(snapshot, service)
    moves = results.MOVES.read(snapshot, service) if cabs and cabs.is_fresh else None
    return ServiceView(
        status=read_service_status(snapshot, service),
        record=record,
        scores_by_lead=_score_by_lead(record) if record else {},
        coverage=_measure_coverage(snapshot, service),
        decision=notes.DECISION.read(snapshot, service),
        experiment=notes.EXPERIMENT.read(snapshot, service),
        next_hours=_describe_next_hours(snapshot, service),
        cabs=cabs,
        moves=None if moves is None else describe_moves(moves, read_service_map(snapshot, service)),
        forecast=_summarise_forecast(snapshot, service),
        origin=notes.FORECAST_ORIGIN.read(snapshot, service),
        files=[name for name, r in results.FILES.items() if r.list_versions(snapshot, service)],
    )


def _score_by_lead(record: TrackRecord) -> dict[str, dict[str, float]]:
    leads = record.rows["lead"]
    width = (leads.max() - leads.min()) // _SHOWN_LEADS + 1
    by_lead = {}
    for _, rows in record.rows.groupby((leads - leads.min()) // width):
        ends = dict.fromkeys(map(str, (rows["lead"].min(), rows["lead"].max())))
        by_lead[" to ".join(ends)] = replace(record, rows=rows).score()
    return by_lead


def _measure_coverage(snapshot: Snapshot, service: str) -> dict[int, list[float]]:
    days: list[dt.date] = spans.list_days(read_covered(snapshot, service)).astype("M8[D]").tolist()
    shares = {year: [0.0] * 12 for year in range(days[0].year, days[-1].year + 1)}
    for day in days:
        shares[day.year][day.month - 1] += 1 / calendar.monthrange(day.year, day.month)[1]
    return shares


def _summarise_forecast(snapshot: Snapshot, service: str) -> pd.DataFrame | None:
    """The first days across, and the busiest zones down."""
    rows = results.FORECAST.read(snapshot, service)
    if rows is None:
        return None
    table = rows.pivot_table("forecast", "zone", "date", "sum").iloc[:, :_SHOWN_DAYS]
    busiest = table.loc[table.sum(axis=1).nlargest(_SHOWN_ZONES).index]
    return busiest.rename(index=read_service_zones(snapshot, service).names_by_id)


def _describe_next_hours(snapshot: Snapshot, service: str) -> NextHours | None:
    rows = results.NOWCAST.read(snapshot, service)
    if rows is None:
        return None
    busiest = rows.groupby(["zone", "name"])["mean"].sum().nlargest(_SHOWN_ZONES).index
    table = rows.pivot_table("forecast", ["zone", "name"], "time").loc[busiest].droplevel("zone")
    times = rows["time"].to_numpy()
    staleness = None
    if not ask_for_timezone(snapshot.catalog):  # The server's clock may be hours off the city's.
        staleness = describe_staleness(times.min(), infer_step(times), snapshot.catalog.city)
    return NextHours(
        table, rows.groupby("time")["mean"].sum(), staleness, _list_open_alerts(snapshot, service)
    )


def _list_open_alerts(snapshot: Snapshot, service: str) -> list[dict]:
    rows = results.ALERTS.read(snapshot, service)
    if rows is None or rows.empty:
        return []
    rows["gap"] = (rows["value"] - rows["baseline"]).abs()
    rows = rows[rows["is_open"] & (rows["is_silent"] | (rows["gap"] >= FEWEST_PICKUPS))]
    return rows.nlargest(_SHOWN_ALERTS, "gap").to_dict("records")
