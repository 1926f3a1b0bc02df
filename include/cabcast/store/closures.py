"""Days with no rows that are empty each time they come round. The fleet is closed on them."""

from collections import defaultdict

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.store import paths, spans
from cabcast.store.catalog import Span
from cabcast.store.snapshot import Snapshot
from cabcast.tables.parquet import unpack_table

_CLOSED_WEEKS = 3
_CLOSED_SHARE = 0.8
_YEAR_DAYS = 365.25
_FEW_HOLIDAYS = 3


def find_closed_weekdays(days: np.ndarray) -> np.ndarray:
    """The days missing from these ascending ones whose weekday is empty week after week."""
    empty = _list_short_breaks(days)
    closed = [np.empty(0, np.int64)]
    for weekday in range(7):
        shut, served = empty[empty % 7 == weekday], days[days % 7 == weekday]
        nearly_always = len(shut) >= _CLOSED_SHARE * (len(shut) + len(served))
        breaks = np.flatnonzero(np.diff(np.searchsorted(served, shut))) + 1
        runs = [shut] if nearly_always else np.split(shut, breaks)
        closed += [run for run in runs if len(run) >= _CLOSED_WEEKS]
    return np.concatenate(closed)


def find_closed_seasons(days: np.ndarray) -> np.ndarray:
    """The breaks whose dates are mostly empty in each other year too. There must be another."""
    weekly = find_closed_weekdays(days)
    served, shut = days.astype("M8[D]"), weekly.astype("M8[D]")
    years = int((days[-1] - days[0]) / _YEAR_DAYS) + 1
    shifts = np.delete(np.arange(-years, years + 1), years)[:, None] * 12
    closed = [np.empty(0, np.int64)]
    for start, end in spans.find_gaps(spans.span_days(days)):
        gap = np.setdiff1d(np.arange(start // DAY_SECONDS, end // DAY_SECONDS), weekly)
        if not len(gap):
            continue
        dates = gap.astype("M8[D]")
        months = dates.astype("M8[M]")
        others = (months + shifts).astype("M8[D]") + (dates - months)
        tells = (others > served[0]) & (others < served[-1]) & ~np.isin(others, shut)
        is_met = 2 * tells.sum(axis=1) > len(gap)
        is_open = 2 * np.isin(others, served).sum(axis=1) > tells.sum(axis=1)
        if is_met.any() and not is_open[is_met].any():
            closed.append(gap)
    return np.concatenate(closed)


def read_covered(snapshot: Snapshot, service: str) -> list[Span]:
    """The covered days with the closed holidays, which depend on the city's present calendar."""
    entry = snapshot.catalog.services[service]
    if not (entry.covered[1:] and snapshot.holds(paths.HOLIDAYS)):
        return entry.covered
    days = spans.list_days(entry.list_seen())
    served = set(days.tolist())
    empty = set(np.setdiff1d(_list_short_breaks(days), find_closed_weekdays(days)).tolist())
    by_name = defaultdict(list)
    for row in unpack_table(snapshot.read(paths.HOLIDAYS)).to_pylist():
        by_name[row["name"]].append(spans.to_seconds(row["date"]) // DAY_SECONDS)
    never_served = [
        shut
        for dates in by_name.values()
        if served.isdisjoint(dates) and (shut := empty.intersection(dates))
    ]
    # One empty holiday may be a lost file. Several different ones are a habit.
    closed = [
        day
        for shut in never_served
        if len(shut) > 1 or len(never_served) >= _FEW_HOLIDAYS
        for day in shut
    ]
    return spans.unite([*entry.covered, *spans.span_days(np.array(closed, np.int64))])


def _list_short_breaks(days: np.ndarray) -> np.ndarray:
    short = np.flatnonzero((np.diff(days) > 1) & (np.diff(days) <= 7))
    return spans.list_days(
        (int(days[place] + 1) * DAY_SECONDS, int(days[place + 1]) * DAY_SECONDS) for place in short
    )
