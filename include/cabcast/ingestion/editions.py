"""Loads that share no rows to compare: TLC's months, and trips beside counts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cabcast.core.clock import SLOT_SECONDS
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_KEYED_ROWS
from cabcast.ingestion.arrival import Arrival
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.revision import OnOverlap, Revision
from cabcast.store import spans
from cabcast.store.catalog import Load, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import find_pattern

_LATE_SHARE = 0.05  # so few trips in another load's time are ones that it had not seen yet


@dataclass(frozen=True)
class _Rival:
    """A stored source that covers some of a new load's time."""

    source: str
    facts: Counts
    step_seconds: int
    is_long_log: bool = False  # summed for its size alone


def enter_summed(
    writer: FactWriter, new: Arrival, on_overlap: OnOverlap, batch: Collection[int]
) -> Outcome:
    """A TLC month is a partition: a new edition replaces it.

    `batch` holds the numbers of the loads that came with the same command.
    """
    load = new.load
    assert new.sums
    editions = [old for old in writer.entry.summed_loads if old.month and old.source == load.source]
    for old in editions:
        if old.number in batch:
            raise CabcastError(
                f"{_name_files(old)} and {_name_files(load)} are two editions of {old.source}. "
                "Give only the one that you want."
            )
        if on_overlap != "replace" and 2 * load.rows_counted < old.rows_counted:
            raise CabcastError(
                f"{_name_files(load)} has {load.rows_counted:,} rows that count, under half of "
                f"the {old.rows_counted:,} that it would replace, so it may be cut short. If it "
                "is right, use --replace."
            )
    known = sum(
        _count_shared(writer.read_summed(old, old.spans), new.sums.months[str(old.month)]().counts)
        for old in editions
    )
    writer.remove(editions)
    withdrawn = make_way(writer, new, on_overlap) + sum(old.rows_counted for old in editions)
    writer.add_summed(load, new.sums)
    return Outcome(load.rows_counted - known, known, withdrawn=withdrawn - known)


def make_way(writer: FactWriter, new: Arrival, on_overlap: OnOverlap) -> int:
    """Settles the time that a load shares with those of other kinds. Gives the pickups removed."""
    removed = 0
    for old in writer.entry.summed_loads:
        if shared := spans.intersect(old.spans, new.load.spans):
            facts = writer.read_summed(old, shared)
            rival = _Rival(old.source, facts, old.step_seconds, is_long_log=not old.month)
            if lost := _contest(writer, new, on_overlap, rival, shared):
                writer.cut_summed(old, _widen(shared, new.load.step_seconds))
                removed += lost
    for feed in writer.entry.feeds:
        is_other_depot = feed.is_named and new.options.feed not in (None, feed.name)
        shared = spans.intersect(feed.seen, new.load.spans)
        if shared and (new.sums or feed.kind != new.kind) and not is_other_depot:
            revision = Revision(writer, new.load)
            records = revision.records
            is_own = records.is_live & (records.feeds == feed.number)
            step = int(records.step_seconds[is_own].max(initial=new.load.step_seconds))
            rival = _Rival(feed.last_source, records.counts.select(is_own), step)
            if lost := _contest(writer, new, on_overlap, rival, shared):
                revision.write(
                    np.flatnonzero(is_own & spans.contain(_widen(shared, step), records.times))
                )
                removed += lost
    return removed


def _contest(
    writer: FactWriter, new: Arrival, on_overlap: OnOverlap, rival: _Rival, shared: list[Span]
) -> int:
    """The pickups of another source that must go: none, unless the user says so."""
    shared = _widen(shared, max(rival.step_seconds, new.load.step_seconds))
    ours, theirs = (
        int(c.pickups[spans.contain(shared, c.times)].sum()) for c in (new.facts, rival.facts)
    )
    names = {find_pattern(rival.source), find_pattern(new.load.source)}
    is_added = any(names == set(map(find_pattern, pair)) for pair in writer.entry.side_by_side)
    is_few = min(ours, theirs) <= _LATE_SHARE * max(ours, theirs)
    is_seam = is_few and 2 * ours < new.facts.pickups.sum()
    # Any of a long log's trips may be in the other too, whatever was so the last time.
    is_long_log = rival.is_long_log or new.is_long_log
    if not theirs or ((is_seam or is_added) and not is_long_log):
        return 0
    if on_overlap == "replace":
        return theirs
    if on_overlap == "add":
        if not is_long_log:
            writer.entry.side_by_side.append((rival.source, new.load.source))
        return 0
    removal = f"`cabcast remove` {rival.source} and " * rival.is_long_log
    way_out = (
        f" If they share only some trips, {removal}give the log in files of under "
        f"{MAX_KEYED_ROWS:,} rows, whose trips are kept and count once."
    )
    raise CabcastError(
        f"{new.load.source} and {rival.source} both cover "
        f"{spans.describe_days((shared[0][0], shared[-1][1]))}, and their rows cannot be compared. "
        f"If they hold different trips, use --add: that time then has {ours + theirs:,}. If this "
        f"one takes the other's place, use --replace: {ours:,}.{way_out * is_long_log}"
    )


def _count_shared(first: Counts, second: Counts) -> int:
    """The pickups that both have, cell by cell."""
    both = concatenate_counts([first, replace(second, pickups=-second.pickups)])
    return int(first.pickups.sum() - both.sum_by(SLOT_SECONDS).pickups.clip(0).sum())


def _widen(shared: Sequence[Span], step: int) -> list[Span]:
    return spans.unite((start // step * step, -(-end // step) * step) for start, end in shared)


def _name_files(load: Load) -> str:
    return load.originals[0].name if len(load.originals) == 1 else load.source
