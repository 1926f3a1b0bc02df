"""Enters a trip log: each trip counts once, and nothing is erased that is not restated."""

from dataclasses import replace

import numpy as np

from cabcast.core.zone_ids import sort_zones
from cabcast.ingestion.arrival import Arrival
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.revision import OnOverlap, Revision
from cabcast.ingestion.union.assignment import choose_feed
from cabcast.ingestion.union.doubts import explain_doubt, explain_extract
from cabcast.ingestion.union.ids import keep_last_rows
from cabcast.ingestion.union.matching import Certainty, Match, match_trips
from cabcast.ingestion.union.pairing import NO_PAIRS, ZONE, describe
from cabcast.ingestion.union.restatement import find_replaced, find_withdrawn, is_extract
from cabcast.store import spans
from cabcast.store.catalog import Feed
from cabcast.store.fact_writer import FactWriter
from cabcast.store.records import Records, make_records, stamp

_LONGEST_COUNTER = 15  # characters
_MOST_DEPOTS = 50


def enter_log(writer: FactWriter, arrival: Arrival, on_overlap: OnOverlap) -> Outcome | None:
    """None if the file is a stored one in another form."""
    log, load = arrival.log, arrival.load
    assert log
    assert arrival.trips
    are_ids_sure = bool(arrival.options.id) or log.shortest_id > _LONGEST_COUNTER
    rows = stamp(make_records(arrival.trips), load).fill(
        is_numbered=log.highest_id <= load.rows_read
    )
    depots = _split_depots(rows, arrival.trips.depots, log.depots, arrival.options.feed)
    outcome = Outcome()
    for name, trips in depots.items():
        new = keep_last_rows(trips, are_ids_sure)
        revision = Revision(writer, load)
        entry = _Entry(revision, new, name, on_overlap, are_ids_sure)
        if len(depots) == 1 and entry.is_stored_already():
            return None
        held = load.spans
        if len(depots) > 1:
            days = spans.round_to_days([(load.start, int(new.times.max()) + 1)])
            held = tuple(spans.intersect(held, days))
        outcome += entry.enter(held) + Outcome(known=len(trips) - len(new))
    writer.journal.add(load)
    return outcome


def _split_depots(
    rows: Records, depots: np.ndarray, names: dict[int, str], given: str | None
) -> dict[str | None, Records]:
    if given or len(names) > _MOST_DEPOTS:
        return {given: rows}
    parts = {name or None: rows.select(depots == depot) for depot, name in names.items()}
    return {name: part for name, part in parts.items() if len(part)}


class _Entry:
    """One depot's rows of a file, set against each feed that they could repeat."""

    def __init__(
        self, revision: Revision, new: Records, name: str | None, on_overlap: OnOverlap, sure: bool
    ) -> None:
        zones = sort_zones([*revision.records.zones, *new.zones])
        self._stored, self._new = revision.records.recode(zones), new.recode(zones)
        self._revision, self._name, self._on_overlap = revision, name, on_overlap
        self._are_ids_sure = sure
        stored = self._stored
        is_near = spans.contain(revision.window, stored.times)
        if not (new.is_numbered.any() or is_near.all()):
            is_near[~is_near] = np.isin(stored.ids[~is_near], new.ids[new.ids > 0])
        self._feeds = {
            feed.number: feed
            for feed in revision.entry.feeds
            if not (name and feed.is_named and feed.name.casefold() != name.casefold())
        }
        near = is_near & stored.is_live & stored.is_trip
        places = {n: np.flatnonzero(near & (stored.feeds == n)) for n in self._feeds}
        self._places = {number: found for number, found in places.items() if len(found)}
        self._rows = {number: stored.select(found) for number, found in self._places.items()}
        self._matches = {n: match_trips(self._new, rows, sure) for n, rows in self._rows.items()}

    def is_stored_already(self) -> bool:
        """Whether one load holds just these rows."""
        for number, match in self._matches.items():
            is_wanted = self._on_overlap != "refuse" and not match.is_repeat
            is_renamed = self._name and not self._feeds[number].is_named
            if len(match) < len(self._new) or is_wanted or is_renamed:
                continue
            ours, theirs = match.pairs
            old = self._rows[number].select(theirs)
            is_whole = np.sum(self._stored.last_loads == old.last_loads[0]) == len(old)
            is_same = self._revision.compare(self._new.select(ours), old, match.are_ids_void).all()
            if is_whole and is_same and not np.ptp(old.last_loads):
                return True
        return False

    def enter(self, held: tuple[tuple[int, int], ...]) -> Outcome:
        revision, new = self._revision, self._new
        feed = choose_feed(
            revision.entry, revision.load, new, self._name, self._matches, self._on_overlap
        )
        partners = np.full(len(new), -1)
        withdrawn = np.zeros(len(self._stored), bool)
        is_id_void = np.zeros(len(new), bool)

        def rank(number: int) -> tuple[bool, bool, int]:
            match = self._matches[number]
            return match.is_repeat, number == feed.number, len(match)

        for number in sorted(self._matches, key=rank, reverse=True):
            free, rows, match = (
                np.flatnonzero(partners < 0),
                self._rows[number],
                self._matches[number],
            )
            if len(free) < len(new):
                match = (
                    match_trips(new.select(free), rows, self._are_ids_sure)
                    if len(free)
                    else Match()
                )
            if number != feed.number and not self._are_ids_sure:
                match = _drop_corrections(match, new.select(free), rows)
            match = self._settle(match, feed, self._feeds[number])
            ours, theirs = match.pairs
            lost = self._find_lost(new.select(free[ours]), rows, theirs, number == feed.number)
            if match.doubt and (match.certainty <= Certainty.DOUBTFUL or not lost.any()):
                raise explain_doubt(revision.load, new, rows, match, self._feeds[number])
            partners[free[ours]] = self._places[number][theirs]
            is_id_void[free[ours]] = match.are_ids_void
            withdrawn[self._places[number][lost]] = True
        if is_id_void.any():
            new = replace(new, ids=np.where(is_id_void, 0, new.ids))
        return revision.apply(feed, new, partners, withdrawn, held)

    def _settle(self, match: Match, feed: Feed, other: Feed) -> Match:
        """Applies what the user says, or has said before, where the rows leave room."""
        said = None if self._on_overlap == "refuse" else self._on_overlap
        if match.certainty is Certainty.DISGUISED and not said and other.answer != "replace":
            return match  # That depots add up says nothing of trips that are written anew.
        apart = replace(match, by_description=NO_PAIRS, doubt="")
        if other is not feed and (said or feed.is_apart or other.is_apart):
            return replace(match, doubt="") if match.is_repeat else Match()
        if not match.doubt:
            is_chance = other is not feed and 2 * len(match) < match.met
            return apart if not match.is_evident and (said == "add" or is_chance) else match
        feed.answer = said or feed.answer
        if feed.answer is None:
            return match
        is_added = feed.answer == "add" and (said or not match.is_evident)
        return apart if is_added else replace(match, doubt="")

    def _find_lost(
        self, repeats: Records, rows: Records, taken: np.ndarray, is_own: bool
    ) -> np.ndarray:
        is_held = np.zeros(len(rows), bool)
        is_held[taken] = True
        if self._on_overlap == "replace" and is_own:
            return find_replaced(self._new, rows, is_held)
        if self._on_overlap != "refuse" or not len(taken):
            return np.zeros(len(rows), bool)
        is_edited = bool(np.any(repeats.zone_codes != rows.zone_codes[taken]))
        lost = find_withdrawn(self._new, rows, is_held, is_edited)
        if is_extract(self._new, rows.select(lost)):
            lacking = int(find_replaced(self._new, rows, is_held).sum())
            raise explain_extract(self._revision.load, len(taken), lacking)
        return lost


def _drop_corrections(match: Match, new: Records, stored: Records) -> Match:
    """In another depot's feed, other trips under the same ids are those of its own counter."""
    ours, theirs = (describe(rows, [ZONE]) for rows in (new, stored))
    is_same = ours[match.by_id[0]] == theirs[match.by_id[1]]
    is_same &= 2 * is_same.sum() > len(is_same)
    return replace(match, by_id=(match.by_id[0][is_same], match.by_id[1][is_same]))
