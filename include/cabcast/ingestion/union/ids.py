"""Whether a column of ids names trips. One whose equal values name different trips does not."""

import numpy as np

from cabcast.core.clock import HOUR_SECONDS, SLOT_SECONDS
from cabcast.core.hashing import count_repeats, group_keys, mix
from cabcast.core.trips import NO_TIME
from cabcast.ingestion.union.pairing import (
    DROPOFF_ZONE,
    NO_PAIRS,
    VEHICLE,
    ZONE,
    Pairs,
    describe,
    find_grain,
    list_shared_fields,
    pair,
)
from cabcast.store.records import Records

_FARTHEST_CORRECTION = 14 * HOUR_SECONDS  # that of a wrong time zone
_FEW_TRIPS = 3
_TELLING_TRIPS = 10
_MOST_REUSED_SHARE = 0.05


def keep_last_rows(rows: Records, is_sure: bool) -> Records:
    """Of a file's rows with one id, the last. Ids that the file reuses freely are blanked."""
    if not count_repeats(rows.ids):
        return rows
    named = np.flatnonzero(rows.ids)
    order, is_first = group_keys(rows.ids[named])
    order, is_repeated = named[order], ~is_first[1:]
    earlier, later = order[:-1][is_repeated], order[1:][is_repeated]
    alike = _are_alike(rows.select(earlier), rows.select(later))
    if 2 * alike.sum() < len(alike):
        if np.sum(~alike) > max(_FEW_TRIPS - 1, _MOST_REUSED_SHARE * len(rows)):
            return rows.fill(ids=0)
        if not is_sure:
            earlier = earlier[alike]
    return rows.select(np.delete(np.arange(len(rows)), earlier))


def pair_ids(new: Records, stored: Records, is_sure: bool) -> Pairs | None:
    """The rows that share an id, or None if the ids turn out to be no ids.

    `is_sure` is for ids that the user named, or that are too long to be counters.
    """
    ours, theirs = np.flatnonzero(new.ids), np.flatnonzero(stored.ids)
    if not (len(ours) and len(theirs)):
        return NO_PAIRS
    if count_repeats(stored.ids[theirs]) > _MOST_REUSED_SHARE * len(theirs):
        return None
    new, stored = new.select(ours), stored.select(theirs)
    fields = [ZONE, *list_shared_fields(new, stored)]
    keys = describe(new, fields), describe(stored, fields)
    same = pair(mix(new.ids, keys[0]), mix(stored.ids, keys[1]))
    left = [np.delete(np.arange(len(each)), taken) for each, taken in zip(keys, same, strict=True)]
    found = pair(new.ids[left[0]], stored.ids[left[1]])
    changed = left[0][found[0]], left[1][found[1]]
    if new.is_numbered.any() and stored.is_numbered.any():
        # Both count from 1, and so agree by chance where the rows are few and rough.
        is_telling = find_grain(new) <= 60 or len(same[0]) >= _TELLING_TRIPS
        if len(same[0]) <= len(changed[0]) or not is_telling:
            return None
    if len(changed[0]):
        renumbered = len(pair(keys[0][left[0]], keys[1][left[1]])[0])
        unlike = np.sum(~_are_alike(new.select(changed[0]), stored.select(changed[1])))
        if is_sure:
            is_reused = unlike >= _FEW_TRIPS and 2 * unlike > len(same[0]) + len(changed[0])
        else:
            is_reused = 2 * unlike >= len(changed[0]) and not _are_of_one_export(
                stored, same, changed
            )
        if is_reused or 2 * renumbered > len(changed[0]):
            return None
    return ours[np.r_[same[0], changed[0]]], theirs[np.r_[same[1], changed[1]]]


def _are_of_one_export(stored: Records, same: Pairs, changed: Pairs) -> bool:
    """Whether the changed trips are a few among others of their loads that kept their ids."""
    beside = np.isin(stored.last_loads[same[1]], stored.last_loads[changed[1]])
    is_each_beside = np.isin(stored.last_loads[changed[1]], stored.last_loads[same[1]]).all()
    return bool(is_each_beside and beside.sum() > len(changed[1]))


def _are_alike(first: Records, second: Records) -> np.ndarray:
    """Whether a correction could have made the one row of the other: of the time, or the rest."""
    same_places = np.ones(len(first), bool)
    for name in {ZONE, DROPOFF_ZONE, VEHICLE} & {ZONE, *list_shared_fields(first, second)}:
        same_places &= getattr(first, name) == getattr(second, name)
    apart = np.abs(first.times - second.times)
    # Where all trips start in one zone, the same zone says nothing.
    is_telling = len(first) < _TELLING_TRIPS or not same_places.all() or np.ptp(apart) == 0
    is_telling = is_telling or len(np.unique(first.zone_codes)) > 1
    # Nor do round times and durations, which many trips share.
    same_end = (first.dropoff_times == second.dropoff_times) & (first.dropoff_times != NO_TIME)
    same_end &= first.dropoff_times % SLOT_SECONDS > 0
    same_length = (first.durations == second.durations) & (np.maximum(first.durations, 0) % 60 > 0)
    is_near = same_length | (apart <= _FARTHEST_CORRECTION)
    return (apart == 0) | same_end | (same_places & is_telling & is_near)
