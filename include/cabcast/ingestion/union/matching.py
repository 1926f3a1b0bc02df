"""Which rows of a new log are trips that one stored feed has already."""

import itertools
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.ingestion.union.ids import pair_ids
from cabcast.ingestion.union.pairing import (
    BLANKS,
    DROPOFF_TIME,
    DROPOFF_ZONE,
    NO_PAIRS,
    ZONE,
    Pairs,
    describe,
    expect_pairs,
    find_grain,
    find_within,
    has_repeats,
    is_beyond_chance,
    list_shared_fields,
    pair,
)
from cabcast.store.records import Records

_FEW_TRIPS = 5
_TELLING_TRIPS = 10
_TELLING_CELLS = 3
_RARE_SHARE = 0.02  # of the rows, that chance pairs, for equal rows to be one trip
_COINCIDENCE_SHARE = 0.05
_MOST_SHARE = 0.8


class Certainty(IntEnum):
    """How sure it is that equal rows are the same trips."""

    DOUBTFUL = 0
    LIKELY = 1
    EVIDENT = 2


@dataclass(frozen=True)
class Match:
    by_id: Pairs = NO_PAIRS
    by_description: Pairs = NO_PAIRS
    certainty: Certainty = Certainty.LIKELY  # on those by description
    doubt: str = ""  # if set, why the rows may not tell
    met: int = 0  # the rows that could have been paired, where the two logs meet in time
    are_ids_void: bool = False

    def __len__(self) -> int:
        return len(self.by_id[0]) + len(self.by_description[0])

    @property
    def is_evident(self) -> bool:
        return bool(len(self.by_id[0]) or (len(self) and self.certainty is Certainty.EVIDENT))

    @property
    def is_repeat(self) -> bool:
        """Whether the new log is plainly another export of this feed."""
        return self.is_evident and len(self) >= max(_FEW_TRIPS, self.met / 2)


def match_trips(new: Records, stored: Records, are_ids_sure: bool) -> Match:
    """Both have the same `zones`."""
    by_id = pair_ids(new, stored, are_ids_sure)
    if by_id is None:
        new = new.fill(ids=0)
    found = Match(by_id or NO_PAIRS, met=_count_met(new, stored), are_ids_void=by_id is None)
    for match in (_match_descriptions, _match_rough_trips, _match_moved_trips):
        ours, theirs = (
            np.delete(np.arange(len(rows)), np.r_[first, second])
            for rows, first, second in zip(
                (new, stored), found.by_id, found.by_description, strict=True
            )
        )
        is_rough = stored.is_rough[theirs]
        theirs = theirs[is_rough if match is _match_rough_trips else ~is_rough]
        if not (len(ours) and len(theirs)):
            continue
        more = match(new.select(ours), stored.select(theirs), len(found))
        if len(more):
            pairs = (
                np.r_[found.by_description[0], ours[more.by_description[0]]],
                np.r_[found.by_description[1], theirs[more.by_description[1]]],
            )
            certainty = (
                min(more.certainty, found.certainty)
                if len(found.by_description[0])
                else more.certainty
            )
            found = replace(
                found, by_description=pairs, certainty=certainty, doubt=found.doubt or more.doubt
            )
    return found


def _match_descriptions(new: Records, stored: Records, known: int) -> Match:
    fields = [ZONE, *list_shared_fields(new, stored)]
    if new.ids.all() and stored.ids.all():
        return Match() if known else _find_new_ids(new, stored, fields)
    pairs = _pair_on_what_both_have(new, stored)
    found, met = len(pairs[0]), _count_met(new, stored)
    rounded = _pair_rounded(new, stored)
    if len(rounded[0]) >= max(found + _FEW_TRIPS, met / 2):
        return Match(NO_PAIRS, rounded, Certainty.DOUBTFUL, "their times are rounded differently")
    if not found:
        return Match()
    chance = expect_pairs(new, stored, fields)
    grain = max(find_grain(new), find_grain(stored))
    repeats = any(has_repeats(describe(rows, fields)) for rows in (new, stored))
    is_coarse = grain == DAY_SECONDS or (grain > 1 and repeats and chance > _RARE_SHARE * met)
    doubt = "different trips have equal rows in these logs"
    if is_beyond_chance(found, chance, met) or _are_identical(new, stored, pairs):
        # Where each log has trips that the other lacks, equal rows hide some of them.
        added = new.select(np.delete(np.arange(len(new)), pairs[0]))
        lacking = stored.select(np.delete(np.arange(len(stored)), pairs[1]))
        is_blurred = grain > 1 and repeats and expect_pairs(added, lacking, fields) >= 0.5
        return Match(NO_PAIRS, pairs, Certainty.EVIDENT, doubt * is_blurred)
    if is_coarse:
        return Match(NO_PAIRS, pairs, Certainty.DOUBTFUL, doubt)
    # Two exports that overlap at all share the last trip of one of them.
    is_seam = any(
        _find_ends(rows).argmax() in taken for rows, taken in zip((new, stored), pairs, strict=True)
    )
    return Match(NO_PAIRS, pairs) if is_seam or found > _COINCIDENCE_SHARE * met else Match()


def _match_rough_trips(new: Records, stored: Records, _: int) -> Match:
    """Version 1 kept a trip's five minutes, or its day, and its zone."""
    early = np.flatnonzero(new.times < stored.arrived_by.max())
    new = _round(new.select(early), int(stored.step_seconds.max()), 0)
    stored = _round(stored, int(stored.step_seconds.max()), 0)
    ours, theirs = pair(describe(new, [ZONE]), describe(stored, [ZONE]))
    pairs, met = (early[ours], theirs), _count_met(new, stored)
    if is_beyond_chance(len(ours), expect_pairs(new, stored, [ZONE]), met):
        return Match(NO_PAIRS, pairs, Certainty.EVIDENT)
    is_most = len(ours) >= _MOST_SHARE * find_within(stored, new).sum()
    return Match(NO_PAIRS, pairs) if is_most else Match()


def _match_moved_trips(new: Records, stored: Records, known: int) -> Match:
    """Trips at the very same times in other zones, in a file that repeats the rest."""
    if new.ids.all() and stored.ids.all():
        return Match()
    fields = [name for name in list_shared_fields(new, stored) if name != DROPOFF_ZONE]
    pairs = pair(describe(new, fields), describe(stored, fields))
    found, lacking = len(pairs[0]), int(find_within(stored, new).sum())
    is_many = found >= _FEW_TRIPS and 2 * found > lacking
    is_plain = known >= max(found, lacking - found) and (DROPOFF_TIME in fields or found >= lacking)
    if found and (is_many or is_plain):
        chance = expect_pairs(new, stored, fields)
        if 2 * chance < found and is_beyond_chance(found, chance, _count_met(new, stored)):
            return Match(NO_PAIRS, pairs, Certainty.EVIDENT)
    return Match()


def _find_new_ids(new: Records, stored: Records, fields: list[str]) -> Match:
    """The same rows under other ids: an export that makes up its ids, or a twin of the fleet."""
    pairs, met = pair(describe(new, fields), describe(stored, fields)), _count_met(new, stored)
    found = len(pairs[0])
    if found >= max(_TELLING_TRIPS, _MOST_SHARE * met) and is_beyond_chance(
        found, expect_pairs(new, stored, fields), met
    ):
        return Match(NO_PAIRS, pairs, Certainty.DOUBTFUL, "they have other ids")
    return Match()


def _pair_on_what_both_have(new: Records, stored: Records) -> Pairs:
    """A trip exported while it ran has no drop-off yet, and a log may gain or lose a column."""
    logs = (new, stored)
    blanks = {**BLANKS, "ids": 0}
    kinds = [
        sum(
            (getattr(rows, name) != blank) << bit
            for bit, (name, blank) in enumerate(blanks.items())
        )
        for rows in logs
    ]
    partners, is_taken = np.full(len(new), -1), np.zeros(len(stored), bool)
    meetings = itertools.product(*(np.unique(kind).tolist() for kind in kinds))
    for first, second in sorted(meetings, key=lambda m: (m[0] != m[1], -(m[0] & m[1]).bit_count())):
        fields = [name for bit, name in enumerate(blanks) if first & second & 1 << bit]
        if "ids" not in fields:
            ours = np.flatnonzero((kinds[0] == first) & (partners < 0))
            theirs = np.flatnonzero((kinds[1] == second) & ~is_taken)
            keys = [describe(rows, [ZONE, *fields]) for rows in logs]
            found = pair(keys[0][ours], keys[1][theirs])
            partners[ours[found[0]]] = theirs[found[1]]
            is_taken[theirs[found[1]]] = True
    return np.flatnonzero(partners >= 0), partners[partners >= 0]


def _pair_rounded(new: Records, stored: Records) -> Pairs:
    """The most pairs that rounding the finer log's times, down or to the nearest, can give."""
    grains = find_grain(new), find_grain(stored)
    grain = max(grains)
    if grains[0] == grains[1] or grain < 60:
        return NO_PAIRS
    fields = [ZONE, *(name for name in list_shared_fields(new, stored) if name != DROPOFF_TIME)]
    readings = (
        pair(*(describe(_round(rows, grain, half), fields) for rows in (new, stored)))
        for half in (0, grain // 2)
    )
    return max(readings, key=lambda pairs: len(pairs[0]))


def _round(rows: Records, grain: int, half: int) -> Records:
    return rows.fill(times=(rows.times + half) // grain * grain)


def _count_met(new: Records, stored: Records) -> int:
    return int(min(find_within(new, stored).sum(), find_within(stored, new).sum()))


def _are_identical(new: Records, stored: Records, pairs: Pairs) -> bool:
    """Whether the logs agree in every row where they meet, and those are more than a few."""
    cells = len(np.unique(describe(new.select(pairs[0]), [ZONE])))
    rows = max(find_within(new, stored).sum(), find_within(stored, new).sum())
    return bool(len(pairs[0]) >= max(rows, _TELLING_TRIPS) and cells >= _TELLING_CELLS)


def _find_ends(rows: Records) -> np.ndarray:
    return np.maximum(rows.times, rows.dropoff_times)
