"""Stored demand as grids of time and zone, with unknown time kept apart from zero."""

import datetime as dt
import zoneinfo
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cabcast.core.blocks import split_blocks
from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, STEP_SECONDS, span_month
from cabcast.core.counts import Cells, Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.trips import DROPOFFS, PICKUPS
from cabcast.store import measures, paths, spans
from cabcast.store.catalog import Service, Span
from cabcast.store.coverage.known_days import read_covered
from cabcast.store.days import list_daily_zones, read_daily_grid
from cabcast.store.facts import unpack_rows
from cabcast.store.snapshot import Snapshot


@dataclass(frozen=True)
class Grid:
    """Pickups, or another measure, at regular times. NaN is unknown."""

    times: np.ndarray  # datetime64[s]
    zones: tuple[str, ...]
    pickups: np.ndarray  # times × zones


def parse_step(every: str) -> int:
    if every not in STEP_SECONDS:
        raise CabcastError(f"`every` must be one of {', '.join(STEP_SECONDS)}, not {every!r}.")
    return STEP_SECONDS[every]


def list_zones(snapshot: Snapshot, service: str) -> tuple[str, ...]:
    return list_daily_zones(snapshot.read(paths.daily(service)))


def read_days(
    snapshot: Snapshot, service: str, measure: str = PICKUPS, window: Span | None = None
) -> Grid:
    """Every day from the first to the last that is covered. Partial days hold what was seen."""
    if measure != PICKUPS:
        return join_grids(list(read_steps(snapshot, service, DAY_SECONDS, window, measure)))
    covered = read_covered(snapshot, service)
    [(start, end)] = find_extent(snapshot, service, window)
    times = np.arange(start, end, DAY_SECONDS)
    zones, pickups = read_daily_grid(snapshot.read(paths.daily(service)), times)
    pickups[~spans.contain(covered, times)] = np.nan
    grid = Grid(times.view("datetime64[s]"), zones, pickups)
    for blanks in _read_blanks(snapshot, service, covered):
        _leave_blank(grid, blanks, DAY_SECONDS)
    return grid


def read_steps(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    window: Span | None = None,
    measure: str = PICKUPS,
) -> Iterator[Grid]:
    """A grid in pieces that fit in memory. The files are read at once."""
    entry, covered = snapshot.catalog.services[service], read_covered(snapshot, service)
    extent = find_extent(snapshot, service, window)
    measures.require_measure(snapshot, service, measure, extent)
    zones = measures.add_zones(snapshot, service, measure, list_zones(snapshot, service))
    # A month's file has the drop-offs of its last trips, which may lie in the next.
    contents = {
        (month, table): snapshot.read(path)
        for month in spans.list_months(spans.round_to_days(extent, measure == DROPOFFS))
        for table in measures.list_tables(measure)
        if snapshot.holds(path := paths.monthly(table, service, month))
    }
    blanks = _read_blanks(snapshot, service, extent)
    coarse = [span for step, held in entry.steps.items() if step_seconds % step for span in held]
    known = spans.subtract(covered, [*coarse, *measures.list_unmeasured(entry, measure)])

    @lru_cache(2)
    def unpack(month: str) -> Counts:
        own = {table: content for (each, table), content in contents.items() if each == month}
        return concatenate_counts([measures.unpack_measure(own[n], n, measure) for n in own])

    def cut(month: str) -> Iterator[Grid]:
        [(start, end)] = spans.clip(extent, span_month(month))
        months = spans.list_months([(start - (measure == DROPOFFS), end)])
        facts = concatenate_counts([unpack(each) for each in months]).recode(zones)
        times = np.arange(start, end, step_seconds)
        return (build(facts, times[block]) for block in split_blocks(len(times), len(zones)))

    def build(facts: Counts, times: np.ndarray) -> Grid:
        grid = fill_grid(facts, blanks, times, step_seconds, known, entry.unseen)
        np.divide(grid.pickups, measures.UNITS.get(measure, 1), out=grid.pickups)
        return grid

    return (grid for month in spans.list_months(extent) for grid in cut(month))


def fill_grid(
    facts: Counts,
    blanks: Sequence[Cells],
    times: np.ndarray,
    step_seconds: int,
    known: list[Span],
    unseen: list[Span],
) -> Grid:
    """Where no fact lies, it is zero in `known` time and else unknown."""
    values = facts.to_grid(times[0], len(times), step_seconds)
    # A step at the edge of the data is known if any of it was seen.
    is_unseen = spans.contain(unseen, times) & spans.contain(unseen, times + step_seconds - 1)
    values[is_unseen & ~values.any(axis=1) | ~spans.contain(known, times)] = np.nan
    grid = Grid(times.view("datetime64[s]"), facts.zones, values)
    for cells in blanks:
        _leave_blank(grid, cells, step_seconds)
    return grid


def read_waits(
    snapshot: Snapshot, service: str, step_seconds: int, window: Span | None = None
) -> Iterator[Grid]:
    """The mean minutes from the wanted time to the pickup. NaN where no wait is known."""
    seconds, waits = (
        read_steps(snapshot, service, step_seconds, window, measure)
        for measure in (measures.WAIT_SECONDS, measures.WAITED)
    )
    return (
        replace(total, pickups=total.pickups / np.where(n.pickups > 0, n.pickups, np.nan) / 60)
        for total, n in zip(seconds, waits, strict=True)
    )


def find_extent(snapshot: Snapshot, service: str, window: Span | None) -> list[Span]:
    """The part of the window, if any, from the first covered day to the last."""
    covered = read_covered(snapshot, service)
    whole = (covered[0][0], covered[-1][1])
    return spans.clip([whole], window or whole)


def join_grids(pieces: Sequence[Grid]) -> Grid:
    times, values = zip(*((piece.times, piece.pickups) for piece in pieces), strict=True)
    return Grid(np.concatenate(times), pieces[0].zones, np.concatenate(values))


def is_stored_by(service: Service, step_seconds: int) -> bool:
    """Whether any of the service's demand can be shown in steps of this length."""
    return any(step_seconds % step == 0 for step in service.steps)


def require_step(snapshot: Snapshot, service: str, step_seconds: int) -> None:
    entry = snapshot.catalog.services[service]
    if not is_stored_by(entry, step_seconds):
        raise CabcastError(
            f"The demand of {service} came in steps of {describe_step(min(entry.steps))}, so it "
            f"cannot be shown in steps of {describe_step(step_seconds)}. Ask for a longer step, "
            "or ingest trips or finer counts."
        )


def describe_step(seconds: int) -> str:
    return {DAY_SECONDS: "a day", HOUR_SECONDS: "an hour"}.get(seconds, f"{seconds // 60} minutes")


def find_clock_changes(timezone: str | None, span: Span) -> list[Span]:
    """The hours that the local clock skips or repeats."""
    if timezone is None:
        return []
    zone = zoneinfo.ZoneInfo(timezone)

    def offset(seconds: int, fold: int = 0) -> dt.timedelta | None:
        return spans.to_datetime(seconds).replace(tzinfo=zone, fold=fold).utcoffset()

    days = range(span[0] // DAY_SECONDS * DAY_SECONDS, span[1], DAY_SECONDS)
    return spans.unite(
        (hour, hour + HOUR_SECONDS)
        for day in days
        if offset(day) != offset(day + DAY_SECONDS, fold=1)
        for hour in range(day, day + DAY_SECONDS, HOUR_SECONDS)
        if any(offset(moment) != offset(moment, fold=1) for moment in (hour, hour + 1800))
    )


def _read_blanks(snapshot: Snapshot, service: str, window: list[Span]) -> list[Cells]:
    files = (paths.monthly(paths.BLANKS, service, month) for month in spans.list_months(window))
    return [unpack_rows(snapshot.read(path), Cells) for path in files if snapshot.holds(path)]


def _leave_blank(grid: Grid, blanks: Cells, step_seconds: int) -> None:
    steps = (blanks.times - grid.times[:1].view(np.int64)) // step_seconds
    codes = blanks.recode(grid.zones).zone_codes
    inside = (steps >= 0) & (steps < len(grid.times)) & (codes >= 0)
    grid.pickups[steps[inside], codes[inside]] = np.nan
