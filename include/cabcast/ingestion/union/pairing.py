"""Pairs equal rows of two logs, and measures how many pairs chance alone would give."""

import math
from collections.abc import Sequence

import numpy as np

from cabcast.core.clock import HOUR_SECONDS, find_resolution
from cabcast.core.columns import NO_ZONE, repeat_value
from cabcast.core.hashing import ODD, group_keys, mix
from cabcast.core.trips import NO_TIME
from cabcast.store.records import Records

Pairs = tuple[np.ndarray, np.ndarray]
"""Places among the new rows, and those of their partners among the stored."""

ZONE, DROPOFF_TIME, DROPOFF_ZONE, VEHICLE = (
    "zone_codes",
    "dropoff_times",
    "dropoff_codes",
    "vehicles",
)
BLANKS = {DROPOFF_TIME: NO_TIME, DROPOFF_ZONE: NO_ZONE, VEHICLE: 0}
NO_PAIRS: Pairs = (np.empty(0, np.intp), np.empty(0, np.intp))

_MOST_PROBES = 4000
_FEWEST_SHIFTS, _MOST_SHIFTS = 3, 50
_RARELY = 1e-3


def describe(rows: Records, fields: Sequence[str]) -> np.ndarray:
    """A hash of the pickup time and `fields`. Moving a trip in time adds to it in proportion."""
    columns = (
        rows.dropoff_times - rows.times if name == DROPOFF_TIME else getattr(rows, name)
        for name in fields
    )
    hashes = mix(repeat_value(np.uint64(1), len(rows)), *columns)
    hashes *= ODD
    hashes += rows.times.view(np.uint64)
    return hashes


def list_shared_fields(new: Records, stored: Records) -> list[str]:
    """Those that most rows of both logs have."""
    return [
        name
        for name, blank in BLANKS.items()
        if all(
            2 * np.count_nonzero(getattr(rows, name) != blank) > len(rows) for rows in (new, stored)
        )
    ]


def pair(new_keys: np.ndarray, stored_keys: np.ndarray) -> Pairs:
    """In the order of the new rows. A key that one side has three times and the other twice
    makes two pairs."""
    if not (len(new_keys) and len(stored_keys)):
        return NO_PAIRS
    order, is_first = group_keys(np.concatenate([new_keys, stored_keys]))
    is_new = order < len(new_keys)
    # Each key's new rows come first, so the partner of one lies as many places on as it has.
    groups = is_first.cumsum(dtype=np.int32)
    ours = np.flatnonzero(is_new)
    own = groups.take(ours)
    theirs = ours + np.bincount(own).take(own)
    is_paired = (theirs < len(order)) & (groups.take(theirs, mode="clip") == own)
    partners = np.full(len(new_keys), -1)
    partners[order.take(ours[is_paired])] = order.take(theirs[is_paired]) - len(new_keys)
    paired = np.flatnonzero(partners >= 0)
    return paired, partners.take(paired)


def find_grain(rows: Records) -> int:
    """The seconds that the log's times are rounded to."""
    return find_resolution(rows.times)


def find_within(rows: Records, log: Records) -> np.ndarray:
    """Which rows lie in the time of `log`, by their pickups and by their drop-offs."""
    if not len(log):
        return np.zeros(len(rows), bool)
    within = (rows.times >= log.times.min()) & (rows.times <= log.times.max())
    if DROPOFF_TIME in list_shared_fields(rows, log):
        ends, known = rows.dropoff_times, log.dropoff_times[log.dropoff_times != NO_TIME]
        within &= (ends == NO_TIME) | ((ends >= known.min()) & (ends <= known.max()))
    return within


def count_met(new: Records, stored: Records) -> int:
    """The pairs if one log repeated all of the other where they meet in time."""
    return int(min(find_within(new, stored).sum(), find_within(stored, new).sum()))


def round_times(rows: Records, grain: int, half: int = 0) -> Records:
    return rows if grain == 1 else rows.fill(times=(rows.times + half) // grain * grain)


def expect_pairs(new: Records, stored: Records, fields: Sequence[str]) -> float:
    """The pairs that unrelated trips would make: the new ones, moved a little in time."""
    probes = np.flatnonzero(find_within(new, stored))
    if not len(probes):
        return 0.0
    grain = max(find_grain(new), find_grain(stored))
    shifts = grain * np.arange(1, np.clip(HOUR_SECONDS // grain, _FEWEST_SHIFTS, _MOST_SHIFTS) + 1)
    paired, tried = probe(new, stored, fields, probes, np.r_[shifts, -shifts])
    return len(probes) * (float(paired.sum() / tried.sum()) if tried.any() else 1.0)


def probe(
    new: Records, stored: Records, fields: Sequence[str], rows: np.ndarray, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Moves a sample of the new `rows` by each of `shifts`, in seconds. Gives for each how many
    find a partner, and how many land in the stored log's time."""
    sample = rows[:: -(-len(rows) // _MOST_PROBES)]
    times = np.add.outer(new.times[sample], shifts)
    moved = np.add.outer(_number(describe(new, fields))[sample], shifts.astype(np.uint64))
    known = np.sort(_number(describe(stored, fields)))
    is_tried = (times >= stored.times.min()) & (times <= stored.times.max())
    is_paired = known.take(known.searchsorted(moved), mode="clip") == moved
    return (is_paired & is_tried).sum(axis=0), is_tried.sum(axis=0)


def is_beyond_chance(pairs: int, expected: float, most: int) -> bool:
    """`most` is the number of pairs if one log repeated all of the other where they meet."""
    if pairs <= expected:
        return False
    # In a dense log nearly every row finds a partner, and it is the rows left over that tell.
    if most - expected >= 8 and 4 * (most - pairs) <= most - expected:
        return True
    if not expected:
        return True
    log_chance = pairs * math.log(expected) - expected - math.lgamma(pairs + 1)  # Poisson's
    return log_chance - math.log1p(-expected / (pairs + 1)) < math.log(_RARELY)


def _number(keys: np.ndarray) -> np.ndarray:
    """Sets the second and later rows of each key apart from the first."""
    (order, is_first), places = group_keys(keys), np.arange(len(keys))
    ranks = np.empty(len(keys), np.uint64)
    ranks[order] = places - np.maximum.accumulate(places * is_first)
    return keys + ranks * ODD
