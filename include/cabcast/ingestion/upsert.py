"""Enters a count table: cell by cell, and what it leaves out or blank stays as it was."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.columns import concatenate
from cabcast.core.counts import BLANK
from cabcast.core.errors import CabcastError
from cabcast.core.zone_ids import sort_zones
from cabcast.ingestion.arrival import Arrival, find_spans
from cabcast.ingestion.feeds import (
    choose_named,
    explain_choice,
    find_kin,
    find_relatives,
    join_or_add,
)
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.revision import OnOverlap, Revision
from cabcast.store import spans
from cabcast.store.catalog import Feed, Load
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import add_feed
from cabcast.store.records import Records, make_records, stamp

_SAME_SHARE, _TELLING_CELLS = 0.8, 10


@dataclass(frozen=True)
class _Meeting:
    """The cells that a table shares with a feed, at the longer step of the two."""

    feed: Feed
    ours: np.ndarray  # places among the table's rows
    theirs: np.ndarray  # places among the records
    our_cells: np.ndarray  # for each of those, its shared cell
    their_cells: np.ndarray
    our_sums: np.ndarray  # by shared cell; NaN where a row is blank
    their_sums: np.ndarray

    @property
    def differs(self) -> np.ndarray:
        return np.abs(self.our_sums - self.their_sums) > 0

    @property
    def agreement(self) -> float:
        """Zeros agree too easily to tell anything."""
        is_busy = self.our_sums + self.their_sums > 0
        return float(np.mean(~self.differs[is_busy])) if is_busy.any() else 1.0


def enter_counts(writer: FactWriter, arrival: Arrival, on_overlap: OnOverlap) -> Outcome | None:
    """None if the feed that it would join has every cell already."""
    revision = Revision(writer, arrival.load)
    load = revision.load = _settle_step(revision, arrival)
    facts = arrival.facts if arrival.is_step_evident else arrival.facts.sum_by(load.step_seconds)
    parts = [make_records(facts)]
    if arrival.blanks:
        parts.append(make_records(arrival.blanks.sum_by(load.step_seconds)).fill(pickups=BLANK))
    new = stamp(concatenate(parts), load).fill(is_rough=not arrival.is_step_evident)
    zones = sort_zones([*revision.records.zones, *new.zones])
    new = new.select(spans.contain(revision.window, new.times)).recode(zones)
    stored = revision.records.recode(zones)
    feeds = [feed for feed in writer.entry.feeds if feed.kind == arrival.kind]
    meetings = [met for feed in feeds if (met := _meet(new, stored, feed)) and len(met.ours)]
    meetings.sort(key=lambda met: -met.agreement)
    if (
        on_overlap == "refuse"
        and not arrival.options.feed
        and any(_is_copy(new, stored, met) for met in meetings)
    ):
        return None
    feed, is_familiar = _choose_feed(revision, arrival, new, stored, meetings, on_overlap)

    partners, withdrawn = np.full(len(new), -1), np.zeros(len(stored), bool)
    is_kept = np.ones(len(new), bool)
    for met in meetings:
        if met.feed is not feed and (on_overlap != "refuse" or feed.is_apart or met.feed.is_apart):
            continue
        steps = stored.step_seconds[met.theirs]
        is_contested = (stored.sources[met.theirs] != new.sources[0]) | (steps != load.step_seconds)
        contested = np.unique(met.their_cells[is_contested & met.differs[met.their_cells]])
        if len(contested) and on_overlap == "replace":
            feed.answer = "replace"
        elif len(contested) and not (is_familiar and feed.answer == "replace"):
            raise _explain_conflict(load, new, met, contested)
        is_other_step = np.isin(
            np.arange(len(met.differs)), met.their_cells[steps != load.step_seconds]
        )
        # A blank tells less than a count, and a sum less than its parts.
        tells_less = np.isnan(met.our_sums) | (
            ~met.differs & is_other_step & (steps.min() < load.step_seconds)
        )
        tells_less &= ~np.isnan(met.their_sums)
        is_kept[met.ours[tells_less[met.our_cells]]] = False
        withdrawn[met.theirs[(is_other_step & ~tells_less)[met.their_cells]]] = True
        by_cell = np.full(len(met.differs), -1)
        by_cell[met.their_cells] = met.theirs
        partners[met.ours] = np.where(is_other_step, -1, by_cell)[met.our_cells]
    outcome = revision.apply(feed, new.select(is_kept), partners[is_kept], withdrawn, load.spans)
    writer.journal.add(load)
    return outcome


def _meet(new: Records, stored: Records, feed: Feed) -> _Meeting | None:
    ends = stored.times + stored.step_seconds
    is_near = (ends > new.times.min()) & (stored.times < new.times.max() + new.step_seconds[0])
    theirs = np.flatnonzero(is_near & stored.is_live & (stored.feeds == feed.number))
    if not len(theirs):
        return None
    step = math.lcm(int(new.step_seconds[0]), *np.unique(stored.step_seconds[theirs]).tolist())
    logs = (new, stored.select(theirs))
    keys = [rows.times // step * len(rows.zones) + rows.zone_codes for rows in logs]
    shared = np.intersect1d(*keys)
    places = [np.flatnonzero(np.isin(each, shared)) for each in keys]
    cells = [shared.searchsorted(each[at]) for each, at in zip(keys, places, strict=True)]
    counts = (np.where(rows.pickups == BLANK, np.nan, rows.pickups) for rows in logs)
    sums = [
        np.bincount(c, n[at], len(shared)) for c, n, at in zip(cells, counts, places, strict=True)
    ]
    return _Meeting(feed, places[0], theirs[places[1]], cells[0], cells[1], sums[0], sums[1])


def _is_copy(new: Records, stored: Records, met: _Meeting) -> bool:
    """Whether one load holds just these cells."""
    loads = stored.last_loads[met.theirs]
    sizes = {len(new), len(met.ours), len(met.theirs), int(np.sum(stored.last_loads == loads[0]))}
    is_same = np.array_equal(met.our_sums, met.their_sums, equal_nan=True)
    return is_same and len(sizes) == 1 and not np.ptp(loads)


def _choose_feed(
    revision: Revision,
    arrival: Arrival,
    new: Records,
    stored: Records,
    meetings: list[_Meeting],
    on_overlap: OnOverlap,
) -> tuple[Feed, bool]:
    """The feed, and whether it has had files of this name."""
    entry, load = revision.entry, revision.load
    feeds = [feed for feed in entry.feeds if feed.kind == arrival.kind]
    kin, busy = find_kin(feeds, load), [met.feed for met in meetings]
    repeats = [
        m for m in meetings if m.agreement >= _SAME_SHARE and len(m.differs) >= _TELLING_CELLS
    ]
    if name := arrival.options.feed:
        return choose_named(entry, arrival.kind, load, name, [met.feed for met in repeats]), True
    free = sorted(
        (f for f in kin if f not in busy), key=lambda f: f.is_apart != (on_overlap == "add")
    )
    if on_overlap == "add":
        # A growing table that came with --add, and does so every day, is still one table.
        own = [
            met.feed
            for met in repeats
            if (met.feed.is_apart or met.feed.answer == "add")
            and np.all(stored.sources[met.theirs] == new.sources[0])
        ]
        if own or free:
            return (own + free)[0], True
        feed = add_feed(entry, arrival.kind, load.source)
        feed.is_apart, feed.answer = bool(busy), "add"
        return feed, True
    rivals = [met for met in meetings if met.feed in kin] or meetings
    if (
        free
        and (on_overlap != "replace" or not rivals)
        and not (rivals and rivals[0].feed in kin and rivals[0].agreement >= _SAME_SHARE)
    ):
        return free[0], True
    if rivals[1:] and rivals[0].agreement < 1 / 2 and any(met.feed.is_apart for met in rivals):
        raise explain_choice(load, [met.feed for met in rivals])
    if rivals:
        return rivals[0].feed, bool(find_relatives([rivals[0].feed], load))
    idle = [
        f for f in feeds if not (arrival.is_step_evident and spans.intersect(f.seen, load.spans))
    ]
    return join_or_add(entry, arrival.kind, load, idle, False), True


def _settle_step(revision: Revision, arrival: Arrival) -> Load:
    """A table of a few scattered times takes the finest step of the counts within a day of it.

    By itself, the table for 00:00 passes for a whole day, and the one for 01:00 would replace it.
    """
    load, records = arrival.load, revision.records
    if arrival.is_step_evident:
        return load
    is_near = records.is_live & ~records.is_trip & spans.contain(revision.window, records.times)
    step = math.gcd(load.step_seconds, *np.unique(records.step_seconds[is_near]).tolist())
    is_guessed = is_near & records.is_rough & (records.step_seconds > step)
    is_guessed &= np.isin(records.times // DAY_SECONDS, arrival.facts.times // DAY_SECONDS)
    for feed in revision.entry.feeds:
        own = records.select(is_guessed & (records.feeds == feed.number))
        ends = (own.times + own.step_seconds).tolist()
        feed.seen = spans.subtract(feed.seen, zip((own.times + step).tolist(), ends, strict=True))
    revision.records = records.fill(step_seconds=np.where(is_guessed, step, records.step_seconds))
    facts = arrival.facts.sum_by(step)
    held = find_spans(facts, np.unique(facts.times // DAY_SECONDS), step)
    return msgspec.structs.replace(load, step_seconds=step, spans=tuple(held))


def _explain_conflict(load: Load, new: Records, met: _Meeting, cells: np.ndarray) -> CabcastError:
    row = met.ours[met.our_cells == cells[0]][0]
    moment = str(spans.to_datetime(int(new.times[row]))).removesuffix(" 00:00:00")
    ours, theirs = np.nansum(met.our_sums), np.nansum(met.their_sums)
    return CabcastError(
        f"{load.source} and {met.feed.last_source} give different counts for {len(cells):,} of the "
        f"{len(met.differs):,} cells that they share, such as {met.our_sums[cells[0]]:,.0f} and "
        f"{met.their_sums[cells[0]]:,.0f} for {new.zones[new.zone_codes[row]]} at {moment}. If "
        f"they count different trips (a second depot), use --add: those cells then have "
        f"{ours + theirs:,.0f}. If this one corrects the other, use --replace: {ours:,.0f}."
    )
