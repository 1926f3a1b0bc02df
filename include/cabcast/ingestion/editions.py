"""Overlaps that cannot be settled row by row: editions of a TLC month, and loads of two kinds."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from cabcast.core.clock import SLOT_SECONDS
from cabcast.core.columns import Rows
from cabcast.core.counts import Counts, concatenate_counts
from cabcast.core.errors import CabcastError
from cabcast.core.trips import MonthGrid, TripSums
from cabcast.core.wording import option
from cabcast.ingestion.merge.handover import load_month
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.staged_load import StagedLoad
from cabcast.sources.zones.codes import unify_spelling
from cabcast.store import spans
from cabcast.store.catalog import Load, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import find_pattern
from cabcast.store.months import Block, PackedMonth, pack_month, unpack_block
from cabcast.store.record_files import is_within
from cabcast.store.records import IS_LIVE

_LATE_SHARE = 0.05  # an overlap with under this share of the trips is taken for late arrivals


def enter_month(writer: FactWriter, new: StagedLoad, batch: Collection[int]) -> Outcome | None:
    """A TLC month is a partition: a new edition replaces it. None if it is the stored edition.

    `batch` holds the numbers of the loads that came with the same command.
    """
    load, known = new.load, 0
    read_month = partial(_read_month, new, (*writer.zones, *new.zones))
    editions = [old for old in writer.entry.loads if old.month and old.source == load.source]
    for old in editions:
        stored = writer.read_summed(old, str(old.month))
        block = unpack_block(read_month().files, load.id, load.source)
        known = _count_shared(stored.counts, block.counts)
        is_same = known == old.rows_counted == load.rows_counted and old.rows_read == load.rows_read
        if is_same and _add_up(stored) == _add_up(block) and not old.is_stale:
            return None
        if old.number in batch:
            raise CabcastError(
                f"{_name_files(old)} and {_name_files(load)} are two editions of {old.source}. "
                "Give only the one that you want."
            )
        if new.answer != "replace" and 2 * load.rows_counted < old.rows_counted:
            raise CabcastError(
                f"{_name_files(load)} has {load.rows_counted:,} rows that count, under half of the "
                f"{old.rows_counted:,} that it would replace, so it may be cut short. If it is "
                f"right, use {option('replace')}."
            )
    writer.remove(editions)
    withdrawn = resolve_other_forms(writer, new)
    writer.add(load, read_month)
    withdrawn += sum(old.rows_counted for old in editions) - known
    return Outcome(load.rows_counted - known, known, withdrawn=withdrawn)


def resolve_other_forms(writer: FactWriter, new: StagedLoad) -> int:
    """Settles the time that a load shares with those of other kinds. Gives the pickups removed."""
    removed, step = 0, new.load.step_seconds
    for old in list(writer.entry.loads):
        if shared := spans.intersect(old.spans, new.load.spans):
            shared = spans.round_to_steps(shared, max(step, old.step_seconds))
            blocks = (writer.read_summed(old, month) for month in spans.list_months(shared))
            stored = sum(_count_within(block.counts, shared) for block in blocks)
            if _is_replaced(writer, new, old.source, stored, shared):
                writer.cut_summed(old, shared)
                removed += stored
    for feed in writer.entry.feeds:
        is_other_depot = feed.is_named and new.plan.options.feed not in (None, feed.name)
        shared = spans.intersect(feed.seen, new.load.spans)
        if not shared or is_other_depot or (feed.kind == new.kind and not new.load.month):
            continue
        months = spans.list_months(shared)
        own = f"{writer.records.select(months)} WHERE feed = {feed.number} AND {IS_LIVE}"
        [own_step] = writer.database.read_row(f"SELECT max(step_seconds) {own}")
        shared = spans.round_to_steps(shared, max(step, own_step or step))
        pickups = "count(*)" if feed.kind == "trips" else "coalesce(sum(pickups), 0)"
        [stored] = writer.database.read_row(f"SELECT {pickups} {own} AND {is_within(shared)}")
        if _is_replaced(writer, new, feed.last_source, stored, shared):
            is_cut = f"feed = {feed.number} AND withdrawn_by IS NULL AND {is_within(shared)}"
            marked = f"if({is_cut}, {new.load.number}, withdrawn_by) AS withdrawn_by"
            writer.records.rewrite(months, f"SELECT * REPLACE ({marked}) FROM edited")
            writer.touch(shared)
            feed.seen, feed.last_withdrawal = spans.subtract(feed.seen, shared), new.load.number
            removed += stored
    return removed


def _is_replaced(
    writer: FactWriter, new: StagedLoad, source: str, stored: int, shared: list[Span]
) -> bool:
    """Whether the other source's pickups are withdrawn. Asks, if the user has not said."""
    ours = _count_within(new.totals, shared)
    names = {find_pattern(source), find_pattern(new.load.source)}
    is_added = any(names == set(map(find_pattern, pair)) for pair in writer.entry.side_by_side)
    is_few = min(ours, stored) <= _LATE_SHARE * max(ours, stored)
    if not stored or is_added or (is_few and 2 * ours < new.totals.pickups.sum()):
        return False
    if new.answer == "add":
        writer.entry.side_by_side.append((source, new.load.source))
    if new.answer:
        return new.answer == "replace"
    raise CabcastError(
        f"{new.load.source} and {source} both cover "
        f"{spans.describe_days((shared[0][0], shared[-1][1]))}, and their rows cannot be compared. "
        f"If they hold different trips, use {option('add')}: that time then has {ours + stored:,}. "
        f"If this one takes the other's place, use {option('replace')}: {ours:,}."
    )


def _read_month(new: StagedLoad, known_zones: tuple[str, ...]) -> PackedMonth:
    """With its zones spelt as the store spells them."""
    written = list(new.counted.all_zones)
    packed = load_month(new.counted.url)
    if unify_spelling(written, known_zones) == written:
        return packed

    def respell(rows: Rows) -> Rows:
        return replace(rows, zones=tuple(unify_spelling(rows.zones, known_zones)))

    load, grid = new.load, MonthGrid(str(new.load.month))
    no_sums, block = grid.finish(), unpack_block(packed.files, load.id, load.source)
    measures, routes = block.measures or no_sums.measures, block.routes or no_sums.routes
    grid.add_sums(TripSums(respell(measures), respell(routes)))
    return pack_month(str(load.month), {load.id: Block.of(load.source, grid.finish())})


def _add_up(block: Block) -> list[int]:
    cells = block.measures
    columns = (cells.dropoffs, cells.revenue_mills, cells.cab_seconds) if cells else ()
    return [int(np.sum(column)) for column in columns]


def _count_within(counts: Counts, held: list[Span]) -> int:
    return int(counts.pickups[spans.contain(held, counts.times)].sum())


def _count_shared(first: Counts, second: Counts) -> int:
    """The pickups that both have, cell by cell."""
    both = concatenate_counts([first, replace(second, pickups=-second.pickups)])
    return int(first.pickups.sum() - both.sum_by(SLOT_SECONDS).pickups.clip(0).sum())


def _name_files(load: Load) -> str:
    return load.originals[0].name if len(load.originals) == 1 else load.source
