"""One `ingest`: read every source, then store all of them in one change, or none."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cabcast.core.errors import CabcastError
from cabcast.core.wording import advise
from cabcast.engine import Engine, LocalEngine
from cabcast.filesystem.scratch import scratch_folder
from cabcast.ingestion.discovery import Input, Source, find_sources
from cabcast.ingestion.loader import Loader, find_repeats
from cabcast.ingestion.merge.handover import MergeResult
from cabcast.ingestion.merge.job import collect_refusals
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.reading import PassedOverError, read_source, recall_options, share_options
from cabcast.ingestion.receipt import Receipt, log_receipts
from cabcast.ingestion.removal import drop_unused_copies
from cabcast.ingestion.staged_load import describe_reading
from cabcast.ingestion.staging import count_sources
from cabcast.store import Store
from cabcast.store.catalog import Answer
from cabcast.store.city import choose_city, list_missing, set_city
from cabcast.store.fact_writer import FactWriter
from cabcast.store.history import list_unknown_event_zones
from cabcast.store.side_sources import SideContent, put_side_source
from cabcast.store.snapshot import Change
from cabcast.tables import ReadOptions

log = logging.getLogger(__name__)


def ingest_sources(
    store: Store,
    inputs: Sequence[Input],
    engine: Engine,
    service: str | None = None,
    options: ReadOptions | None = None,
    answer: Answer | None = None,
    last_day: dt.date | None = None,
) -> list[Receipt]:
    """A file with demand after `last_day` is refused."""
    store.finish_interrupted_change()
    before, ingestion = store.catalog(), _Ingestion(store, service, answer, last_day)
    with scratch_folder() as scratch:
        ingestion.read(inputs, options or ReadOptions(), scratch)
        try:
            if ingestion.plans or ingestion.sides:
                ingestion.write(engine)
        finally:
            if ingestion.plans:
                summed = [load for entry in before.services.values() for load in entry.loads]
                drop_unused_copies(store, [each.originals for each in summed + ingestion.plans])
    receipts = ingestion.receipts
    log_receipts(receipts)
    if any(receipt.kind in ("events", "covariates") for receipt in receipts):
        for zone in store.read(list_unknown_event_zones):
            log.warning("No service has a zone %r, so its rows have no effect.", zone)
    if not before.list_services() and any(receipt.service for receipt in receipts):
        for lack in list_missing(store.catalog().city):
            log.info(lack)
    return receipts


@dataclass
class _Ingestion:
    store: Store
    service: str | None
    answer: Answer | None
    last_day: dt.date | None

    plans: list[SourcePlan] = field(default_factory=list)  # of the trips and counts
    sides: list[tuple[Source, ReadOptions, SideContent]] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    _refusals: list[str] = field(default_factory=list)

    def read(self, inputs: Sequence[Input], options: ReadOptions, scratch: Path) -> None:
        found: dict[str, Source] = {}
        for given in inputs:
            with collect_refusals(self._refusals):
                found |= {source.name: source for source in find_sources(given, scratch)}
        sources = [source.choose_sheet(options.sheet) for source in found.values()]
        shares = share_options(sources, options)
        repeats = self.store.read(lambda snapshot: find_repeats(snapshot, shares, self.service))
        catalog, passed_over = self.store.catalog(), []
        for (source, options), repeat in zip(shares, repeats, strict=True):
            may_add = repeat and repeat.kind == "counts" and self.answer == "add"
            if repeat and not may_add and self.answer != "replace":
                self.receipts.append(repeat)
                continue
            with collect_refusals(self._refusals):
                options = recall_options(catalog, self.service, source, options)
                try:
                    plan, sides = read_source(source, options, self.service, catalog.city, scratch)
                except PassedOverError as reason:
                    passed_over.append(str(reason))
                else:
                    self.plans += [plan] if plan else []
                    # Only its load shows that a count table is stored: its weather may be
                    # there without it, as when the counts are for another service.
                    source = replace(source, originals=()) if plan else source
                    self.sides += [(source, options, side) for side in sides]
        if not (self.receipts or self.plans or self.sides):
            self._refusals += passed_over
        self._raise_refusals()
        for sentence in passed_over:
            log.warning("Passed over: %s", sentence)

    def write(self, engine: Engine) -> None:
        counted, sides = [], [side for _, _, side in self.sides]
        with (engine if self.plans else LocalEngine()).scratch() as folder:
            # The long work is done before the lock is taken, so that other writers need not wait.
            if self.plans:
                with collect_refusals(self._refusals):
                    counted = count_sources(self.store, self.plans, sides, engine, folder)
                self._raise_refusals()
            with self.store.writing() as change:
                services = [plan.service for plan in self.plans]
                set_city(change, choose_city(change.catalog.city, services))
                self._write_sides(change)
                self._write_demand(change, counted)

    def _write_sides(self, change: Change) -> None:
        for source, options, side in self.sides:
            name, reading = source.name, describe_reading(options)
            side, replaces = replace(side, named=options.named), self.answer == "replace"
            put_side_source(change, name, side, source.originals, reading, replaces, self.service)
            receipt = Receipt(name, side.kind, None, True, side.rows, columns=side.columns)
            self.receipts.append(replace(receipt, left_out=side.left_out))

    def _write_demand(self, change: Change, counted: list[tuple[SourcePlan, MergeResult]]) -> None:
        loaders = {}
        for service in dict.fromkeys(plan.service for plan in self.plans):
            repeats = {each.load for each in self.receipts if each.load and each.service == service}
            writer = FactWriter(change, service)
            loaders[service] = Loader(writer, self.answer, self.last_day, repeats)
            loaders[service].remove_stale([plan for plan in self.plans if plan.service == service])
        taken = {(each.source, name) for each in self.receipts for name in each.columns.values()}
        for plan, result in counted:
            receipt = loaders[plan.service].enter(plan, result)
            left_out = tuple(name for name in receipt.left_out if (plan.name, name) not in taken)
            self.receipts.append(replace(receipt, left_out=left_out))
        for loader in loaders.values():
            loader.writer.save()

    def _raise_refusals(self) -> None:
        if self._refusals:
            ending = advise("nothing stored", "\nNothing was stored.")
            raise CabcastError("\n".join(self._refusals) + ending)
