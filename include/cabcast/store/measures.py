"""The measures that a store sums, where each is kept, and the travel times between zones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.columns import concatenate
from cabcast.core.errors import CabcastError
from cabcast.core.orders import CANCELLED, REQUESTS, UNSERVED
from cabcast.core.trips import CAB_HOURS, DROPOFFS, MEASURES, MILLS, PICKUPS, REVENUE, Routes
from cabcast.core.zone_ids import sort_zones
from cabcast.store import paths, spans
from cabcast.store.catalog import STATES, WAITS, Load, Service, Span
from cabcast.store.facts import unpack_column, unpack_rows
from cabcast.store.journal import Journal
from cabcast.store.snapshot import Snapshot

SUMMED_MEASURES = (*MEASURES, REQUESTS, UNSERVED, CANCELLED)
WAITED, WAIT_SECONDS = "waits", "wait_seconds"  # the two sums behind the mean wait

_TRAVEL_MONTHS = 12
_RECENT_MONTHS = 5
_FILES_NAMED = 5


@dataclass(frozen=True)
class StoredMeasure:
    columns: dict[str, str]  # by table; the measure is their sum
    unit: int = 1  # they are stored as whole numbers of this fraction
    order_days: str = ""  # for a measure of orders, the catalog's list of the days that have it


# With no statuses, the requests are the pickups.
STORED = {
    PICKUPS: StoredMeasure({paths.FACTS: "pickups"}),
    REQUESTS: StoredMeasure({paths.FACTS: "pickups", paths.ORDERS: "unserved"}),
    DROPOFFS: StoredMeasure({paths.MEASURES: "dropoffs"}),
    REVENUE: StoredMeasure({paths.MEASURES: "revenue_mills"}, MILLS),
    CAB_HOURS: StoredMeasure({paths.MEASURES: "cab_seconds"}, HOUR_SECONDS),
    UNSERVED: StoredMeasure({paths.ORDERS: "unserved"}, order_days=STATES),
    CANCELLED: StoredMeasure({paths.ORDERS: "cancelled"}, order_days=STATES),
    WAITED: StoredMeasure({paths.ORDERS: "waits"}, order_days=WAITS),
    WAIT_SECONDS: StoredMeasure({paths.ORDERS: "wait_seconds"}, order_days=WAITS),
}
_NEEDED_COLUMNS = {
    DROPOFFS: "the drop-off zone, such as dropoff_zone",
    REVENUE: "the total or the fare",
    CAB_HOURS: "the drop-off time, such as dropoff_time",
    STATES: "statuses, such as status",
    WAITS: "the times when cabs were wanted, such as requested_time, beside the pickup times",
}


@dataclass(frozen=True)
class Travel:
    """A row for each pair of zones that had a trip in the last twelve months with any."""

    zones: tuple[str, ...]
    origins: np.ndarray  # indices into `zones`
    destinations: np.ndarray
    trips: np.ndarray
    shares: np.ndarray  # of the origin's trips
    minutes: np.ndarray  # the geometric mean; NaN where no trip was timed


def check_measure(measure: str, allowed: Sequence[str] = SUMMED_MEASURES) -> None:
    if measure not in allowed:
        raise CabcastError(f"`measure` must be one of {', '.join(allowed)}, not {measure!r}.")


def list_unmeasured(entry: Service, measure: str) -> list[Span]:
    """The days whose files lack the measure's columns."""
    if key := STORED[measure].order_days:
        return spans.subtract(spans.round_to_days(entry.list_seen()), entry.order_days.get(key, []))
    return entry.unmeasured.get(measure, [])


def require_measure(snapshot: Snapshot, service: str, measure: str, window: list[Span]) -> None:
    if measure in (PICKUPS, REQUESTS):
        return
    entry = snapshot.catalog.services[service]
    seen = spans.intersect(spans.round_to_days(entry.list_seen()), window)
    if not spans.subtract(seen, list_unmeasured(entry, measure)):
        raise _explain_lack(snapshot, service, measure)


def choose_demand(snapshot: Snapshot, service: str) -> str:
    """The measure to plan for: requests, where the log shows any that went unserved."""
    recent = snapshot.list_files(paths.of_service(paths.ORDERS, service))[-_RECENT_MONTHS:]
    has_unserved = any(unpack_column(snapshot.read(path), "unserved") for path in recent)
    return REQUESTS if has_unserved else PICKUPS


def advise_on_coarse_loads(snapshot: Snapshot, service: str) -> str:
    """Which files to ingest again. Empty if none."""
    lacking = [list_unmeasured(snapshot.catalog.services[service], name) for name in MEASURES[1:]]
    coarse = [
        load
        for load in Journal(snapshot, service).list_loads()
        if load.is_coarse and all(spans.intersect(days, load.spans) for days in lacking)
    ]
    files = list(dict.fromkeys(map(_name_file, coarse)))
    more = f" and {len(files) - _FILES_NAMED} more" if files[_FILES_NAMED:] else ""
    advice = "Some trips are stored with no drop-offs, revenue or cab-hours. Ingest again: "
    return f"{advice}{', '.join(files[:_FILES_NAMED])}{more}." if files else ""


def add_dropoff_zones(snapshot: Snapshot, service: str, zones: tuple[str, ...]) -> tuple[str, ...]:
    """A zone may have drop-offs and no pickups."""
    files = snapshot.list_files(paths.of_service(paths.ROUTES, service))
    months = (unpack_rows(snapshot.read(path), Routes) for path in files)
    return sort_zones([*zones, *(zone for routes in months for zone in routes.zones)])


def read_travel(snapshot: Snapshot, service: str) -> Travel:
    files = snapshot.list_files(paths.of_service(paths.ROUTES, service))[-_TRAVEL_MONTHS:]
    if not files:
        raise _explain_lack(snapshot, service, DROPOFFS)
    routes = concatenate([unpack_rows(snapshot.read(path), Routes) for path in files]).sum_pairs()
    timed = np.where(routes.timed_trips > 0, routes.timed_trips, np.nan)
    shares = routes.trips / np.bincount(routes.zone_codes, routes.trips)[routes.zone_codes]
    minutes = np.exp(routes.log_seconds_mills / MILLS / timed) / 60
    origins, destinations = routes.zone_codes, routes.dropoff_codes
    return Travel(routes.zones, origins, destinations, routes.trips, shares, minutes)


def _name_file(load: Load) -> str:
    """A downloaded month has moved since it was read."""
    if not (load.month and len(load.originals) == 1):
        return load.source
    return load.originals[0].name.replace(f"/{paths.INCOMING}/", f"/{paths.ACCEPTED}/")


def _explain_lack(snapshot: Snapshot, service: str, measure: str) -> CabcastError:
    key = STORED[measure].order_days
    advice = "" if key else advise_on_coarse_loads(snapshot, service)
    what = {WAITS: "waits", STATES: f"{measure} orders"}.get(key, measure)
    return CabcastError(
        f"The store has no {what} of {service} on these days. "
        + (advice or f"Ingest a trip log with a column of {_NEEDED_COLUMNS[key or measure]}.")
    )
