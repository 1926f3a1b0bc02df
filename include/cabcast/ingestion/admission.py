"""Enters one counted source in its service, by the rule for its kind, and writes its receipt."""

import datetime as dt
import logging

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_KEYED_ROWS
from cabcast.core.zone_ids import sort_zones
from cabcast.ingestion.arrival import Arrival, prepare_arrival
from cabcast.ingestion.discovery import Source
from cabcast.ingestion.editions import enter_summed, make_way
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.receipt import Outcome, Receipt
from cabcast.ingestion.repeats import is_incomplete, is_repeat, receive_repeat
from cabcast.ingestion.revision import OnOverlap
from cabcast.ingestion.union.entry import enter_log
from cabcast.ingestion.upsert import enter_counts
from cabcast.sources.zones.spelling import find_lookalikes
from cabcast.store import spans
from cabcast.store.fact_writer import FactWriter

log = logging.getLogger(__name__)


class Admission:
    """The loads of one command into one service. None may have rows after `last_day`."""

    def __init__(self, writer: FactWriter, on_overlap: OnOverlap, last_day: dt.date | None) -> None:
        self.writer, self._on_overlap, self._last_day = writer, on_overlap, last_day
        self.batch: set[int] = set()  # the numbers of the command's loads

    def admit(self, source: Source, plan: SourcePlan, counted: MergeResult) -> Receipt:
        writer, entry = self.writer, self.writer.entry
        writer.make_room([(counted.earliest, counted.latest + 1)])
        twin = writer.journal.find(source.originals)
        if self._on_overlap == "add" and plan.is_count_table and twin and twin.source != plan.name:
            source = source.set_apart(plan.name)  # Two depots may well have equal counts.
        arrival = prepare_arrival(
            counted, plan, source.originals, entry.loads_made + 1, writer.zones
        )
        load = arrival.load
        self._refuse_future(arrival)
        # These bytes may have come earlier in this command, or through another since it began.
        old = writer.journal.find(source.originals)
        is_known = old and is_repeat(entry, old, source.name, load.reading)
        if not old:
            old = next((each for each in entry.summed_loads if each.id == load.id), None)
            is_known = old and not (is_incomplete(old) and load.month)
        if old and is_known and (self._on_overlap != "replace" or old.number in self.batch):
            self.batch.add(old.number)
            return receive_repeat(source.name, plan.service, old)
        if old and not (old.month and old.source == load.source):
            writer.remove([old], keep_feeds=True)
        outcome = self._enter(arrival)
        if outcome is None:
            remarks = ("already stored",)
            return Receipt(
                load.source,
                load.kind,
                plan.service,
                bool(old),
                load.rows_read,
                load.set_aside,
                remarks,
            )
        entry.loads_made = load.number
        self.batch.add(load.number)
        for twins in find_lookalikes(arrival.zones, writer.zones):
            log.warning(
                "%s: the zones %s look alike, and are kept apart. If a spreadsheet has made them "
                "of one id, correct the file and ingest it again.",
                *(load.source, " and ".join(twins)),
            )
        if arrival.is_long_log:
            log.warning(
                "%s has over %s rows, so only its sums are kept. Every row counts, even if another "
                "has its id. To have each trip counted once, give the log in smaller files.",
                *(load.source, f"{MAX_KEYED_ROWS:,}"),
            )
        writer.zones = sort_zones([*writer.zones, *arrival.zones])
        return self._receive(arrival, plan, counted, outcome)

    def _enter(self, arrival: Arrival) -> Outcome | None:
        if arrival.sums:
            return enter_summed(self.writer, arrival, self._on_overlap, self.batch)
        removed = make_way(self.writer, arrival, self._on_overlap)
        enter = enter_log if arrival.log else enter_counts
        outcome = enter(self.writer, arrival, self._on_overlap)
        return (outcome or Outcome()) + Outcome(withdrawn=removed) if outcome or removed else None

    def _refuse_future(self, arrival: Arrival) -> None:
        newest = spans.to_datetime(int(arrival.facts.times[-1])).date()
        if self._last_day and newest > self._last_day:
            raise CabcastError(
                f"{arrival.load.source} has rows in the future, up to {newest}. Correct its dates, "
                "or the clock of the machine that exports it."
            )

    def _receive(
        self, arrival: Arrival, plan: SourcePlan, counted: MergeResult, outcome: Outcome
    ) -> Receipt:
        load, file = arrival.load, plan.files[0]
        joined = {"days with weather": counted.days_with_weather, "holidays": len(counted.holidays)}
        found = [f"{what}: {number:,}" for what, number in joined.items() if number]
        remarks = [", ".join([spans.describe_days((load.start, load.end)), *found])]
        feeds = tuple(feed.name for feed in self.writer.entry.feeds if feed.number in load.feeds)
        taken = file.roles.taken
        return Receipt(
            *(load.source, load.kind, plan.service, True, load.rows_read, load.set_aside),
            remarks=tuple(remarks),
            outcome=outcome,
            columns=taken,
            left_out=tuple(name for name in file.layout.columns if name not in taken.values()),
            feeds=feeds,
            load=load.number,
        )
