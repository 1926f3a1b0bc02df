"""What the store knows of a service, as the model and the live methods may use it."""

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.history import Event, History
from cabcast.store import demand, side_tables, spans
from cabcast.store.covariates import read_covariate_cells, read_covariates
from cabcast.store.demand import Grid
from cabcast.store.snapshot import Snapshot


def read_history(snapshot: Snapshot, service: str, hourly: bool) -> History:
    entry = snapshot.catalog.services[service]
    grid = demand.read_days(snapshot, service)
    events = side_tables.read_events(snapshot, grid.zones)
    days = grid.times.astype("datetime64[D]")
    grid.pickups[np.isin(days.view(np.int64), spans.list_days(entry.unseen))] = np.nan
    _blank_excluded(grid, events)
    by_hour = None
    if hourly and demand.is_stored_by(entry, HOUR_SECONDS):
        hours = _read_usable_steps(snapshot, service, HOUR_SECONDS, events)
        by_hour = hours.pickups.reshape(len(days), DAY_SECONDS // HOUR_SECONDS, -1)
        by_hour[np.isnan(grid.pickups).all(axis=1)] = np.nan
    return History(
        service=service,
        zones=grid.zones,
        days=days,
        daily=grid.pickups,
        hourly=by_hour,
        weather=side_tables.read_weather(snapshot),
        holidays=side_tables.read_holidays(snapshot),
        events=events,
        covariates=read_covariates(snapshot, grid.zones),
    )


def read_series(
    snapshot: Snapshot, service: str, zone: str, step_seconds: int
) -> tuple[np.ndarray, np.ndarray]:
    """One zone's times and pickups, from the data's first moment to its last."""
    demand.require_step(snapshot, service, step_seconds)
    zones = demand.list_zones(snapshot, service)
    if zone not in zones:
        some = ", ".join(zones[:8]) + (", ..." if len(zones) > 8 else "")
        raise CabcastError(f"{service} has no zone {zone!r}. Its zones are {some}.")
    events = side_tables.read_events(snapshot, zones)
    grid = _read_usable_steps(snapshot, service, step_seconds, events, zone)
    loads = snapshot.catalog.services[service].loads
    start, end = min(load.start for load in loads), max(load.end for load in loads)
    seconds = grid.times.view(np.int64)
    seen = (seconds + step_seconds > start) & (seconds < end)
    return grid.times[seen], grid.pickups[seen, 0]


def list_unknown_event_zones(snapshot: Snapshot) -> list[str]:
    """The zones that events or covariates name and that no service has, if any has demand."""
    services = snapshot.catalog.list_services()
    zones = [zone for service in services for zone in demand.list_zones(snapshot, service)]
    named = {event.zone for event in side_tables.read_events(snapshot, zones) if event.zone}
    written = {zone for cells in read_covariate_cells(snapshot) for zone in cells.zones if zone}
    named |= set(map(side_tables.read_zone_lookup(snapshot, zones).find, written))
    return sorted(named.difference(zones)) if zones else []


def _read_usable_steps(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    events: tuple[Event, ...],
    zone: str | None = None,
) -> Grid:
    times, pickups = [], []
    for piece in demand.read_steps(snapshot, service, step_seconds):
        zones = piece.zones if zone is None else (zone,)
        columns = slice(None) if zone is None else [piece.zones.index(zone)]
        times.append(piece.times)
        pickups.append(piece.pickups[:, columns])
    grid = Grid(np.concatenate(times), zones, np.concatenate(pickups))
    seconds = grid.times.view(np.int64)
    extent = (int(seconds[0]), int(seconds[-1]))
    changes = demand.find_clock_changes(snapshot.catalog.city.timezone, extent)
    if step_seconds <= HOUR_SECONDS:
        grid.pickups[spans.contain(changes, seconds)] = np.nan
    _blank_excluded(grid, events)
    return grid


def _blank_excluded(grid: Grid, events: tuple[Event, ...]) -> None:
    for event in events:
        if event.exclude and (event.zone is None or event.zone in grid.zones):
            span = np.array([event.start, event.end], "datetime64[D]") + np.arange(2)
            rows = slice(*np.searchsorted(grid.times, span))
            columns = slice(None) if event.zone is None else grid.zones.index(event.zone)
            grid.pickups[rows, columns] = np.nan
