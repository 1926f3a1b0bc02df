"""Which rows of a new log are trips that one stored feed has already."""

import itertools
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.hashing import count_repeats
from cabcast.ingestion.union.ids import pair_ids
from cabcast.ingestion.union.lookalikes import pair_renumbered, pair_rounded, pair_shifted
from cabcast.ingestion.union.pairing import (
    BLANKS,
    DROPOFF_TIME,
    DROPOFF_ZONE,
    NO_PAIRS,
    ZONE,
    Pairs,
    count_met,
    describe,
    expect_pairs,
    find_grain,
    find_within,
    is_beyond_chance,
    list_shared_fields,
    pair,
    round_times,
)
from cabcast.store.records import Records

_FEW_TRIPS = 5
_TELLING_TRIPS = 10
_TELLING_CELLS = 3
_RARE_SHARE = 0.02  # of the rows, that chance pairs, for equal rows to be one trip
_COINCIDENCE_SHARE = 0.05
_MOST_SHARE = 0.8
_TOLERATED_RISK = 0.01  # trips that a load may be expected to lose, and still not ask
_EQUAL_ROWS = "different trips have equal rows in these logs"


class Certainty(IntEnum):
    """How sure it is that equal rows are the same trips."""

    DISGUISED = -1  # They are equal only but for their ids, their rounding or their clock.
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
    def pairs(self) -> Pairs:
        ours, theirs = map(np.concatenate, zip(self.by_id, self.by_description, strict=True))
        return ours, theirs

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
    found = Match(by_id or NO_PAIRS, met=count_met(new, stored), are_ids_void=by_id is None)
    for match in (_match_descriptions, _match_rough_trips, _match_moved_trips):
        ours, theirs = _list_unpaired(new, stored, found)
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
    is_plain = len(found.by_description[0]) and found.certainty is Certainty.EVIDENT
    return (
        replace(found, doubt=_EQUAL_ROWS) if is_plain and _is_blurred(new, stored, found) else found
    )


def _list_unpaired(new: Records, stored: Records, found: Match) -> list[np.ndarray]:
    return [
        np.delete(np.arange(len(rows)), taken)
        for rows, taken in zip((new, stored), found.pairs, strict=True)
    ]


def _is_blurred(new: Records, stored: Records, found: Match) -> bool:
    """Where each log has trips of one time that the other lacks, equal rows may hide some."""
    fields = [ZONE, *list_shared_fields(new, stored)]
    if stored.is_rough.any() or not _has_twins(new, stored, fields):
        return False
    ours, theirs = _list_unpaired(new, stored, found)
    return expect_pairs(new.select(ours), stored.select(theirs), fields) >= _TOLERATED_RISK


def _has_twins(new: Records, stored: Records, fields: list[str]) -> bool:
    """Whether times are rounded so far that one of the logs has equal rows."""
    is_rounded = max(find_grain(new), find_grain(stored)) > 1
    return is_rounded and any(count_repeats(describe(rows, fields)) for rows in (new, stored))


def _match_descriptions(new: Records, stored: Records, known: int) -> Match:
    fields = [ZONE, *list_shared_fields(new, stored)]
    if new.ids.all() and stored.ids.all():
        twins = NO_PAIRS if known else pair_renumbered(new, stored, fields)
        return Match(NO_PAIRS, twins, Certainty.DISGUISED, "they have other ids")
    pairs = _pair_on_what_both_have(new, stored)
    found, met = len(pairs[0]), count_met(new, stored)
    rounded = pair_rounded(new, stored)
    if len(rounded[0]) >= max(found + _FEW_TRIPS, met / 2):
        return Match(NO_PAIRS, rounded, Certainty.DISGUISED, "their times are rounded differently")
    shifted, hours = pair_shifted(new, stored, fields) if 2 * found <= met else (NO_PAIRS, 0)
    if len(shifted[0]) > 2 * found + known:
        doubt = f"their times differ by {hours} h, as on another clock"
        return Match(NO_PAIRS, shifted, Certainty.DISGUISED, doubt)
    if not found:
        return Match()
    chance = expect_pairs(new, stored, fields)
    if is_beyond_chance(found, chance, met) or _are_identical(new, stored, pairs):
        return Match(NO_PAIRS, pairs, Certainty.EVIDENT)
    is_by_day = DAY_SECONDS in (find_grain(new), find_grain(stored))
    if is_by_day or (chance > _RARE_SHARE * met and _has_twins(new, stored, fields)):
        return Match(NO_PAIRS, pairs, Certainty.DOUBTFUL, _EQUAL_ROWS)
    # Two exports that overlap at all share the last trip of one of them.
    is_seam = any(
        _find_ends(rows).argmax() in taken for rows, taken in zip((new, stored), pairs, strict=True)
    )
    return Match(NO_PAIRS, pairs) if is_seam or found > _COINCIDENCE_SHARE * met else Match()


def _match_rough_trips(new: Records, stored: Records, _: int) -> Match:
    """Version 1 kept a trip's five minutes, or its day, and its zone."""
    early = np.flatnonzero(new.times < stored.arrived_by.max())
    new = round_times(new.select(early), int(stored.step_seconds.max()), 0)
    stored = round_times(stored, int(stored.step_seconds.max()), 0)
    ours, theirs = pair(describe(new, [ZONE]), describe(stored, [ZONE]))
    pairs, met = (early[ours], theirs), count_met(new, stored)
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
        if 2 * chance < found and is_beyond_chance(found, chance, count_met(new, stored)):
            return Match(NO_PAIRS, pairs, Certainty.EVIDENT)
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


def _are_identical(new: Records, stored: Records, pairs: Pairs) -> bool:
    """Whether the logs agree in every row where they meet, and those are more than a few."""
    cells = len(np.unique(describe(new.select(pairs[0]), [ZONE])))
    rows = max(find_within(new, stored).sum(), find_within(stored, new).sum())
    return bool(len(pairs[0]) >= max(rows, _TELLING_TRIPS) and cells >= _TELLING_CELLS)


def _find_ends(rows: Records) -> np.ndarray:
    return np.maximum(rows.times, rows.dropoff_times)
