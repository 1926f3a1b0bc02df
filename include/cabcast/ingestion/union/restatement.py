"""Which stored trips a file withdraws. A window that has merely rolled on withdraws none."""

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.columns import list_distinct
from cabcast.core.trips import LONGEST_TRIP_SECONDS
from cabcast.ingestion.union.pairing import (
    DROPOFF_TIME,
    VEHICLE,
    ZONE,
    find_within,
    list_shared_fields,
    round_times,
)
from cabcast.store.records import Records

_FEW_TRIPS, _MANY_TRIPS = 3, 10
_LATEST_ARRIVAL_SECONDS = 7 * DAY_SECONDS
# A feed with late trips would show some of them among so many.
_TELLING_TRIPS = 200


def find_withdrawn(
    new: Records, stored: Records, is_held: np.ndarray, is_edited: bool
) -> np.ndarray:
    """Of a feed's trips, those that a corrected edition lacks well inside the span it restates.

    `is_held` marks those that the file repeats, and `is_edited` says that it changes some.
    """
    if is_held.all():
        return ~is_held
    new = _round_like(new, stored)
    spanned, on_its_days = find_within(stored, new), _find_on_days(stored, new)
    is_restated = _find_restated(stored, is_held, spanned & on_its_days)
    lacking = is_restated & spanned & ~is_held
    if not lacking.any():
        return lacking
    ours, theirs, slack = _read_clocks(new, stored)
    starts_later, ends_earlier = (
        np.sum(beyond & is_restated & ~is_held) >= _FEW_TRIPS
        for beyond in (theirs < ours.min(), theirs > ours.max())
    )
    if starts_later or ends_earlier or 2 * is_held.sum() <= np.sum(spanned & is_restated):
        lacking &= on_its_days  # Only a whole new edition can withdraw a day.
    tail = _measure_tail(ours, theirs, is_held, spanned)
    start = ours.min() + 2 * tail + slack
    if np.any(is_restated & (theirs < ours.min())) or ours.max() > theirs.max():
        # The window has moved, and its first few trips may all be late ones.
        start = max(start, np.sort(ours)[: _FEW_TRIPS + 1][-1])
    is_past_start = theirs > start
    # Trips as late as those of its tail may be missing at its end.
    is_before_end = theirs < ours.max() - 2 * tail - slack

    # An older export lacks the trips that arrived late, after it was cut.
    end = new.times.max()
    later = np.sort(stored.times[stored.times > end])
    # An edition that drops many trips may have dropped its last one or two as well.
    slip = _FEW_TRIPS if lacking.sum() >= _MANY_TRIPS else 1
    may_be_late = np.searchsorted(later, stored.arrived_by) >= slip
    may_be_late &= stored.times > end - _LATEST_ARRIVAL_SECONDS
    held = is_held.sum()
    is_cut_cleanly = starts_later and held >= _TELLING_TRIPS and len(new) - held <= lacking.sum()
    if is_cut_cleanly and tail <= slack:
        may_be_late[:] = False

    if not (is_edited or np.any(lacking & is_past_start & is_before_end & ~may_be_late)):
        return np.zeros(len(stored), bool)
    if starts_later or tail:
        lacking &= is_past_start
    if ends_earlier:
        lacking &= is_before_end
    return lacking


def find_replaced(new: Records, stored: Records, is_held: np.ndarray) -> np.ndarray:
    """The same where the user has said that the file restates its span."""
    new = _round_like(new, stored)
    ours, theirs, _ = _read_clocks(new, stored)
    # An edition of the whole may have lost its first or last trips. A window that rolls has not.
    margins = np.array([ours.min() - theirs.min(), theirs.max() - ours.max()])
    is_whole = np.all((margins >= 0) & (margins <= min(HOUR_SECONDS, np.ptp(ours) // 10)))
    lacking = (find_within(stored, new) | is_whole) & _find_on_days(stored, new) & ~is_held
    start = ours.min() + _measure_tail(ours, theirs, is_held, np.ones(len(stored), bool))
    # A few late trips of earlier days do not restate those days.
    has_tail = start > ours.min() and is_held.any() and 2 * np.sum(ours >= start) > len(ours)
    return lacking & (theirs >= start) if has_tail else lacking


def is_extract(new: Records, lacking: Records) -> bool:
    """Whether a file of another path lacks just whole zones or vehicles, as a filter would."""
    if len(lacking) < _MANY_TRIPS or np.any(lacking.sources == new.sources[0]):
        return False
    fields = {ZONE, VEHICLE} & {ZONE, *list_shared_fields(new, lacking)}
    return any(not np.isin(getattr(lacking, f), getattr(new, f)).any() for f in fields)


def _find_restated(stored: Records, is_held: np.ndarray, is_met: np.ndarray) -> np.ndarray:
    """The trips of those loads that the file mostly repeats. Another depot's it does not."""
    _, loads = np.unique(stored.last_loads, return_inverse=True)
    met, held = np.bincount(loads, is_met), np.bincount(loads, is_met & is_held)
    follows_the_rest = (met < _FEW_TRIPS) & (2 * held.sum() > met.sum())
    return ((2 * held > met) | follows_the_rest)[loads]


def _measure_tail(
    ours: np.ndarray, theirs: np.ndarray, is_held: np.ndarray, among: np.ndarray
) -> int:
    """The seconds at the file's start in which it has a few late trips, and lacks most."""
    rows = np.flatnonzero(among & (theirs >= ours.min()) & (theirs <= ours.max()))
    rows = rows[np.lexsort((is_held[rows], theirs[rows]))]
    lead = np.cumsum(np.where(is_held[rows], 1, -1))
    if not len(rows) or lead.min() >= 0:
        return 0
    last = len(lead) - 1 - int(lead[::-1].argmin())
    return int(theirs[rows[last]] - ours.min()) + 1


def _read_clocks(new: Records, stored: Records) -> tuple[np.ndarray, np.ndarray, int]:
    """The times by which an export is most likely cut, and how far they may be off."""
    if DROPOFF_TIME not in list_shared_fields(new, stored):
        return new.times, stored.times, LONGEST_TRIP_SECONDS
    ours, theirs = (rows.times + np.maximum(rows.durations, 0) for rows in (new, stored))
    return ours, theirs, HOUR_SECONDS


def _find_on_days(stored: Records, new: Records) -> np.ndarray:
    return np.isin(stored.times // DAY_SECONDS, list_distinct(new.times // DAY_SECONDS))


def _round_like(new: Records, stored: Records) -> Records:
    return round_times(new, stored.step_seconds[stored.is_rough].max(initial=1))
