"""Enters one counted source in its service, by the rule for its kind, and writes its receipt."""

import datetime as dt
import logging
from collections.abc import Iterator, Sequence

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import sort_zones
from cabcast.ingestion.discovery import Source
from cabcast.ingestion.editions import enter_month, resolve_other_forms
from cabcast.ingestion.matching.count_tables import enter_counts
from cabcast.ingestion.matching.logs import enter_log
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.receipt import Outcome, Receipt
from cabcast.ingestion.repeats import is_repeat, receive_repeat
from cabcast.ingestion.staged_load import StagedLoad, describe_reading, stage_load
from cabcast.sources.zones.cells import describe_cells
from cabcast.sources.zones.codes import find_lookalikes
from cabcast.store import spans
from cabcast.store.catalog import Answer, Feed
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import BAD_ROWS
from cabcast.tables.options import LOCAL_CLOCK
from cabcast.tables.text import fold

log = logging.getLogger(__name__)


class Loader:
    """The loads of one command into one service. None may have rows after `last_day`."""

    def __init__(self, writer: FactWriter, answer: Answer | None, last_day: dt.date | None) -> None:
        self.writer, self._answer, self._last_day = writer, answer, last_day
        self.batch: set[int] = set()  # the numbers of the command's loads

    def remove_stale(self, sources: Sequence[Source]) -> None:
        """Takes out the logs that are about to be read again, all at once."""
        found = filter(None, (self.writer.journal.find(source.originals) for source in sources))
        stale = {load.number: load for load in found if load.is_stale and not load.month}
        self.writer.remove(list(stale.values()), keep_feeds=True)

    def enter(self, source: Source, plan: SourcePlan, counted: MergeResult) -> Receipt:
        writer, entry = self.writer, self.writer.entry
        # These bytes may have come earlier in this command, or through another since it began.
        old = writer.journal.find(source.originals)
        if self._answer == "add" and plan.is_count_table and old and old.source != plan.name:
            source = source.set_apart(plan.name)  # Two depots may well have equal counts.
            old = writer.journal.find(source.originals)
        is_known = old and is_repeat(entry, old, source.name, describe_reading(plan.options))
        if old and is_known and (self._answer != "replace" or old.number in self.batch):
            self.batch.add(old.number)
            return receive_repeat(source.name, plan.service, entry, old)

        number = entry.loads_made + 1
        staged = stage_load(counted, plan, source.originals, self._answer, number, writer.zones)
        load = staged.load
        self._refuse_future(staged)
        if old and not (old.month and old.source == load.source):
            writer.remove([old], keep_feeds=True)
        outcome = self._enter(staged, may_skip=not old)
        if outcome is None:
            account = (load.rows_read, load.set_aside, ("already stored",))
            return Receipt(source.name, load.kind, plan.service, False, *account)
        self.batch.add(number)
        for feed in self._list_feeds(number):
            feed.columns = {**feed.columns, **plan.options.named}
            feed.statuses = feed.statuses | {
                fold(w): state for w, state in plan.options.statuses.items()
            }
            if plan.options.skip_bad_rows:
                feed.answers = feed.answers | {BAD_ROWS: "add"}
            feed.loaded_until = plan.now + 1
        for twins in find_lookalikes(staged.zones, writer.zones):
            log.warning(
                "%s: the zones %s look alike, and are kept apart. If a spreadsheet has made them "
                "of one id, correct the file and ingest it again.",
                *(load.source, " and ".join(twins)),
            )
        writer.zones = sort_zones([*writer.zones, *staged.zones])
        return self._receive(staged, outcome)

    def _enter(self, staged: StagedLoad, may_skip: bool) -> Outcome | None:
        """None if the file is a stored one in another form, and `may_skip`."""
        if staged.load.month:
            return enter_month(self.writer, staged, self.batch)
        withdrawn = resolve_other_forms(self.writer, staged)
        enter = enter_counts if staged.load.is_count_table else enter_log
        outcome = enter(self.writer, staged, may_skip and not withdrawn)
        return outcome and outcome + Outcome(withdrawn=withdrawn)

    def _list_feeds(self, load: int) -> list[Feed]:
        return [feed for feed in self.writer.entry.feeds if feed.last_load == load]

    def _refuse_future(self, staged: StagedLoad) -> None:
        newest = spans.to_datetime(int(staged.totals.times[-1])).date()
        if self._last_day and newest > self._last_day:
            raise CabcastError(
                f"{staged.load.source} has rows in the future, up to {newest}. Correct its dates, "
                "or the clock of the machine that exports it."
            )

    def _receive(self, staged: StagedLoad, outcome: Outcome) -> Receipt:
        load, file, counted = staged.load, staged.plan.files[0], staged.counted
        joined = {"days with weather": counted.days_with_weather, "holidays": len(counted.holidays)}
        found = [f"{what}: {number:,}" for what, number in joined.items() if number]
        taken, feeds = file.roles.taken, self._list_feeds(load.number)
        days = spans.describe_days((load.start, load.end))
        if outcome.booked and feeds and feeds[0].seen:
            days += f", known up to {spans.to_datetime(feeds[0].known_until):%Y-%m-%d %H:%M}"
        return Receipt(
            *(load.source, load.kind, staged.plan.service, True, load.rows_read, load.set_aside),
            remarks=(", ".join([days, *found]), *_list_choices(staged.plan)),
            outcome=outcome,
            columns=taken,
            left_out=file.layout.list_others(taken.values()),
            feeds=tuple(feed.name for feed in feeds),
            load=load.number,
        )


def _list_choices(plan: SourcePlan) -> Iterator[str]:
    """What a load has made of the file's times and places, where its columns do not show it."""
    file = plan.files[0]
    if file.roles.time in file.layout.in_utc and plan.options.clock != LOCAL_CLOCK:
        yield f"times moved from Spark's or Hive's UTC ({option('clock', 'local')} keeps them)"
    if plan.cells:
        yield f"coordinates placed in {describe_cells(plan.cells)}"
