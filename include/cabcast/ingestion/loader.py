"""Enters a counted source by the rule for its kind, unless the store has read its bytes before."""

import datetime as dt
import logging
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import sort_zones
from cabcast.ingestion.discovery import Source, salt_originals
from cabcast.ingestion.editions import enter_month, resolve_other_forms
from cabcast.ingestion.matching.count_tables import enter_counts
from cabcast.ingestion.matching.logs import enter_log
from cabcast.ingestion.merge.handover import MergeResult
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.receipt import Outcome, Receipt
from cabcast.ingestion.staged_load import StagedLoad, describe_reading, stage_load
from cabcast.sources.trips.tlc import tell_month
from cabcast.sources.zones.cells import describe_cells
from cabcast.sources.zones.codes import find_lookalikes
from cabcast.store import spans
from cabcast.store.catalog import Answer, Feed, Load, Service
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import BAD_ROWS
from cabcast.store.journal import Journal, join_fingerprints
from cabcast.store.snapshot import Snapshot
from cabcast.tables.options import LOCAL_CLOCK, ReadOptions
from cabcast.tables.text import fold

log = logging.getLogger(__name__)


def find_repeats(
    snapshot: Snapshot, sources: Sequence[tuple[Source, ReadOptions]], service: str | None
) -> list[Receipt | None]:
    """The receipt of each source that is stored already, under whatever name."""
    entries = snapshot.catalog.services
    journals = {name: Journal(snapshot, name) for name in entries if service in (None, name)}
    tables = [table for table in snapshot.catalog.side_tables if table.service in (None, service)]

    def find(source: Source, reading: str) -> Receipt | None:
        loads = {name: journal.find(source.originals) for name, journal in journals.items()}
        for name, load in loads.items():
            if load and _is_repeat(entries[name], load, source.name, reading):
                return _receive_repeat(source.name, name, entries[name], load)
        if any(loads.values()):
            return None  # Its counts must be read again, whatever else it holds.
        key = join_fingerprints(source.originals)
        for table in tables:
            if join_fingerprints(table.originals) == key and reading in ("", table.reading):
                remark = _describe_repeat(source.name, table.source)
                return Receipt(source.name, table.kind, None, False, table.rows, remarks=(remark,))
        return None

    return [find(source, describe_reading(options)) for source, options in sources]


@dataclass
class Loader:
    """The loads of one command into one service."""

    writer: FactWriter
    answer: Answer | None
    last_day: dt.date | None  # a load with later rows is refused
    batch: set[int]  # the numbers of the command's loads, those that were stored already included

    def remove_stale(self, plans: Sequence[SourcePlan]) -> None:
        """Takes out the logs that are about to be read again, all at once."""
        found = filter(None, (self.writer.journal.find(plan.originals) for plan in plans))
        stale = {load.number: load for load in found if load.is_stale and not load.month}
        self.writer.remove(list(stale.values()), keep_feeds=True)

    def enter(self, plan: SourcePlan, counted: MergeResult) -> Receipt:
        writer, entry, options = self.writer, self.writer.entry, plan.options
        # These bytes may have come earlier in this command, or through another since it began.
        old = writer.journal.find(plan.originals)
        if self.answer == "add" and plan.is_count_table and old and old.source != plan.name:
            # Two depots may well have equal counts.
            plan = replace(plan, originals=salt_originals(plan.originals, plan.name))
            old = writer.journal.find(plan.originals)
        is_known = old and _is_repeat(entry, old, plan.name, describe_reading(options))
        if old and is_known and (self.answer != "replace" or old.number in self.batch):
            self.batch.add(old.number)
            return _receive_repeat(plan.name, plan.service, entry, old)

        staged = stage_load(counted, plan, self.answer, entry.loads_made + 1, writer.zones)
        load, newest = staged.load, spans.to_datetime(int(staged.totals.times[-1])).date()
        if self.last_day and newest > self.last_day:
            raise CabcastError(
                f"{load.source} has rows in the future, up to {newest}. Correct its dates, or the "
                "clock of the machine that exports it."
            )
        if old and not (old.month and old.source == load.source):
            writer.remove([old], keep_feeds=True)
        if not (outcome := self._enter(staged, may_skip=not old)):
            account = (load.rows_read, load.set_aside, ("already stored",))
            return Receipt(plan.name, load.kind, plan.service, False, *account)
        self.batch.add(load.number)
        feeds = [feed for feed in entry.feeds if feed.last_load == load.number]
        for feed in feeds:
            feed.columns |= options.named
            feed.statuses |= {fold(word): state for word, state in options.statuses.items()}
            feed.answers |= {BAD_ROWS: "add"} if options.skip_bad_rows else {}
            feed.loaded_until = plan.now + 1
        for twins in find_lookalikes(staged.zones, writer.zones):
            log.warning(
                "%s: the zones %s look alike, and are kept apart. If a spreadsheet has made them "
                "of one id, correct the file and ingest it again.",
                *(load.source, " and ".join(twins)),
            )
        writer.zones = sort_zones([*writer.zones, *staged.zones])
        return _receive(staged, outcome, feeds)

    def _enter(self, staged: StagedLoad, may_skip: bool) -> Outcome | None:
        """None if the file is a stored one in another form, and `may_skip`."""
        if staged.load.month:
            return enter_month(self.writer, staged, self.batch)
        withdrawn = resolve_other_forms(self.writer, staged)
        enter = enter_counts if staged.load.is_count_table else enter_log
        outcome = enter(self.writer, staged, may_skip and not withdrawn)
        return outcome and replace(outcome, withdrawn=outcome.withdrawn + withdrawn)


def _receive(staged: StagedLoad, outcome: Outcome, feeds: list[Feed]) -> Receipt:
    load, plan, counted, file = staged.load, staged.plan, staged.counted, staged.plan.files[0]
    span = spans.describe_days((load.start, load.end))
    if outcome.booked and feeds and feeds[0].seen:
        span += f", known up to {spans.to_datetime(feeds[0].known_until):%Y-%m-%d %H:%M}"
    joined = {"days with weather": counted.days_with_weather, "holidays": len(counted.holidays)}
    remarks = [span + "".join(f", {what}: {n:,}" for what, n in joined.items() if n)]
    if file.roles.time in file.layout.in_utc and plan.options.clock != LOCAL_CLOCK:
        keep = option("clock", "local")
        remarks.append(f"times moved from Spark's or Hive's UTC ({keep} keeps them)")
    if plan.cells:
        remarks.append(f"coordinates placed in {describe_cells(plan.cells)}")
    return Receipt(
        *(load.source, load.kind, plan.service, True, load.rows_read, load.set_aside),
        remarks=tuple(remarks),
        outcome=outcome,
        columns=file.roles.taken,
        left_out=file.layout.list_others(file.roles.taken.values()),
        feeds=tuple(feed.name for feed in feeds),
        load=load.number,
    )


def _is_repeat(entry: Service, load: Load, name: str, reading: str) -> bool:
    """Whether the bytes that made `load` would, under this name, bring nothing new."""
    is_same_month = tell_month(posixpath.basename(name)) in (None, load.month) or not load.month
    # A file that reverts to its earlier content undoes the edition in between.
    is_reverted = name == load.source and any(
        feed.number in load.feeds and feed.last_source == name and feed.last_load > load.number
        for feed in entry.feeds
    )
    return reading in ("", load.reading) and is_same_month and not (is_reverted or load.is_stale)


def _receive_repeat(name: str, service: str, entry: Service, load: Load) -> Receipt:
    remarks = [_describe_repeat(name, load.source)]
    withdrawals = (feed.last_withdrawal for feed in entry.feeds if feed.number in load.feeds)
    if load.is_cut or max(withdrawals, default=0) > load.number:
        remarks.append(
            f"later loads may have replaced part of it, which {option('replace')} would bring back"
        )
    account = (load.rows_read, load.set_aside, tuple(remarks))
    return Receipt(name, load.kind, service, False, *account, load=load.number)


def _describe_repeat(name: str, stored_as: str) -> str:
    return "already stored" + ("" if name == stored_as else f" as {stored_as}")
