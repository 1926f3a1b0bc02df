"""What a trip log holds besides pickups: drop-offs, revenue, cab-hours, and travel times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.columns import concatenate
from cabcast.core.counts import Cells, Counts
from cabcast.core.errors import CabcastError
from cabcast.core.orders import CANCELLED, REQUESTS, UNSERVED
from cabcast.core.trips import (
    CAB_HOURS,
    DROPOFFS,
    MEASURES,
    MILLS,
    PICKUPS,
    REVENUE,
    Measures,
    Routes,
)
from cabcast.core.zone_ids import sort_zones
from cabcast.store import paths, spans
from cabcast.store.catalog import Load, Service, Span
from cabcast.store.facts import unpack_rows
from cabcast.store.journal import Journal
from cabcast.store.orders import STATES, WAITS, OrderSums
from cabcast.store.snapshot import Snapshot

SUMMED_MEASURES = (*MEASURES, REQUESTS, UNSERVED, CANCELLED)
COLUMNS = {DROPOFFS: "dropoffs", REVENUE: "revenue_mills", CAB_HOURS: "cab_seconds"}
WAITED, WAIT_SECONDS = "waits", "wait_seconds"  # the two sums behind the mean wait
UNITS = {REVENUE: MILLS, CAB_HOURS: HOUR_SECONDS}
_OF_ORDERS = {UNSERVED: STATES, CANCELLED: STATES, WAITED: WAITS, WAIT_SECONDS: WAITS}
_NEEDS = {
    DROPOFFS: "the drop-off zone, such as dropoff_zone",
    REVENUE: "the total or the fare",
    CAB_HOURS: "the drop-off time, such as dropoff_time",
    STATES: "statuses, such as status",
    WAITS: "the times when cabs were wanted, such as requested_time, beside the pickup times",
}
_TRAVEL_MONTHS = 12
_RECENT_MONTHS = 5
_FILES_NAMED = 5


@dataclass(frozen=True)
class Travel:
    """A row for each pair of zones that had a trip in the last twelve months with any."""

    zones: tuple[str, ...]
    origins: np.ndarray  # places in `zones`
    destinations: np.ndarray
    trips: np.ndarray
    shares: np.ndarray  # of the origin's trips
    minutes: np.ndarray  # the geometric mean; NaN where no trip was timed


def check_measure(measure: str, allowed: Sequence[str] = SUMMED_MEASURES) -> None:
    if measure not in allowed:
        raise CabcastError(f"`measure` must be one of {', '.join(allowed)}, not {measure!r}.")


def list_unmeasured(entry: Service, measure: str) -> list[Span]:
    """The days whose files lack its columns. With no statuses, the requests are the pickups."""
    if measure not in _OF_ORDERS:
        return entry.unmeasured.get(measure, [])
    with_rows = spans.round_to_days(entry.list_seen())
    return spans.subtract(with_rows, entry.order_days.get(_OF_ORDERS[measure], []))


def require_measure(snapshot: Snapshot, service: str, measure: str, window: list[Span]) -> None:
    entry = snapshot.catalog.services[service]
    seen = spans.intersect(spans.round_to_days(entry.list_seen()), window)
    is_pickups = measure in (PICKUPS, REQUESTS)
    if not (is_pickups or spans.subtract(seen, list_unmeasured(entry, measure))):
        raise _explain_lack(snapshot, service, measure)


def choose_demand(snapshot: Snapshot, service: str) -> str:
    """The measure to plan for: requests, where the log shows any that went unserved."""
    for path in snapshot.list_files(paths.of_service(paths.ORDERS, service))[::-1][:_RECENT_MONTHS]:
        if unpack_rows(snapshot.read(path), OrderSums).unserved.any():
            return REQUESTS
    return PICKUPS


def advise_on_coarse_loads(snapshot: Snapshot, service: str) -> str:
    """Which files to ingest again. Empty if none."""
    lacking = [list_unmeasured(snapshot.catalog.services[service], name) for name in COLUMNS]
    coarse = [
        load
        for load in Journal(snapshot, service).list_loads()
        if load.is_coarse and all(spans.intersect(days, load.spans) for days in lacking)
    ]
    files = list(dict.fromkeys(map(_name_file, coarse)))
    more = f" and {len(files) - _FILES_NAMED} more" * (len(files) > _FILES_NAMED)
    advice = "Some trips are stored with no drop-offs, revenue or cab-hours. Ingest again: "
    return f"{advice}{', '.join(files[:_FILES_NAMED])}{more}." if files else ""


def list_tables(measure: str) -> list[str]:
    """Those whose sum it is."""
    if measure in (PICKUPS, REQUESTS):
        return [paths.FACTS, paths.ORDERS] if measure == REQUESTS else [paths.FACTS]
    return [paths.ORDERS if measure in _OF_ORDERS else paths.MEASURES]


def unpack_measure(content: bytes, table: str, measure: str) -> Counts:
    """A measure's part in a month's file, in the whole units that it is stored in."""
    if table == paths.FACTS:
        return unpack_rows(content, Counts)
    rows: Cells = unpack_rows(content, OrderSums if table == paths.ORDERS else Measures)
    values = rows.arrays[(COLUMNS | {REQUESTS: UNSERVED}).get(measure, measure)]
    return Counts(rows.zones, rows.zone_codes, rows.times, values).select(values > 0)


def add_zones(
    snapshot: Snapshot, service: str, measure: str, zones: tuple[str, ...]
) -> tuple[str, ...]:
    """A zone may have drop-offs and no pickups."""
    if measure != DROPOFFS:
        return zones
    routes = _read_routes(snapshot, snapshot.list_files(paths.of_service(paths.ROUTES, service)))
    return sort_zones([*zones, *(zone for month in routes for zone in month.zones)])


def read_travel(snapshot: Snapshot, service: str) -> Travel:
    files = snapshot.list_files(paths.of_service(paths.ROUTES, service))
    if not files:
        raise _explain_lack(snapshot, service, DROPOFFS)
    routes = concatenate(_read_routes(snapshot, files[-_TRAVEL_MONTHS:])).sum_pairs()
    timed = np.where(routes.timed_trips > 0, routes.timed_trips, np.nan)
    return Travel(
        routes.zones,
        routes.zone_codes,
        routes.dropoff_codes,
        routes.trips,
        routes.trips / np.bincount(routes.zone_codes, routes.trips)[routes.zone_codes],
        np.exp(routes.log_seconds_mills / MILLS / timed) / 60,
    )


def _name_file(load: Load) -> str:
    """A downloaded month has moved since it was read."""
    if not (load.month and len(load.originals) == 1):
        return load.source
    return load.originals[0].name.replace(f"/{paths.INCOMING}/", f"/{paths.ACCEPTED}/")


def _read_routes(snapshot: Snapshot, files: list[str]) -> list[Routes]:
    return [unpack_rows(snapshot.read(path), Routes) for path in files]


def _explain_lack(snapshot: Snapshot, service: str, measure: str) -> CabcastError:
    advice = "" if measure in _OF_ORDERS else advise_on_coarse_loads(snapshot, service)
    needed = _NEEDS[_OF_ORDERS.get(measure, measure)]
    what = {WAITS: "waits", STATES: f"{measure} orders"}.get(_OF_ORDERS.get(measure, ""), measure)
    return CabcastError(
        f"The store has no {what} of {service} on these days. "
        + (advice or f"Ingest a trip log with a column of {needed}.")
    )
