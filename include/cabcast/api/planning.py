"""`roster`, `moves` and `replay`: how many cabs are needed, and where."""

import datetime as dt
import logging
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cabcast.core.dates import DateLike, parse_date, parse_moment
from cabcast.core.orders import REQUESTS
from cabcast.core.zone_ids import sort_zones
from cabcast.forecasting.intraday.registry import load_intraday
from cabcast.forecasting.track_record.issuing import keep_forecast, warn_of_hindsight
from cabcast.ingestion.discovery import Input
from cabcast.planning.cabs import read_cabs
from cabcast.planning.dispatch import (
    MovePlan,
    choose_time,
    count_usual_pickups,
    expect_pickups,
    plan_moves,
    warn_of_cut_off,
)
from cabcast.planning.outlook import Request, as_list
from cabcast.planning.replay import compare_policies, keep_later_trips
from cabcast.planning.roads import build_roads, find_travel
from cabcast.planning.roster import plan_roster, read_past_hours
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings, check_fleet
from cabcast.planning.shifts import require_hours
from cabcast.planning.stored import open_outlook
from cabcast.store import Store, StoreLike, open_store, spans
from cabcast.store.demand import list_zones
from cabcast.store.measures import choose_demand
from cabcast.tables import ReadOptions, TableSource
from cabcast.tables.export import write_table

log = logging.getLogger(__name__)

Output = str | os.PathLike[str] | None


def roster(
    store: StoreLike = None,
    *,
    service: str | None = None,
    start: DateLike | None = None,
    days: int = 7,
    by: "TableSource | None" = None,
    shifts: str | Sequence[str] = THREE_SHIFTS,
    service_level: float = RosterSettings.service_level,
    utilisation: float = RosterSettings.utilisation,
    trip_minutes: float | None = None,
    cabs: int | None = None,
    scenario: "TableSource | Sequence[TableSource]" = (),
    options: ReadOptions | None = None,
    output: Output = None,
) -> pd.DataFrame:
    """Cabs that cover each shift's busiest hour with the probability `service_level`.

    `by` is "borough" or a table of zone and area; without it all zones are one area. An `output`
    that ends in .xlsx gets a sheet to print.

    With `cabs`, at most so many are on the road at once, placed where they cover most. The table
    then also has `needed`, and `uncovered`: the requests that are expected to find no cab.
    """
    settings = RosterSettings(service_level, utilisation, trip_minutes, cabs)
    store = open_store(store)
    service, layers = store.choose_service(service), as_list(scenario)
    measure = store.read(lambda snapshot: choose_demand(snapshot, service))
    request = Request(days, total=by is None, by=by, shifts=shifts, options=options)
    outlook, model_id = open_outlook(store, service, parse_date(start), request, measure, layers)
    require_hours(history := outlook.data.history)
    forecaster, first_day = outlook.by_area, outlook.start
    hours = None if trip_minutes else store.read(lambda s: read_past_hours(s, forecaster, measure))
    plan = plan_roster(forecaster, days, hours, settings)
    for sentence in plan.describe_shortage():
        log.info("%s", sentence)
    warn_of_hindsight(history, first_day, store.catalog().city.today())
    if measure == REQUESTS:
        log.info("The roster is for all requests, so its pickups include those that went unserved")
    elif not layers:
        keep_forecast(store, history, outlook.by_zone, model_id)
    if output and Path(output).suffix.lower() == ".xlsx":
        from cabcast.planning.sheet import write_roster

        label = f"{service}, simulated" if store.catalog().is_simulated else service
        write_roster(plan, f"from {first_day:%-d %B %Y}: {label}", Path(output))
    elif output:
        write_table([plan.table], Path(output))
    if output:
        log.info("Wrote %s", output)
    return plan.table


def moves(
    store: StoreLike,
    cabs: TableSource,
    *,
    at: dt.datetime | str | None = None,
    idle: str | Sequence[str] = (),
    service: str | None = None,
    options: ReadOptions | None = None,
    output: Output = None,
) -> pd.DataFrame:
    """Where idle cabs should go at the minute `at`, by default the present one.

    `cabs` has zone and cabs, or a row for each cab. With cab ids, each cab that should move gets a
    row with `cab_id`. `idle` adds statuses that mean idle.
    An `output` that ends in .html gets the moves as arrows on the map.
    """
    store = open_store(store)
    service = store.choose_service(service)
    plan = plan_for_cabs(store, service, cabs, at, idle, options)
    if output and Path(output).suffix.lower() == ".html":
        from cabcast.reporting.moves import render_moves
        from cabcast.reporting.page import save_page

        page = render_moves(plan, store.zones(service), service, store.catalog().is_simulated)
        save_page(page, output)
    elif output:
        write_table([plan.table], Path(output))
        log.info("Wrote %s", output)
    return plan.table


def plan_for_cabs(
    store: Store,
    service: str,
    cabs: TableSource,
    at: dt.datetime | str | None,
    idle: str | Sequence[str],
    options: ReadOptions | None,
) -> MovePlan:
    """The table of `moves`, with its time and its warnings."""
    catalog = store.catalog()
    book, travel = store.zones(service), store.read(lambda s: find_travel(s, service))
    known = [*store.read(lambda s: list_zones(s, service)), *(travel.zones if travel else ())]
    words = [idle] if isinstance(idle, str) else idle
    asked = None if at is None else parse_moment(at, catalog.city.today(), catalog.city.timezone)
    rows = read_cabs(cabs, sort_zones([*known, *book.names]), book, options, words)
    measure = store.read(lambda snapshot: choose_demand(snapshot, service))
    predictor = load_intraday(store, service, measure=measure)
    zones = sort_zones([*known, *predictor.history.zones, *rows.zones])
    roads = build_roads(zones, travel, book, count_usual_pickups(predictor.history, zones))
    end = spans.to_datetime(int(predictor.demand.end.astype(int)))
    time, of_age = choose_time(end, asked, catalog.city.now())
    table = plan_moves(roads, rows, expect_pickups(predictor, time), book.names_by_id)
    warnings = (*rows.warnings, *of_age, *warn_of_cut_off(roads, rows))
    plan = MovePlan(table, time, int(rows.cabs[rows.is_idle].sum()), warnings)
    for warning in warnings:
        log.warning("%s", warning)
    log.info(f"At {time:%Y-%m-%d %H:%M}, send {table['cabs'].sum()} of the {plan.idle} idle cabs")
    return plan


def replay(
    store: StoreLike,
    trips: Input,
    *,
    cabs: int,
    carry_over: bool = False,
    service: str | None = None,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """What `moves` would have been worth on trips that follow the store's, beside plainer rules.

    Each day starts with the cabs idle, spread like the usual pickups, unless they `carry_over`.
    """
    from cabcast.ingestion.trip_arrays import read_trips

    check_fleet(cabs)
    store = open_store(store)
    service, timezone = store.choose_service(service), store.catalog().city.timezone
    book, travel = store.zones(service), store.read(lambda s: find_travel(s, service))
    logged = read_trips(trips, options, service=service, timezone=timezone, shapes=book.geojson)
    predictor = load_intraday(store, service)
    later = keep_later_trips(logged, predictor.demand)
    zones = sort_zones([*predictor.history.zones, *(travel.zones if travel else ()), *later.zones])
    roads = build_roads(zones, travel, book, count_usual_pickups(predictor.history, zones))
    table = compare_policies(predictor, roads, later, cabs, carry_over)
    log.info(
        "A log holds only the trips that were served, which are a floor on true demand. Read the "
        "policies against each other, not as the share of callers that the fleet loses."
    )
    return table
