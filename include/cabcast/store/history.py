"""What the store knows of a service, as the model and the live methods may use it."""

import itertools
from dataclasses import replace

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.history import Event, History
from cabcast.core.limits import MAX_HISTORY_STEPS
from cabcast.core.trips import PICKUPS
from cabcast.store import demand, side_tables, spans
from cabcast.store.catalog import Span
from cabcast.store.covariates import read_covariate_cells, read_covariates
from cabcast.store.coverage.absences import blank_absences
from cabcast.store.coverage.outages import find_outages
from cabcast.store.demand import Grid
from cabcast.store.measures import check_measure
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import narrow_to_service


class TooManyStepsError(CabcastError):
    """There are too many zones and steps to hold. The days can still be read."""


def read_history(
    snapshot: Snapshot,
    service: str,
    hourly: bool,
    measure: str = PICKUPS,
    window: Span | None = None,
) -> History:
    """`window` is whole days, by default all."""
    check_measure(measure)
    snapshot = narrow_to_service(snapshot, service)
    entry = snapshot.catalog.services[service]
    grid = demand.read_days(snapshot, service, measure, window)
    events = side_tables.read_events(snapshot, grid.zones)
    holidays = side_tables.read_holidays(snapshot)
    pickups = grid if measure == PICKUPS else demand.read_days(snapshot, service, window=window)
    unseen = [*entry.unseen, *find_outages(pickups, entry.unseen, holidays, events)]
    blank_absences(snapshot, service, grid, DAY_SECONDS)
    blank_unusable(grid, DAY_SECONDS, events, snapshot.catalog.city.timezone)
    covariates, hours = read_covariates(snapshot, grid.zones), None
    # Even a day's total follows from the hours that such a covariate moves.
    hourly |= any(c.is_hourly for c in covariates) and 24 * grid.pickups.size <= MAX_HISTORY_STEPS
    if hourly and demand.is_stored_by(entry, HOUR_SECONDS):
        hours = read_usable_steps(snapshot, service, HOUR_SECONDS, window, measure)
    return replace(
        join_history(service, grid, hours, unseen),
        weather=side_tables.read_weather(snapshot),
        holidays=holidays,
        events=events,
        covariates=covariates,
    )


def join_history(service: str, days: Grid, hours: Grid | None, unseen: list[Span]) -> History:
    """A day that was not seen whole is unknown, in its hours too."""
    dates, by_hour = days.times.astype("datetime64[D]"), None
    days.pickups[np.isin(dates.view(np.int64), spans.list_days(unseen))] = np.nan
    if hours:
        by_hour = hours.pickups.reshape(len(dates), DAY_SECONDS // HOUR_SECONDS, -1)
        by_hour.swapaxes(1, 2)[np.isnan(days.pickups)] = np.nan
    return History(service, days.zones, dates, days.pickups, by_hour)


def read_series(
    snapshot: Snapshot, service: str, zone: str, step_seconds: int
) -> tuple[np.ndarray, np.ndarray]:
    """One zone's times and pickups, from the data's first moment to its last."""
    demand.require_step(snapshot, service, step_seconds)
    zones = demand.list_zones(snapshot, service)
    if zone not in zones:
        some = ", ".join(zones[:8]) + (", ..." if len(zones) > 8 else "")
        raise CabcastError(f"{service} has no zone {zone!r}. Its zones are {some}.")
    grid = read_usable_steps(snapshot, service, step_seconds, zone=zone)
    held = spans.unite(snapshot.catalog.services[service].list_seen())
    start, end = held[0][0], held[-1][1]
    seconds = grid.times.view(np.int64)
    seen = (seconds + step_seconds > start) & (seconds < end)
    return grid.times[seen], grid.pickups[seen, 0].astype(float)


def list_unknown_event_zones(snapshot: Snapshot) -> list[str]:
    """The zones that events or covariates name and that no service has, if any has demand."""
    unknown = {event.zone for event in side_tables.read_events(snapshot) if event.zone}
    unknown |= {zone for cells in read_covariate_cells(snapshot) for zone in cells.zones if zone}
    services = snapshot.catalog.list_services()
    for service in services:
        zones = demand.list_zones(snapshot, service)
        lookup = side_tables.read_zone_lookup(narrow_to_service(snapshot, service), zones)
        unknown = {zone for zone in unknown if lookup.find(zone) not in zones}
    return sorted(unknown) if services else []


def read_usable_steps(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    window: Span | None = None,
    measure: str = PICKUPS,
    zone: str | None = None,
) -> Grid:
    """NaN also where a feed is absent, in excluded spans, and at a clock change."""
    grid = _read_grid(snapshot, service, step_seconds, window, measure, zone)
    blank_absences(snapshot, service, grid, step_seconds)
    zones = demand.list_zones(snapshot, service)
    events = side_tables.read_events(narrow_to_service(snapshot, service), zones)
    blank_unusable(grid, step_seconds, events, snapshot.catalog.city.timezone)
    return grid


def blank_unusable(
    grid: Grid, step_seconds: int, events: tuple[Event, ...], timezone: str | None
) -> None:
    """Excluded spans, and the hours at a clock change."""
    seconds = grid.times.view(np.int64)
    if step_seconds <= HOUR_SECONDS:
        changes = demand.find_clock_changes(timezone, (int(seconds[0]), int(seconds[-1])))
        grid.pickups[spans.contain(changes, seconds)] = np.nan
    for event in events:
        if event.exclude and (event.zone is None or event.zone in grid.zones):
            span = np.array([event.start, event.end], "datetime64[D]") + np.arange(2)
            rows = slice(*np.searchsorted(grid.times, span))
            columns = slice(None) if event.zone is None else grid.zones.index(event.zone)
            grid.pickups[rows, columns] = np.nan


def check_size(service: str, steps: int, zones: int, step_seconds: int) -> None:
    if steps * zones > MAX_HISTORY_STEPS:
        raise TooManyStepsError(
            f"The {zones:,} zones of {service} have {steps * zones:,} counts in steps of "
            f"{demand.describe_step(step_seconds)}, and the limit is {MAX_HISTORY_STEPS:,}. Work "
            "by the day, or keep fewer zones or years in one service."
        )


def _read_grid(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    window: Span | None,
    measure: str,
    zone: str | None,
) -> Grid:
    """In single precision, which holds any count of a step up to 16 million."""
    [(start, end)] = demand.find_extent(snapshot, service, window)
    times = np.arange(start, end, step_seconds).view("datetime64[s]")
    pieces = demand.read_steps(snapshot, service, step_seconds, window, measure)
    first = next(pieces)
    zones = first.zones if zone is None else (zone,)
    check_size(service, len(times), len(zones), step_seconds)
    columns = slice(None) if zone is None else [first.zones.index(zone)]
    pickups = np.empty((len(times), len(zones)), np.float32)
    for piece in itertools.chain([first], pieces):
        row = np.searchsorted(times, piece.times[0])
        pickups[row : row + len(piece.times)] = piece.pickups[:, columns]
    return Grid(times, zones, pickups)
