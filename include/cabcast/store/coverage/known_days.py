"""The days whose demand is known, zeros included."""

from collections.abc import Callable

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS
from cabcast.core.conditions import Holidays
from cabcast.core.counts import NO_COUNTS, Counts
from cabcast.store import paths, side_tables, spans
from cabcast.store.catalog import Service, Span
from cabcast.store.coverage import closures, partial_days
from cabcast.store.facts import unpack_rows
from cabcast.store.snapshot import Snapshot


def update_coverage(
    entry: Service, touched: list[Span], daily: Counts, read_totals: Callable[[str], Counts]
) -> None:
    """Works out `covered` and `unseen` again, after a change to the time `touched`.

    `read_totals` gives the whole city's finest counts in a month.
    """
    if not entry.list_seen():
        entry.covered, entry.unseen = [], []
        return
    days = spans.list_days(entry.list_seen())
    # Whoever loads one month of each year from TLC has not found a city that closes.
    has_months = any(load.month for load in entry.loads)
    seasons = days[:0] if has_months else closures.find_closed_seasons(days)
    quiet = _find_quiet_days(days, entry.exported, daily)
    entry.covered = spans.span_days(
        np.r_[days, quiet, closures.find_closed_weekdays(days), seasons]
    )
    partial_days.update_unseen(entry, touched, read_totals)


def read_covered(snapshot: Snapshot, service: str) -> list[Span]:
    """The covered days with the closed holidays, which depend on the city's present calendar."""
    entry = snapshot.catalog.services[service]
    if not (entry.covered[1:] and snapshot.holds(paths.HOLIDAYS)):
        return entry.covered
    return add_closed_holidays(entry, side_tables.read_holidays(snapshot))


def add_closed_holidays(entry: Service, holidays: Holidays) -> list[Span]:
    if not entry.covered[1:]:
        return entry.covered
    names = dict(
        zip(holidays.dates.astype(np.int64).tolist(), holidays.names.tolist(), strict=True)
    )
    closed = closures.find_closed_holidays(spans.list_days(entry.list_seen()), names)
    return spans.unite([*entry.covered, *spans.span_days(closed)])


def _find_quiet_days(days: np.ndarray, exported: list[Span], daily: Counts) -> np.ndarray:
    """The empty days inside an export that chance explains."""
    gaps = spans.intersect(spans.find_gaps(spans.span_days(days)), exported)
    if not (gaps and daily):
        return days[:0]
    totals, reach = daily.sum_zones(DAY_SECONDS), partial_days.NEARBY_DAYS * DAY_SECONDS

    def is_chance(start: int, end: int) -> bool:
        nearby = spans.clip(exported, (start - reach, end + reach))
        pickups = totals.pickups[spans.contain(nearby, totals.times)]
        others = max(spans.measure(nearby) - (end - start), DAY_SECONDS) / DAY_SECONDS
        # Closed days thin the mean. A Poisson rate is at least the mean of its busy days, less one.
        rate = max(pickups.sum() / others, pickups.sum() / max(len(pickups), 1) - 1)
        return rate * (end - start) / DAY_SECONDS < partial_days.MISSED_PICKUPS

    return spans.list_days(gap for gap in gaps if is_chance(*gap))


def read_totals(snapshot: Snapshot, service: str, month: str) -> Counts:
    path = paths.monthly(paths.FACTS, service, month)
    facts = unpack_rows(snapshot.read(path), Counts) if snapshot.holds(path) else NO_COUNTS
    return facts.sum_zones(SLOT_SECONDS)
