"""Rows that may be stored trips written another way. Only the user can say that they are."""

import numpy as np

from cabcast.core.clock import HOUR_SECONDS
from cabcast.ingestion.union.pairing import (
    DROPOFF_TIME,
    NO_PAIRS,
    ZONE,
    Pairs,
    count_met,
    describe,
    expect_pairs,
    find_grain,
    is_beyond_chance,
    list_shared_fields,
    pair,
    probe,
    round_times,
)
from cabcast.store.records import Records

_TELLING_TRIPS = 10
_MOST_SHARE = 0.8
_CLOCK_HOURS = np.r_[-14:0, 1:15]


def pair_renumbered(new: Records, stored: Records, fields: list[str]) -> Pairs:
    """The same rows under other ids: an export that makes up its ids, or a twin of the fleet."""
    pairs, met = pair(describe(new, fields), describe(stored, fields)), count_met(new, stored)
    found = len(pairs[0])
    is_most = found >= max(_TELLING_TRIPS, _MOST_SHARE * met)
    if is_most and is_beyond_chance(found, expect_pairs(new, stored, fields), met):
        return pairs
    return NO_PAIRS


def pair_rounded(new: Records, stored: Records) -> Pairs:
    """The most pairs that rounding the finer log's times, down or to the nearest, can give."""
    grains = find_grain(new), find_grain(stored)
    grain = max(grains)
    if grains[0] == grains[1] or grain < 60:
        return NO_PAIRS
    fields = [ZONE, *(name for name in list_shared_fields(new, stored) if name != DROPOFF_TIME)]
    readings = (
        pair(*(describe(round_times(rows, grain, half), fields) for rows in (new, stored)))
        for half in (0, grain // 2)
    )
    return max(readings, key=lambda pairs: len(pairs[0]))


def pair_shifted(new: Records, stored: Records, fields: list[str]) -> tuple[Pairs, int]:
    """The same rows on another clock, such as UTC's, and the hours between the two."""
    if not count_met(new, stored):
        return NO_PAIRS, 0
    paired, tried = probe(new, stored, fields, np.arange(len(new)), _CLOCK_HOURS * HOUR_SECONDS)
    shares = paired / np.maximum(tried, 2 * _TELLING_TRIPS)
    # A dense log or a timetable fits many shifts. A clock change makes one log fit two.
    third, _, best = shares.argsort()[-3:]
    if shares[best] <= max(1 / 2, 4 * shares[third]):
        return NO_PAIRS, 0
    hours = int(_CLOCK_HOURS[best])
    moved = describe(new, fields) + np.int64(hours * HOUR_SECONDS).astype(np.uint64)
    return pair(moved, describe(stored, fields)), abs(hours)
