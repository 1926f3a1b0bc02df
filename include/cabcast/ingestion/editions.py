"""Loads that share no rows to compare: TLC's months, and trips beside counts."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from cabcast.core.clock import SLOT_SECONDS
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.ingestion.arrival import Arrival
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.revision import OnOverlap, Revision
from cabcast.store import spans
from cabcast.store.catalog import Load, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import find_pattern

__all__ = ["OnOverlap", "enter_summed", "make_way"]

_LATE_SHARE = 0.05  # so few trips in another load's time are ones that it had not seen yet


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
    known = sum(_count_shared(writer.read_summed(old, old.spans), new.facts) for old in editions)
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
            lost = _contest(writer, new, on_overlap, old.source, facts, shared, old.step_seconds)
            if lost:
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
            facts = records.counts.select(is_own)
            if lost := _contest(writer, new, on_overlap, feed.last_source, facts, shared, step):
                revision.write(
                    np.flatnonzero(is_own & spans.contain(_widen(shared, step), records.times))
                )
                removed += lost
    return removed


def _contest(
    writer: FactWriter,
    new: Arrival,
    on_overlap: OnOverlap,
    source: str,
    facts: Counts,
    shared: list[Span],
    step_seconds: int,
) -> int:
    """The pickups of another source that must go: none, unless the user says so."""
    shared = _widen(shared, max(step_seconds, new.load.step_seconds))
    ours, theirs = (
        int(c.pickups[spans.contain(shared, c.times)].sum()) for c in (new.facts, facts)
    )
    is_seam = 2 * ours < new.facts.pickups.sum() and min(ours, theirs) <= _LATE_SHARE * max(
        ours, theirs
    )
    names = {find_pattern(source), find_pattern(new.load.source)}
    is_added = any(names == set(map(find_pattern, pair)) for pair in writer.entry.side_by_side)
    if is_seam or not theirs or is_added:
        return 0
    if on_overlap == "add":
        writer.entry.side_by_side.append((source, new.load.source))
        return 0
    if on_overlap == "replace":
        return theirs
    raise CabcastError(
        f"{new.load.source} and {source} both cover "
        f"{spans.describe_days((shared[0][0], shared[-1][1]))}, and their rows cannot be compared. "
        f"If they hold different trips, use --add: that time then has {ours + theirs:,}. If this "
        f"one takes the other's place, use --replace: {ours:,}."
    )


def _count_shared(first: Counts, second: Counts) -> int:
    """The pickups that both have, cell by cell."""
    both = concatenate_counts([first, replace(second, pickups=-second.pickups)])
    return int(first.pickups.sum() - both.sum_by(SLOT_SECONDS).pickups.clip(0).sum())


def _widen(shared: Sequence[Span], step: int) -> list[Span]:
    return spans.unite((start // step * step, -(-end // step) * step) for start, end in shared)


def _name_files(load: Load) -> str:
    return load.originals[0].name if len(load.originals) == 1 else load.source
