"""What a new load does to the loads before it: adds to them, replaces them, or is refused."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import msgspec
import numpy as np

from cabcast.core.counts import NO_COUNTS, Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.ingestion.arrival import Arrival
from cabcast.ingestion.overlap import LoadTotals, find_bulk, may_overlap, measure_tail, overlap
from cabcast.ingestion.repeats import are_same_files
from cabcast.store import spans
from cabcast.store.catalog import Load, Span
from cabcast.store.fact_writer import FactWriter

OnOverlap = Literal["refuse", "add", "replace"]

_ROLLED_CHANGE_SHARE = 0.05


def admit(
    writer: FactWriter, new: Arrival, on_overlap: OnOverlap, batch: Collection[str]
) -> list[Load]:
    """Enter a load in the writer, and give the loads that it replaced in whole or in part.

    `batch` holds the ids of the loads that came with the same command.
    """
    replaced = []
    for old in _find_rivals(writer, new):
        pair = (min(old.source, new.load.source), max(old.source, new.load.source))
        is_edition = _is_same_source(old, new.load)
        if is_edition and old.id in batch:
            raise CabcastError(
                f"{_name_files(old)} and {_name_files(new.load)} are two editions of "
                f"{old.source}. Give only the one that you want."
            )
        if not is_edition and pair in writer.entry.side_by_side:
            continue
        if on_overlap == "add" and not is_edition:
            writer.entry.side_by_side.append(pair)
        elif is_edition or (on_overlap == "replace" and old.id not in batch):
            replaced.append(old)
        else:
            raise _refuse_overlap(old, new.load, together=old.id in batch)

    removed_rows = _make_way(writer, replaced, new)
    if on_overlap != "replace" and 2 * _count_rows(new.facts, new.load) < removed_rows:
        raise CabcastError(
            f"{_name_files(new.load)} has {_count_rows(new.facts, new.load):,} rows that count, "
            f"under half of the {removed_rows:,} that it would replace, so it may be cut short. "
            "If it is right, use --replace."
        )
    writer.add(new.load, new.facts)
    return replaced


def _find_rivals(writer: FactWriter, new: Arrival) -> list[Load]:
    return [
        old
        for old in writer.entry.loads
        if _covers_all_of(new.load, old)
        or (
            may_overlap(old, new.load)
            and overlap(_trace(old, writer.read(old)), _trace(new.load, new.facts))
        )
    ]


def _make_way(writer: FactWriter, replaced: list[Load], new: Arrival) -> int:
    """Cut the old loads back to what lies well outside the new bulk; give the rows removed."""
    removed_rows = 0
    unmatched = new.facts
    for old in replaced:
        held = writer.read(old)
        kept_spans = [] if _covers_all_of(new.load, old) else _find_kept_spans(old, held, new)
        kept = NO_COUNTS
        if kept_spans:
            # A step is kept with the span that holds its last second or its first.
            inside = spans.contain(kept_spans, held.times)
            inside |= spans.contain(kept_spans, held.times + old.step_seconds - 1)
            # Trips in the new load's tail are most likely ones that the old edition had too.
            kept = _subtract(held.select(inside), unmatched, old.step_seconds)
            unmatched = _subtract(unmatched, held.select(inside), new.load.step_seconds)
        removed_rows += _count_rows(held, old) - _count_rows(kept, old)
        writer.remove(old)
        if kept_spans:
            writer.add(msgspec.structs.replace(old, spans=tuple(kept_spans), is_cut=True), kept)
    return removed_rows


def _find_kept_spans(old: Load, held: Counts, new: Arrival) -> list[Span]:
    bulk = find_bulk(_trace(new.load, new.facts), _trace(old, held))
    # An old edge that is only a tail's width beyond the new one is the same edge, corrected.
    margin = 0 if _has_rolled(old, held, new) else 2 * measure_tail(new.load)
    outside = [(old.start - old.step_seconds, bulk[0])] if old.start < bulk[0] - margin else []
    outside += [(bulk[1], old.end + old.step_seconds)] if old.end > bulk[1] + margin else []
    # Only a whole new edition can withdraw a day. Any other load says nothing of days it skips.
    if outside or old.source != new.load.source:
        outside += spans.find_gaps(new.load.spans)
    kept: list[Span] = []
    for stretch in outside:
        start, end = (round(edge / old.step_seconds) * old.step_seconds for edge in stretch)
        kept += spans.clip(old.spans, (start, end))
    return spans.unite(kept)


def _has_rolled(old: Load, held: Counts, new: Arrival) -> bool:
    """Whether the new load is the same trips, seen through a window that has moved on."""
    if new.load.start <= old.start or new.load.end <= old.end:
        return False
    shared = held.select(held.times >= new.load.start)
    changed = _subtract(shared, new.facts, old.step_seconds)
    return bool(changed.pickups.sum() <= _ROLLED_CHANGE_SHARE * shared.pickups.sum())


def _subtract(facts: Counts, other: Counts, step_seconds: int) -> Counts:
    """The rows of `facts`, each less what `other` holds in the same step and zone."""
    both = concatenate_counts([facts, other.sum_by(step_seconds)])
    keys = both.times // step_seconds * len(both.zones) + both.zone_codes
    ours, theirs = keys[: len(facts)], keys[len(facts) :]
    _, mine, matching = np.intersect1d(ours, theirs, return_indices=True)
    pickups = facts.pickups.copy()
    pickups[mine] -= both.pickups[len(facts) :][matching]
    matched = np.zeros(len(facts), bool)
    matched[mine] = True
    return replace(facts, pickups=pickups).select(~matched | (pickups > 0))


def _is_same_source(old: Load, new: Load) -> bool:
    return old.source == new.source or _is_read_again(old, new)


def _covers_all_of(new: Load, old: Load) -> bool:
    return _is_read_again(old, new) or (old.source == new.source and new.month is not None)


def _is_read_again(old: Load, new: Load) -> bool:
    """The same bytes, counted another way: with other options, shapes or time zone."""
    return old.id == new.id or are_same_files(old.originals, new.originals)


def _trace(load: Load, facts: Counts) -> LoadTotals:
    return LoadTotals(load, facts.sum_zones(load.step_seconds))


def _count_rows(facts: Counts, load: Load) -> int:
    return len(facts) if load.is_count_table else int(facts.pickups.sum())


def _name_files(load: Load) -> str:
    return load.originals[0].name if len(load.originals) == 1 else load.source


def _refuse_overlap(old: Load, new: Load, together: bool) -> CabcastError:
    shared = spans.describe_days((max(old.start, new.start), min(old.end, new.end)))
    replacing = "give only one of them, with --replace" if together else "use --replace"
    return CabcastError(
        f"{new.source} and {old.source} both cover {shared}. If they hold different trips (a "
        f"second depot), use --add. If one is a re-export of the other, {replacing}."
    )
