"""One `ingest`: read every source, then store all of them in one change, or none."""

import datetime as dt
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from cabcast.core.conditions import Holidays, Weather
from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.wording import advise
from cabcast.engine import Engine, LocalEngine
from cabcast.filesystem import Location
from cabcast.filesystem.scratch import scratch_folder
from cabcast.ingestion.discovery import Input, Source, find_sources
from cabcast.ingestion.loader import Loader
from cabcast.ingestion.merge.plan import SourcePlan
from cabcast.ingestion.merge.result import MergeResult
from cabcast.ingestion.places import ShapeFinder
from cabcast.ingestion.reading import (
    Content,
    PassedOverError,
    mark_sheet,
    read_content,
    recall_options,
    share_options,
)
from cabcast.ingestion.receipt import Receipt, log_receipts
from cabcast.ingestion.removal import drop_unused_copies
from cabcast.ingestion.repeats import find_repeat
from cabcast.ingestion.staged_load import describe_reading
from cabcast.ingestion.staging import count_sources
from cabcast.sources.holidays import list_holidays
from cabcast.sources.weather.merge import overlay_weather
from cabcast.store import Store, side_tables, spans
from cabcast.store.catalog import Answer
from cabcast.store.city import choose_city, list_missing, set_city
from cabcast.store.fact_writer import FactWriter
from cabcast.store.history import list_unknown_event_zones
from cabcast.store.journal import Journal, join_fingerprints
from cabcast.store.side_sources import SideContent, put_side_source
from cabcast.store.snapshot import Change, Snapshot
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
    ingestion = _Ingestion(store, engine, service, options or ReadOptions(), answer, last_day)
    store.finish_interrupted_change()
    before = store.catalog()
    with scratch_folder() as scratch:
        try:
            receipts = ingestion.run(inputs, scratch)
        finally:
            summed = [load.originals for each in before.services.values() for load in each.loads]
            given = [source.originals for source, _ in ingestion.planned]
            drop_unused_copies(store, [*summed, *given] if given else [])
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
    engine: Engine
    service: str | None
    options: ReadOptions
    answer: Answer | None
    last_day: dt.date | None

    planned: list[tuple[Source, SourcePlan]] = field(default_factory=list)
    _contents: list[Content] = field(default_factory=list)
    _receipts: list[Receipt] = field(default_factory=list)
    _repeats: list[Source] = field(default_factory=list)
    _refusals: list[str] = field(default_factory=list)

    @property
    def _sides(self) -> list[tuple[Content, SideContent]]:
        return [(content, side) for content in self._contents for side in content.sides]

    def run(self, inputs: Sequence[Input], scratch: Path) -> list[Receipt]:
        self._read(inputs, scratch)
        if not self._contents:
            return self._receipts
        self.planned = [(each.source, each.plan) for each in self._contents if each.plan]
        with (self.engine if self.planned else LocalEngine()).scratch() as folder:
            # The long work is done before the lock is taken, so that other writers need not wait.
            counted = self._count(folder) if self.planned else []
            with self.store.writing() as change:
                services = [plan.service for _, plan in self.planned]
                set_city(change, choose_city(change.catalog.city, services))
                self._store_sides(change)
                self._store_demand(change, counted)
        return self._receipts

    def _read(self, inputs: Sequence[Input], scratch: Path) -> None:
        named: dict[str, Source] = {}
        for given in inputs:
            with self._noting_refusal():
                named |= {source.name: source for source in find_sources(given, scratch)}
        sources = [mark_sheet(source, self.options.sheet) for source in named.values()]
        shares = list(zip(sources, share_options(sources, self.options), strict=True))
        repeats = self.store.read(lambda snapshot: self._find_repeats(snapshot, shares))
        catalog, passed_over = self.store.catalog(), []
        for (source, options), repeat in zip(shares, repeats, strict=True):
            may_add = repeat and repeat.kind == "counts" and self.answer == "add"
            if repeat and not may_add and self.answer != "replace":
                self._receipts.append(repeat)
                self._repeats.append(source)
                continue
            with self._noting_refusal():
                try:
                    options = recall_options(catalog, self.service, source, options)
                    self._contents.append(
                        read_content(source, options, self.service, catalog.city.timezone, scratch)
                    )
                except PassedOverError as reason:
                    passed_over.append(str(reason))
        if not (self._receipts or self._contents):
            self._refusals += passed_over
        self._raise_refusals()
        for sentence in passed_over:
            log.warning("Passed over: %s", sentence)

    def _find_repeats(
        self, snapshot: Snapshot, shares: list[tuple[Source, ReadOptions]]
    ) -> list[Receipt | None]:
        services = (name for name in snapshot.catalog.services if self.service in (None, name))
        journals = {name: Journal(snapshot, name) for name in services}
        return [
            find_repeat(snapshot.catalog, journals, source, describe_reading(options), self.service)
            for source, options in shares
        ]

    def _count(self, folder: Location) -> list[MergeResult]:
        outlines = self.store.read(self._choose_outlines)
        conditions = self.store.read(self._gather_conditions)
        catalog = self.store.catalog()
        city = choose_city(catalog.city, [plan.service for _, plan in self.planned])
        services, now = catalog.services, spans.to_seconds(city.now())
        for place, (source, plan) in enumerate(self.planned):
            is_converted = plan.service in services and services[plan.service].loads_converted > 0
            load_id = join_fingerprints(source.originals)[:16]
            plan = replace(plan, load_id=load_id, folds_ids=is_converted, now=now)
            self.planned[place] = source, plan
        results = count_sources(
            self.planned, outlines, self.store.root, self.engine, folder, conditions
        )
        self._refusals += [str(result) for result in results if isinstance(result, CabcastError)]
        self._raise_refusals()
        return [result for result in results if isinstance(result, MergeResult)]

    def _choose_outlines(self, snapshot: Snapshot) -> list[bytes | None]:
        """Each source's shapes. Those that came with it serve as the stored ones do."""
        drawn = (side.outlines for _, side in reversed(self._sides) if side.outlines)
        shapes = ShapeFinder(snapshot, next(drawn, None), [plan for _, plan in self.planned])
        self.planned = [(source, shapes.choose_places(plan)) for source, plan in self.planned]
        return [shapes.find_outlines(plan) for _, plan in self.planned]

    def _gather_conditions(self, snapshot: Snapshot) -> tuple[Weather, Holidays]:
        given = [side.weather for _, side in self._sides]
        weather = overlay_weather([side_tables.read_weather(snapshot), *given])
        stored_city = snapshot.catalog.city
        city = choose_city(stored_city, [plan.service for _, plan in self.planned])
        if city.holidays and not stored_city.holidays:
            return weather, list_holidays(city.holidays)
        return weather, side_tables.read_holidays(snapshot)

    def _store_sides(self, change: Change) -> None:
        for content, side in self._sides:
            name, reading = content.source.name, describe_reading(content.options)
            side = replace(side, named=content.options.named)
            originals, replaces = content.source.originals, self.answer == "replace"
            put_side_source(change, name, side, originals, reading, replaces, self.service)
            counted = content.plan.files[0].roles.taken.values() if content.plan else ()
            left_out = tuple(column for column in side.left_out if column not in counted)
            self._receipts.append(
                Receipt(
                    name, side.kind, None, True, side.rows, columns=side.columns, left_out=left_out
                )
            )

    def _store_demand(self, change: Change, results: list[MergeResult]) -> None:
        loaders = {
            service: Loader(FactWriter(change, service), self.answer, self.last_day)
            for service in dict.fromkeys(plan.service for _, plan in self.planned)
        }
        for service, loader in loaders.items():
            loader.remove_stale(
                [source for source, plan in self.planned if plan.service == service]
            )
            # A stored month was given too, though it needed no reading.
            found = (loader.writer.journal.find(source.originals) for source in self._repeats)
            loader.batch.update(load.number for load in found if load)
        taken = {(c.source.name, name) for c, side in self._sides for name in side.columns.values()}
        for (source, plan), counted in zip(self.planned, results, strict=True):
            receipt = loaders[plan.service].enter(source, plan, counted)
            left_out = tuple(c for c in receipt.left_out if (source.name, c) not in taken)
            self._receipts.append(replace(receipt, left_out=left_out))
        for loader in loaders.values():
            loader.writer.save()

    @contextmanager
    def _noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except OutageError:
            raise
        except CabcastError as refusal:
            self._refusals.append(str(refusal))

    def _raise_refusals(self) -> None:
        if self._refusals:
            raise CabcastError(
                "\n".join(self._refusals) + advise("nothing stored", "\nNothing was stored.")
            )
