"""Zone types, clusters of a table's rows, pickup hotspots and bus stop visits.

`radius` is "close" or the published "mean". Hadoop keeps a job's files under the `store`.
"""

import logging
import os
from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from cabcast.analytics.clustering.hotspots import find_hotspots
from cabcast.analytics.clustering.reading import read_pickups, read_taps
from cabcast.analytics.clustering.rows import cluster_rows
from cabcast.analytics.clustering.seeding import Radius
from cabcast.analytics.clustering.stops import find_visits
from cabcast.analytics.clustering.zone_types import find_zone_types
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.engine import choose_engine
from cabcast.filesystem import locate
from cabcast.reporting.hotspots import render_hotspots
from cabcast.reporting.page import save_page
from cabcast.store import Store, StoreLike, open_store
from cabcast.tables import ReadOptions, TableSource, read_table
from cabcast.tables.frames import add_columns, copy_rows

log = logging.getLogger(__name__)


def cluster(
    source: "Store | TableSource | None" = None,
    *,
    columns: str | Sequence[str] | None = None,
    k: int | None = None,
    service: str | None = None,
    radius: Radius = "close",
    store: StoreLike = None,
    engine: str | None = None,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """A table's rows, plus `cluster`: 0 is the largest.

    Given a store or its folder: its zones, with `cluster`, `description` and `quiet`.
    """
    _check_radius(radius)
    if source is None:
        source = open_store(store)
    elif isinstance(source, str | os.PathLike) and locate(source).is_folder():
        source = Store(source)
    if isinstance(source, Store):
        if columns or radius != "close":
            raise CabcastError(
                f"{option('columns')} and {option('radius')} apply to a table, not to a store's "
                "zones."
            )
        history = source.history(service, hourly=True)
        return find_zone_types(history, choose_engine(engine, source.root), k).to_frame()
    if isinstance(columns, str):
        columns = [name.strip() for name in columns.split(",")]
    table = read_table(source, options)
    labels = cluster_rows(table, columns, k, radius, choose_engine(engine, open_store(store).root))
    return add_columns(copy_rows(source, table), cluster=_blank_negatives(labels))


def hotspots(
    source: TableSource,
    *,
    k: int | None = None,
    lat: str | None = None,
    lon: str | None = None,
    radius: Radius = "close",
    map_file: str | os.PathLike[str] | None = None,
    store: StoreLike = None,
    engine: str | None = None,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """`lat`, `lon`, `pickups`, `radius_km` and `busiest_hours` of each spot, the busiest first.

    `map_file` gets an HTML page of them.
    """
    _check_radius(radius)
    pickups = read_pickups(read_table(source, options), lat, lon)
    spots = find_hotspots(pickups, k, radius, choose_engine(engine, open_store(store).root))
    if map_file:
        save_page(render_hotspots(spots), map_file)
    return spots.table


def stops(
    source: TableSource,
    *,
    line: str | None = None,
    vehicle: str | None = None,
    store: StoreLike = None,
    engine: str | None = None,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """The card taps, plus `stop`, which numbers the visits, and that visit's `boardings`."""
    table = read_table(source, options)
    vehicles, times = read_taps(table, line, vehicle)
    is_known = (vehicles >= 0) & ~np.isnat(times)
    if not is_known.any():
        raise CabcastError(f"{table.name} has no tap with a time, a line and a vehicle.")
    if not is_known.all():
        log.warning("Taps with no time, line or vehicle get no stop: %d", (~is_known).sum())
    runner = choose_engine(engine, open_store(store).root)
    visits = find_visits(vehicles[is_known], times[is_known].astype(int), runner)
    stop, boardings = np.full((2, len(times)), -1)
    stop[is_known], boardings[is_known] = visits, np.bincount(visits)[visits]
    log.info("Taps: %d. Stop visits: %d", len(visits), visits.max() + 1)
    rows = copy_rows(source, table)
    return add_columns(rows, stop=_blank_negatives(stop), boardings=_blank_negatives(boardings))


def _check_radius(radius: str) -> None:
    if radius not in get_args(Radius):
        raise CabcastError(f"radius must be {' or '.join(get_args(Radius))}, not {radius!r}.")


def _blank_negatives(numbers: np.ndarray) -> np.ndarray | pd.arrays.IntegerArray:
    is_blank = numbers < 0
    return pd.arrays.IntegerArray(numbers, is_blank) if is_blank.any() else numbers
