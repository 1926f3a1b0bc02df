"""Enters a count table cell by cell. A missing or blank cell leaves the stored one as it is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.limits import MIN_SAMPLE_ROWS
from cabcast.core.wording import option
from cabcast.ingestion.matching import feeds
from cabcast.ingestion.matching.incoming import define_cells
from cabcast.ingestion.matching.revision import Revision
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.staged_load import StagedLoad, find_spans
from cabcast.store import spans
from cabcast.store.catalog import Feed
from cabcast.store.database import list_numbers
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import CHANGED_CELLS
from cabcast.store.record_files import is_within
from cabcast.store.records import IS_LIVE

# A sum is null if any of its cells is blank.
_SUM = """SELECT time // {step} * {step} AS cell, zone,
    if(count(pickups) = count(*), sum(pickups), NULL) AS {name} {rows} GROUP BY ALL"""


@dataclass(frozen=True)
class _SharedCells:
    """The cells that a table shares with a feed's cells of one step, summed to a common step."""

    feed: Feed
    stored: str  # a query for the feed's records
    stored_step: int
    step: int
    table: str  # has cell, zone, ours and theirs
    cells: int
    nonzero: int  # Only these show agreement, since zeros agree by chance.
    changed: int

    @property
    def agreement(self) -> float:
        return 1 - self.changed / max(self.nonzero, 1)

    def holds(self, condition: str) -> str:
        """Whether a row lies in a shared cell that meets the condition."""
        cells = f"SELECT (cell, zone) FROM {self.table} WHERE {condition}"
        return f"(time // {self.step} * {self.step}, zone) IN ({cells})"


def enter_counts(writer: FactWriter, staged: StagedLoad, may_skip: bool) -> Outcome | None:
    """None if the file is a stored one in another form, and `may_skip`."""
    staged = staged if staged.counted.is_step_evident else _settle_step(writer, staged)
    load, (cells, known_until) = staged.load, staged.settle_cells(writer.zones)
    define_cells(writer, staged, cells)
    revision = Revision(writer, staged, known_until)
    overlaps = sorted(_find_shared(revision), key=lambda shared: -shared.agreement)
    feeds_before = list(writer.entry.feeds)
    feed = _choose_feed(revision, overlaps)

    redundant = []
    for shared in overlaps:
        is_additive = staged.answer == "add" or feed.is_additive or shared.feed.is_additive
        if is_additive and shared.feed is not feed:
            continue
        _confirm_changes(revision, feed, shared)
        if shared.stored_step == load.step_seconds:
            revision.pair(f"""(FROM incoming ANTI JOIN pairs ON key = new_key) AS new
                JOIN ({shared.stored}) AS old USING (time, zone)""")
            continue
        # The stored cell stays if the new one is blank, or is only the sum of the stored parts.
        is_coarser = shared.stored_step < load.step_seconds
        is_redundant = f"theirs IS NOT NULL AND (ours IS NULL OR ours = theirs AND {is_coarser})"
        revision.withdraw(f"{shared.stored} AND {shared.holds(f'NOT ({is_redundant})')}")
        redundant.append(shared.holds(is_redundant))

    rows = len(cells)
    if redundant:
        informative = f"FROM incoming WHERE NOT ({' OR '.join(redundant)})"
        rows = writer.database.fill("informative", informative)
        writer.database.define("incoming", "FROM informative")
    is_plain = may_skip and not (staged.answer or staged.plan.options.feed)
    if is_plain and revision.is_copy(len(cells)):
        writer.entry.feeds = feeds_before
        return None
    outcome = revision.write([feed], {feed.number: load.spans}, rows)
    return replace(outcome, booked=int(np.sum(cells.times >= staged.past_until)))


def _find_shared(revision: Revision) -> Iterator[_SharedCells]:
    database, load, kind = revision.database, revision.load, revision.staged.kind
    own = {feed.number: feed for feed in revision.writer.entry.feeds if feed.kind == kind}
    met = f"""FROM near WHERE {IS_LIVE} AND feed IN {list_numbers(own)}
        AND time + step_seconds > {load.start - load.step_seconds}"""
    for feed, stored_step in database.run(f"SELECT DISTINCT feed, step_seconds {met} ORDER BY ALL"):
        stored = f"{met} AND feed = {feed} AND step_seconds = {stored_step}"
        step, table = math.lcm(stored_step, load.step_seconds), f"shared_{feed}_{stored_step}"
        ours = _SUM.format(step=step, name="ours", rows="FROM incoming")
        theirs = _SUM.format(step=step, name="theirs", rows=stored)
        if cells := database.fill(table, f"FROM ({ours}) JOIN ({theirs}) USING (cell, zone)"):
            nonzero, changed = database.read_row(f"""
                SELECT count(*) FILTER (ours + theirs > 0), count(*) FILTER (ours <> theirs)
                FROM {table} WHERE cell + {step} <= {own[feed].known_until}""")
            yield _SharedCells(own[feed], stored, stored_step, step, table, cells, nonzero, changed)


def _choose_feed(revision: Revision, overlaps: list[_SharedCells]) -> Feed:
    """Counts of the same cells are a second depot's only if the user says so."""
    entry, staged = revision.writer.entry, revision.staged
    source, name = staged.load.source, staged.plan.options.feed
    namesakes = feeds.find_namesakes([f for f in entry.feeds if f.kind == staged.kind], source)
    busy = list({shared.feed.number: shared.feed for shared in overlaps}.values())
    repeated = [s.feed for s in overlaps if s.agreement > 1 / 2 and s.cells >= MIN_SAMPLE_ROWS]
    if staged.answer == "add" and not name:
        # A table that grows, and is loaded with --add every day, stays in one feed.
        repeated = [f for f in repeated if f in namesakes and f.answers.get(CHANGED_CELLS) == "add"]
        feed = feeds.choose_feed(revision, None, repeated, busy)
        if not feed.last_load or CHANGED_CELLS not in feed.answers:
            feed.answers[CHANGED_CELLS] = "add"
        return feed
    rivals = [feed for feed in busy if feed in namesakes] or busy
    is_free = any(feed not in busy for feed in namesakes) and staged.answer != "replace"
    if rivals and not (name or is_free or any(feed in rivals for feed in repeated)):
        if rivals[1:] and any(feed.is_additive for feed in rivals):
            raise feeds.explain_choice(source, rivals)
        return rivals[0]
    return feeds.choose_feed(revision, name, repeated, busy)


def _confirm_changes(revision: Revision, feed: Feed, shared: _SharedCells) -> None:
    """A feed's own table may correct some cells. To change most, or another's, needs --replace."""
    staged, source = revision.staged, revision.load.source
    is_own = shared.feed is feed and (feed.is_named or feeds.is_numbered_like(feed, source))
    is_few = shared.changed == 1 or shared.agreement >= 1 / 2
    is_namesake = bool(staged.plan.options.feed or feeds.find_namesakes([shared.feed], source))
    is_same_step = shared.stored_step == revision.load.step_seconds
    if not shared.changed or (is_own and is_namesake and is_few and is_same_step):
        return
    if staged.answer == "replace":
        feed.answers[CHANGED_CELLS] = "replace"
    elif not (is_own and feed.answers.get(CHANGED_CELLS) == "replace"):
        raise _explain_conflict(revision, shared)


def _settle_step(writer: FactWriter, staged: StagedLoad) -> StagedLoad:
    """A table of a few scattered times takes the finest step of the counts within a day of it.

    By itself, the table for 00:00 passes for a whole day, and the one for 01:00 would replace it.
    """
    load, database = staged.load, writer.database
    window = spans.round_to_days([(load.start, load.end)], 1)
    tables = {feed.number: feed for feed in writer.entry.feeds if feed.kind != "trips"}
    stored = writer.records.select(spans.list_months(window))
    is_near = f"{IS_LIVE} AND feed IN {list_numbers(tables)} AND {is_within(window)}"
    steps = database.run(f"SELECT DISTINCT step_seconds {stored} WHERE {is_near}")
    step = math.gcd(load.step_seconds, *(own for (own,) in steps))

    days = np.unique(staged.totals.times // DAY_SECONDS)
    is_guessed = f"{is_near} AND is_coarse AND step_seconds > {step}"
    is_guessed += f" AND {is_within(spans.span_days(days))}"
    guessed = database.run(f"SELECT DISTINCT feed, time, step_seconds {stored} WHERE {is_guessed}")
    for number, time, old_step in guessed:
        tables[number].seen = spans.subtract(tables[number].seen, [(time + step, time + old_step)])
    if guessed:
        edit = f"SELECT * REPLACE (if({is_guessed}, {step}, step_seconds) AS step_seconds)"
        writer.records.rewrite(spans.list_months(load.spans), f"{edit} FROM edited")
    held = tuple(find_spans(staged.totals.sum_by(step), days, step))
    return replace(staged, load=msgspec.structs.replace(load, step_seconds=step, spans=held))


def _explain_conflict(revision: Revision, shared: _SharedCells) -> CabcastError:
    ours, theirs = revision.database.read_row(f"SELECT sum(ours), sum(theirs) FROM {shared.table}")
    cell, zone, one, other = revision.database.read_row(f"""
        SELECT cell, zone, ours, theirs FROM {shared.table}
        WHERE ours <> theirs ORDER BY ALL LIMIT 1""")
    moment = str(spans.to_datetime(cell)).removesuffix(" 00:00:00")
    return CabcastError(
        f"{revision.load.source} and the stored {shared.feed.last_source} give different counts "
        f"for {shared.changed:,} of the {shared.cells:,} cells that they share, such as {one:,} "
        f"and {other:,} for {zone} at {moment}. If they count different trips (a second depot), "
        f"use {option('add')}: those cells then have {ours + theirs:,}. If this one corrects the "
        f"other, use {option('replace')}: {ours:,}."
    )
