"""Stored demand as grids of time and zone, with unknown time kept apart from zero."""

import datetime as dt
import zoneinfo
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, span_month
from cabcast.core.counts import NO_COUNTS, Counts
from cabcast.core.errors import CabcastError
from cabcast.store import paths, spans
from cabcast.store.catalog import Service, Span
from cabcast.store.facts import unpack_days, unpack_month
from cabcast.store.snapshot import Snapshot

STEP_SECONDS = {"day": DAY_SECONDS, "hour": HOUR_SECONDS, "10min": 600, "5min": 300}
_PIECE_CELLS = 2_500_000  # a month of TLC's zones by five minutes


@dataclass(frozen=True)
class Grid:
    """Pickups at regular times; a row of NaN is unknown."""

    times: np.ndarray  # datetime64[s]
    zones: tuple[str, ...]
    pickups: np.ndarray  # times × zones


def parse_step(every: str) -> int:
    if every not in STEP_SECONDS:
        raise CabcastError(f"`every` must be one of {', '.join(STEP_SECONDS)}, not {every!r}.")
    return STEP_SECONDS[every]


def list_zones(snapshot: Snapshot, service: str) -> tuple[str, ...]:
    return unpack_days(snapshot.read(paths.daily(service))).zones


def read_days(snapshot: Snapshot, service: str) -> Grid:
    """Every day from the first to the last that is covered. Partial days hold what was seen."""
    covered = snapshot.catalog.services[service].covered
    facts = unpack_days(snapshot.read(paths.daily(service)))
    times = np.arange(covered[0][0], covered[-1][1], DAY_SECONDS)
    pickups = facts.to_grid(times[0], len(times), DAY_SECONDS)
    pickups[~spans.contain(covered, times)] = np.nan
    return Grid(times.view("datetime64[s]"), facts.zones, pickups)


def read_steps(
    snapshot: Snapshot, service: str, step_seconds: int, window: Span | None = None
) -> Iterator[Grid]:
    """A grid finer than days, in pieces that fit in memory. The files are read at once."""
    entry = snapshot.catalog.services[service]
    whole = (entry.covered[0][0], entry.covered[-1][1])
    zones = list_zones(snapshot, service)
    extent = spans.clip([whole], window or whole)
    contents = {
        month: snapshot.read(path) if snapshot.holds(path := paths.facts(service, month)) else None
        for month in spans.list_months(extent)
    }
    coarse = _find_coarse_days(entry, step_seconds)

    piece_seconds = max(1, _PIECE_CELLS // len(zones)) * step_seconds

    def cut(month: str) -> Iterator[Grid]:
        [(start, end)] = spans.clip(extent, span_month(month))
        content = contents[month]
        facts = (unpack_month(content) if content else NO_COUNTS).recode(zones)
        for first in range(start, end, piece_seconds):
            yield build(facts, first, min(first + piece_seconds, end))

    def build(facts: Counts, start: int, end: int) -> Grid:
        times = np.arange(start, end, step_seconds)
        pickups = facts.to_grid(start, len(times), step_seconds)
        # A step at the edge of the data is known if any of it was seen.
        unseen = spans.contain(entry.unseen, times)
        unseen &= spans.contain(entry.unseen, times + step_seconds - 1) & ~pickups.any(axis=1)
        unknown = unseen | spans.contain(coarse, times) | ~spans.contain(entry.covered, times)
        pickups[unknown] = np.nan
        return Grid(times.view("datetime64[s]"), zones, pickups)

    return (grid for month in contents for grid in cut(month))


def is_stored_by(service: Service, step_seconds: int) -> bool:
    """Whether any of the service's demand can be shown in steps of this length."""
    return any(step_seconds % load.step_seconds == 0 for load in service.loads)


def require_step(snapshot: Snapshot, service: str, step_seconds: int) -> None:
    entry = snapshot.catalog.services[service]
    if not is_stored_by(entry, step_seconds):
        stored = min(load.step_seconds for load in entry.loads)
        raise CabcastError(
            f"The demand of {service} came in steps of {describe_step(stored)}, so it cannot be "
            f"shown in steps of {describe_step(step_seconds)}. Ask for a longer step, or ingest "
            "trips or finer counts."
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


def _find_coarse_days(service: Service, step_seconds: int) -> list[Span]:
    coarse = [load for load in service.loads if step_seconds % load.step_seconds]
    return spans.span_days(spans.list_days(span for load in coarse for span in load.spans))
