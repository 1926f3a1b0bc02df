"""Stored demand as grids of time and zone, with unknown time kept apart from zero."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cabcast.core.blocks import split_blocks
from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, STEP_SECONDS, span_month
from cabcast.core.counts import Cells, Counts, Grid, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.trips import DROPOFFS, PICKUPS
from cabcast.store import facts, measures, paths, spans
from cabcast.store.catalog import Service, Span
from cabcast.store.coverage import read_covered
from cabcast.store.snapshot import Snapshot


def parse_step(every: str) -> int:
    if every not in STEP_SECONDS:
        raise CabcastError(f"`every` must be one of {', '.join(STEP_SECONDS)}, not {every!r}.")
    return STEP_SECONDS[every]


def list_zones(snapshot: Snapshot, service: str) -> tuple[str, ...]:
    return facts.list_daily_zones(snapshot.read(paths.daily(service)))


def read_days(
    snapshot: Snapshot, service: str, measure: str = PICKUPS, window: Span | None = None
) -> Grid:
    """Every day from the first to the last that is covered. Partial days hold what was seen."""
    [(start, end)] = find_extent(snapshot, service, window)
    times = np.arange(start, end, DAY_SECONDS)
    if measure != PICKUPS:
        pieces = list(read_steps(snapshot, service, DAY_SECONDS, window, measure))
        values = np.concatenate([piece.pickups for piece in pieces])
        return Grid(times.view("datetime64[s]"), pieces[0].zones, values)
    covered = read_covered(snapshot, service)
    grid = facts.unpack_daily_grid(snapshot.read(paths.daily(service)), times)
    grid.pickups[~spans.contain(covered, times)] = np.nan
    _leave_blank(grid, _read_blanks(snapshot, service, covered), DAY_SECONDS)
    return grid


def read_steps(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    window: Span | None = None,
    measure: str = PICKUPS,
) -> Iterator[Grid]:
    """A grid in pieces that fit in memory. Its files are read now, while the snapshot holds."""
    entry, stored = snapshot.catalog.services[service], measures.STORED[measure]
    extent = find_extent(snapshot, service, window)
    measures.require_measure(snapshot, service, measure, extent)
    zones, is_dropoffs = list_zones(snapshot, service), measure == DROPOFFS
    if is_dropoffs:
        zones = measures.add_dropoff_zones(snapshot, service, zones)
    # A month's file has the drop-offs of its last trips, which may lie in the next month.
    files = [
        (month, content, column)
        for month in spans.list_months(spans.round_to_days(extent, is_dropoffs))
        for table, column in stored.columns.items()
        if (content := snapshot.read_optional(paths.monthly(table, service, month)))
    ]
    blanks = _read_blanks(snapshot, service, extent)
    coarse = [span for step, held in entry.steps.items() if step_seconds % step for span in held]
    lacking = [*coarse, *measures.list_unmeasured(entry, measure)]
    known = spans.subtract(read_covered(snapshot, service), lacking)

    def lay_out(month: str) -> Iterator[Grid]:
        [(start, end)] = spans.clip(extent, span_month(month))
        months = spans.list_months([(start - is_dropoffs, end)])
        parts = [facts.unpack_column(file, column) for own, file, column in files if own in months]
        counts, times = concatenate_counts(parts).recode(zones), np.arange(start, end, step_seconds)
        for block in split_blocks(len(times), len(zones)):
            grid = fill_grid(counts, blanks, times[block], step_seconds, known, entry.unseen)
            np.divide(grid.pickups, stored.unit, out=grid.pickups)
            yield grid

    return (grid for month in spans.list_months(extent) for grid in lay_out(month))


def fill_grid(
    counts: Counts,
    blanks: Sequence[Cells],
    times: np.ndarray,
    step_seconds: int,
    known: list[Span],
    unseen: list[Span],
) -> Grid:
    """A cell with no count is zero in `known` time, and otherwise unknown."""
    values = counts.to_grid(times[0], len(times), step_seconds)
    # A step at the edge of the data is known if any of it was seen.
    is_unseen = spans.contain(unseen, times) & spans.contain(unseen, times + step_seconds - 1)
    values[is_unseen & ~values.any(axis=1) | ~spans.contain(known, times)] = np.nan
    grid = Grid(times.view("datetime64[s]"), counts.zones, values)
    _leave_blank(grid, blanks, step_seconds)
    return grid


def read_waits(
    snapshot: Snapshot, service: str, step_seconds: int, window: Span | None = None
) -> Iterator[Grid]:
    """The mean minutes from the wanted time to the pickup. NaN where no wait is known."""
    seconds = read_steps(snapshot, service, step_seconds, window, measures.WAIT_SECONDS)
    waits = read_steps(snapshot, service, step_seconds, window, measures.WAITED)
    return (
        replace(total, pickups=total.pickups / np.where(n.pickups > 0, n.pickups, np.nan) / 60)
        for total, n in zip(seconds, waits, strict=True)
    )


def find_extent(snapshot: Snapshot, service: str, window: Span | None) -> list[Span]:
    """The part of the window, if any, from the first covered day to the last."""
    covered = snapshot.catalog.services[service].covered
    whole = (covered[0][0], covered[-1][1])
    return spans.clip([whole], window or whole)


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


def _read_blanks(snapshot: Snapshot, service: str, window: list[Span]) -> list[Cells]:
    files = snapshot.read_months(paths.BLANKS, service, window)
    return [facts.unpack_rows(content, Cells) for content in files]


def _leave_blank(grid: Grid, blanks: Sequence[Cells], step_seconds: int) -> None:
    for cells in blanks:
        steps = (cells.times - grid.seconds[:1]) // step_seconds
        codes = cells.recode(grid.zones).zone_codes
        inside = (steps >= 0) & (steps < len(grid.times)) & (codes >= 0)
        grid.pickups[steps[inside], codes[inside]] = np.nan
