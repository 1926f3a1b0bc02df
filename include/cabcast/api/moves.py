"""`moves` and `replay`."""

import logging
import os
from pathlib import Path

import pandas as pd

from cabcast.core.zone_ids import sort_zones
from cabcast.filesystem import locate
from cabcast.forecasting.intraday.registry import load_intraday
from cabcast.ingestion.discovery import Input
from cabcast.ingestion.trip_arrays import read_trips
from cabcast.planning.cabs import read_cabs
from cabcast.planning.comparison import keep_later_trips, play_policies, tabulate_policies
from cabcast.planning.dispatch import count_usual_pickups, expect_pickups, plan_moves
from cabcast.planning.settings import check_fleet
from cabcast.planning.travel import build_roads, find_travel
from cabcast.store import StoreLike, open_store
from cabcast.store.demand import list_zones
from cabcast.store.measures import choose_demand
from cabcast.tables import ReadOptions, TableSource
from cabcast.tables.export import write_table

log = logging.getLogger(__name__)

Output = str | os.PathLike[str] | None


def moves(
    store: StoreLike,
    cabs: TableSource,
    *,
    service: str | None = None,
    options: ReadOptions | None = None,
    output: Output = None,
) -> pd.DataFrame:
    """Where idle cabs should go now. `cabs` has zone and cabs, or a row for each cab.

    An `output` that ends in .html gets the moves as arrows on the map.
    """
    store = open_store(store)
    service, catalog = store.choose_service(service), store.catalog()
    book, travel = store.zones(service), store.read(lambda s: find_travel(s, service))
    known = [*store.read(lambda s: list_zones(s, service)), *(travel.zones if travel else ())]
    rows = read_cabs(cabs, sort_zones([*known, *book.names]), book, options)
    measure = store.read(lambda snapshot: choose_demand(snapshot, service))
    predictor = load_intraday(store, service, measure=measure)
    zones = sort_zones([*known, *predictor.history.zones, *rows.zones])
    roads = build_roads(zones, travel, book, count_usual_pickups(predictor.history, zones))
    rates, now = expect_pickups(predictor, catalog.city.now())
    table = plan_moves(roads, rows, rates, now, book.names_by_id)
    log.info("Send %d of the %d cabs", table["cabs"].sum(), rows.cabs.sum())
    if output and Path(output).suffix.lower() == ".html":
        from cabcast.reporting.moves import describe_moves, render_moves

        view = describe_moves(table, book.load_shapes())
        locate(output).write_bytes(render_moves(view, service, catalog.is_simulated).encode())
    elif output:
        write_table([table], Path(output))
    if output:
        log.info("Wrote %s", output)
    return table


def replay(
    store: StoreLike,
    trips: Input,
    *,
    cabs: int,
    carry_over: bool = False,
    service: str | None = None,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """What `moves` would have been worth on trips that follow the store's, beside two plain rules.

    Each day starts with the cabs idle, spread like the usual pickups, unless they `carry_over`.
    """
    check_fleet(cabs)
    store = open_store(store)
    service, timezone = store.choose_service(service), store.catalog().city.timezone
    book, travel = store.zones(service), store.read(lambda s: find_travel(s, service))
    logged = read_trips(trips, options, service=service, timezone=timezone, shapes=book.geojson)
    predictor = load_intraday(store, service)
    later = keep_later_trips(logged, predictor.demand)
    zones = sort_zones([*predictor.history.zones, *(travel.zones if travel else ()), *later.zones])
    roads = build_roads(zones, travel, book, count_usual_pickups(predictor.history, zones))
    table = tabulate_policies(play_policies(predictor, roads, later, cabs, carry_over), roads)
    log.info(
        "A log holds only the trips that were served, which are a floor on true demand. Read the "
        "policies against each other, not as the share of callers that the fleet loses."
    )
    return table
