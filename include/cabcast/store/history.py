"""A service's demand as the model and the live methods may use it, with its side tables."""

import itertools
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.counts import Grid
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import Event, History
from cabcast.core.limits import MAX_HISTORY_STEPS
from cabcast.core.trips import PICKUPS
from cabcast.store import coverage, delays, demand, side_tables, spans
from cabcast.store.catalog import Span
from cabcast.store.measures import check_measure
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import narrow_to_service


class TooManyStepsError(CabcastError):
    """There are too many zones and steps to hold. The days can still be read."""


class HistoryReader:
    """Reads any of a service's measures in a `window` of whole days, by default all.

    The pickups decide which days are usable for every measure, and are read only once.
    """

    def __init__(self, snapshot: Snapshot, service: str, window: Span | None = None) -> None:
        self._snapshot = snapshot = narrow_to_service(snapshot, service)
        self._service, self._window = service, window
        self._entry = snapshot.catalog.services[service]
        self._read_events = cache(partial(side_tables.read_events, snapshot))
        self._holidays = side_tables.read_holidays(snapshot)
        self._pickups = pickups = demand.read_days(snapshot, service, window=window)
        events, unseen = self._read_events(pickups.zones), self._entry.unseen
        self._unseen = [*unseen, *coverage.find_outages(pickups, unseen, self._holidays, events)]
        _blank_stored(snapshot, service, pickups, DAY_SECONDS, events)

    def read(self, measure: str, hourly: bool) -> History:
        days = self._read_days(measure)
        covariates = side_tables.read_covariates(self._snapshot, days.zones)
        # A covariate by the hour moves a day's total too, through its hours.
        if 24 * days.pickups.size <= MAX_HISTORY_STEPS:
            hourly |= any(covariate.is_hourly for covariate in covariates)
        return replace(
            self._join(days, measure, hourly),
            weather=side_tables.read_weather(self._snapshot),
            holidays=self._holidays,
            events=self._read_events(days.zones),
            covariates=covariates,
        )

    def read_demand(self, measure: str, hourly: bool) -> History:
        """Without the side tables."""
        return self._join(self._read_days(measure), measure, hourly)

    def _read_days(self, measure: str) -> Grid:
        check_measure(measure)
        if measure == PICKUPS:
            return self._pickups
        days = demand.read_days(self._snapshot, self._service, measure, self._window)
        events = self._read_events(days.zones)
        _blank_stored(self._snapshot, self._service, days, DAY_SECONDS, events)
        return days

    def _join(self, days: Grid, measure: str, hourly: bool) -> History:
        hours = None
        if hourly and demand.is_stored_by(self._entry, HOUR_SECONDS):
            hours = _read_usable(self._snapshot, self._service, HOUR_SECONDS, self._window, measure)
        return join_history(self._service, days, hours, self._unseen)


def read_history(
    snapshot: Snapshot,
    service: str,
    hourly: bool,
    measure: str = PICKUPS,
    window: Span | None = None,
) -> History:
    return HistoryReader(snapshot, service, window).read(measure, hourly)


def join_history(service: str, days: Grid, hours: Grid | None, unseen: list[Span]) -> History:
    """A day that was not seen whole becomes unknown, in its hours too."""
    dates, by_hour = days.times.astype("datetime64[D]"), None
    days.pickups[np.isin(dates.view(np.int64), spans.list_days(unseen))] = np.nan
    if hours:
        by_hour = hours.pickups.reshape(len(dates), 24, -1)
        by_hour.swapaxes(1, 2)[np.isnan(days.pickups)] = np.nan
    return History(service, days.zones, dates, days.pickups, by_hour)


def read_fine_demand(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    first_day: np.datetime64,
    measure: str = PICKUPS,
) -> FineDemand:
    """From that day, or the first that is stored, to the end of the newest complete step."""
    demand.require_step(snapshot, service, step_seconds)
    start = int(first_day.astype("datetime64[D]").astype(int)) * DAY_SECONDS
    window = (start, snapshot.catalog.services[service].covered[-1][1])
    if start >= window[1]:
        raise CabcastError(f"{service} has no demand on {spans.describe_days(window)}.")
    grid = _read_usable(snapshot, service, step_seconds, window, measure)
    fine = FineDemand(grid.times[0].item().date(), step_seconds, grid.pickups)
    complete_until = np.datetime64(delays.find_complete_until(snapshot, service), "s")
    return fine.until(fine.find_step(complete_until))


def read_series(
    snapshot: Snapshot, service: str, zone: str, step_seconds: int
) -> tuple[np.ndarray, np.ndarray]:
    """One zone's times and pickups, from the data's first moment to its last."""
    demand.require_step(snapshot, service, step_seconds)
    zones = demand.list_zones(snapshot, service)
    if zone not in zones:
        some = ", ".join(zones[:8]) + (", ..." if len(zones) > 8 else "")
        raise CabcastError(f"{service} has no zone {zone!r}. Its zones are {some}.")
    grid = _read_usable(snapshot, service, step_seconds, zone=zone)
    seen = spans.unite(snapshot.catalog.services[service].list_seen())
    inside = (grid.seconds + step_seconds > seen[0][0]) & (grid.seconds < seen[-1][1])
    return grid.times[inside], grid.pickups[inside, 0].astype(float)


def list_unknown_event_zones(snapshot: Snapshot) -> list[str]:
    """The zones that events or covariates name and that no service has, if any has demand."""
    unknown = {event.zone for event in side_tables.read_events(snapshot) if event.zone}
    for cells in side_tables.read_covariate_cells(snapshot):
        unknown.update(filter(None, cells.zones))
    services = snapshot.catalog.list_services()
    for service in services:
        zones = demand.list_zones(snapshot, service)
        lookup = side_tables.read_zone_lookup(narrow_to_service(snapshot, service), zones)
        unknown = {zone for zone in unknown if lookup.find(zone) not in zones}
    return sorted(unknown) if services else []


def blank_unusable(
    grid: Grid, step_seconds: int, events: tuple[Event, ...], timezone: str | None
) -> None:
    """Blank the excluded spans, and the hours at a clock change."""
    if timezone and step_seconds <= HOUR_SECONDS:
        changes = spans.find_clock_changes(timezone, (int(grid.seconds[0]), int(grid.seconds[-1])))
        grid.pickups[spans.contain(changes, grid.seconds)] = np.nan
    for event in events:
        if event.exclude and (event.zone is None or event.zone in grid.zones):
            rows = slice(*np.searchsorted(grid.seconds, spans.of_dates(event.start, event.end)))
            columns = slice(None) if event.zone is None else grid.zones.index(event.zone)
            grid.pickups[rows, columns] = np.nan


def check_size(service: str, steps: int, zones: int, step_seconds: int) -> None:
    if steps * zones > MAX_HISTORY_STEPS:
        raise TooManyStepsError(
            f"The {zones:,} zones of {service} have {steps * zones:,} counts in steps of "
            f"{demand.describe_step(step_seconds)}, and the limit is {MAX_HISTORY_STEPS:,}. Work "
            "by the day, or keep fewer zones or years in one service."
        )


def _blank_stored(
    snapshot: Snapshot, service: str, grid: Grid, step_seconds: int, events: tuple[Event, ...]
) -> None:
    delays.blank_absences(snapshot, service, grid, step_seconds)
    blank_unusable(grid, step_seconds, events, snapshot.catalog.city.timezone)


def _read_usable(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    window: Span | None = None,
    measure: str = PICKUPS,
    zone: str | None = None,
) -> Grid:
    """In single precision, which holds any count of a step up to 16 million."""
    [(start, end)] = demand.find_extent(snapshot, service, window)
    times = np.arange(start, end, step_seconds).view("datetime64[s]")
    pieces = demand.read_steps(snapshot, service, step_seconds, window, measure)
    first = next(pieces)
    zones = first.zones if zone is None else (zone,)
    check_size(service, len(times), len(zones), step_seconds)
    columns = slice(None) if zone is None else [first.zones.index(zone)]
    grid = Grid(times, zones, np.empty((len(times), len(zones)), np.float32))
    for piece in itertools.chain([first], pieces):
        row = np.searchsorted(times, piece.times[0])
        grid.pickups[row : row + len(piece.times)] = piece.pickups[:, columns]
    events = side_tables.read_events(narrow_to_service(snapshot, service), first.zones)
    _blank_stored(snapshot, service, grid, step_seconds, events)
    return grid
